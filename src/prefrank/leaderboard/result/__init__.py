"""The fitted leaderboard, and the questions that it answers."""
