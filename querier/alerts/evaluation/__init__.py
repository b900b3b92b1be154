"""Run the rules that are due, and boil their results down."""
