"""Read the catalog, fold commit records into it, and sweep up after it."""
