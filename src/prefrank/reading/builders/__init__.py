"""From typed columns to evidence."""
