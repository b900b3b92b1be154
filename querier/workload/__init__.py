"""The history of queries, and what it says would make them cheaper."""
