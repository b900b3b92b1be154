"""What the parsers are made of. Each step treats all the lines of a chunk at once."""
