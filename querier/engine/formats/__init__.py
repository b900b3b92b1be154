"""A result's bytes, in each format."""
