"""Read log files, and send each line exactly once."""
