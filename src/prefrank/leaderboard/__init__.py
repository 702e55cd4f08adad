"""One ranking for everybody: the Leaderboard, a module for each method, and their error bars."""
