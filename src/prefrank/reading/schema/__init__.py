"""From the top of a table to the kind of evidence that it holds, and the role of each column."""
