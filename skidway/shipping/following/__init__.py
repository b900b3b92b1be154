"""Keep sending as files grow, rotate and appear."""
