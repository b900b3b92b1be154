"""Users, roles and keys as every node knows them, and the proof of who is calling."""
