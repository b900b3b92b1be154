"""From JSON events to typed columns: split into records, flatten into leaves, fit to a schema."""
