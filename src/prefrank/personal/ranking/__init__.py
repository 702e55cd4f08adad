"""The fitted ranker: candidates, histories, top lists and explanations."""
