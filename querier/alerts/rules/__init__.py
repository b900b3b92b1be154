"""What a rule is, and how its state is kept in the bucket."""
