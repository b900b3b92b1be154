"""Routes that ask questions of streams, and those that watch the asking."""
