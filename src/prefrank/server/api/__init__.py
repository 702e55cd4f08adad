"""A saved model behind a JSON API."""
