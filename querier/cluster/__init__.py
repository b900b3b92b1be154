"""Reach the other nodes, watch them, and record what they report in pmeta."""
