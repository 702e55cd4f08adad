"""What a fit leaves behind. Every answer of a leaderboard is a function of it."""
