"""Put each role's parts together. A standalone server is both roles in one process."""
