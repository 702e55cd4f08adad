"""The two ways from terms and observations to a posterior."""
