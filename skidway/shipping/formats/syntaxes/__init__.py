"""One module for each way of writing events."""
