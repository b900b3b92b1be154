"""Ways to run Skidway: the nginx configuration, and a whole cluster on loopback."""
