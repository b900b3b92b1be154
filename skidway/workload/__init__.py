"""The clients of the query history: its export as Parquet, and advice."""
