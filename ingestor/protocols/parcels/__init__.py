"""The body that `skidway ship` sends: events by column, with JSON objects left as they were."""
