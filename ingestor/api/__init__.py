"""The ingestor's routes."""
