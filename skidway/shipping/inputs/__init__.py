"""Find the files, and get at their text."""
