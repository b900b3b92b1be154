"""Plan a statement, and read from the plan what it needs."""
