"""The query node's routes."""
