"""Input checking and the base of every density."""
