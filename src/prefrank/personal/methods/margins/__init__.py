"""What AltSVM and retargeted completion share: low-rank scores that keep each user's order by a margin."""
