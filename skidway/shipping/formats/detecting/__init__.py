"""Work out a file's layout from its start."""
