"""One update for each pair of a family and a prior."""
