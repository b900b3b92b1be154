"""What the bucket holds for a stream: its head, commit records, manifests and Parquet files."""
