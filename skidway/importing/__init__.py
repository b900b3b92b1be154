"""Bring the streams of a Parseable bucket into a Skidway store."""
