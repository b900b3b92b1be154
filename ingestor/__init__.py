"""The write path: HTTP, then Arrow, then the write-ahead log, then the bucket."""
