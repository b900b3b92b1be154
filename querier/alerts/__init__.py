"""Rules that watch queries, and the notices that they send."""
