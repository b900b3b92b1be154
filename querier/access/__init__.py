"""Changes to users, roles and keys, and signing in through a browser."""
