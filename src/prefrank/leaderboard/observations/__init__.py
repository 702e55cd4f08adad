"""The loss of each kind of evidence and its derivatives, given the predictors of its rows."""
