"""Cut text into batches, and get each stored once."""
