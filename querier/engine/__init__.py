"""What runs inside a worker process: DataFusion, and nothing that the server needs."""
