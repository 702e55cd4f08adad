"""Mixed logit: each respondent has their own weights, drawn from a Gaussian that is learnt."""
