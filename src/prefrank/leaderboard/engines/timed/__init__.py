"""Scores that change, by a filter over the games in order of time."""
