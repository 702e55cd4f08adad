"""How results follow from the predictors: the loss of games, of lists and of marks."""
