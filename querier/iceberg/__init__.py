"""Show a published stream to other engines as an Apache Iceberg table over its own files."""
