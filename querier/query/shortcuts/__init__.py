"""Ways to read less than every row, which all give the answer of a full scan."""
