"""What every other layer shares: errors, settings, the table of methods and array types."""
