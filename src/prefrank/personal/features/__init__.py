"""Features of items and users, as numbers that a model can use."""
