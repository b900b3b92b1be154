"""How nodes find, call and coordinate with each other."""
