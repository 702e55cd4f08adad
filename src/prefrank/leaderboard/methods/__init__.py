"""A module or package for each leaderboard method, with any solver that only it uses."""
