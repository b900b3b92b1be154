"""Routes that sign browsers in, and manage users, roles and keys."""
