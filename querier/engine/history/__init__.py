"""What the history of queries is told of a statement and its run."""
