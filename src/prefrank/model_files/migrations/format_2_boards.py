"""A leaderboard of format 2, as format 3 holds it."""

from prefrank.model_files.parts import Part


def migrated(root: Part) -> Part:
    """Return the model in format 3."""
    return root
