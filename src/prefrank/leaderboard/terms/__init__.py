"""What a row's predictor is made of: items, teams, offsets and effects, with their priors."""
