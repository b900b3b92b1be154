"""The read path, the management API, and the upkeep of the catalog."""
