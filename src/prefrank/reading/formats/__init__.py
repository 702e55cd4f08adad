"""From bytes or Python objects to a table of rows and columns."""
