"""A ranking for each user: the Ranker, and a module for each method."""
