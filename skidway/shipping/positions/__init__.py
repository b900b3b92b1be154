"""Remember how far each file has been sent, and know it again."""
