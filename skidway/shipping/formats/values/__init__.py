"""Read the times, levels and numbers that any syntax may hold."""
