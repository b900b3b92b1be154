"""HTTP plumbing that both roles share."""
