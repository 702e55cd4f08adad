"""From columns of text to ids, numbers, dates and outcomes."""
