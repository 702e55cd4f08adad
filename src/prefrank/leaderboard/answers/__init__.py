"""Tables, match-ups, forecasts, seasons and next pairs, each worked out from a posterior."""
