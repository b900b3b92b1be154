"""Talk to a running server through its public API."""
