"""The methods that follow strength through time, dynamic and Elo, and what they share."""
