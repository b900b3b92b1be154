"""Routes for alert rules and their targets."""
