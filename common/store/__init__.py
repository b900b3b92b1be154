"""Object storage: one small interface, its backends, and versioned documents on top."""
