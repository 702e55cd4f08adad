"""Multi-Rank: nearest neighbours vote on each pair of items, and a tournament orders the items."""
