"""Lifelike logs of a small shop, with an incident to find."""
