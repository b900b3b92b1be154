"""Create, describe and delete streams."""
