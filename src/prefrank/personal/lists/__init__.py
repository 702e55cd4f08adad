"""From scores and rules to top lists, for the command line, Python, the API and the cluster alike."""
