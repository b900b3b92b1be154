"""What moves rows along: from a request to the log, and from the log to the bucket."""
