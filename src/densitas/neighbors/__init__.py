"""Nearest-neighbour search, and the estimates and classifiers built on it."""
