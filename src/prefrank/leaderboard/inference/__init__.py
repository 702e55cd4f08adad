"""From a design, an observation model and a prior to estimates and their covariance."""
