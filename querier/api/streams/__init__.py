"""Routes that look after streams."""
