"""A statement's text, and its rewriting before DataFusion sees it."""
