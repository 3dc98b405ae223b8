"""Exponential families: the base, sufficient statistics, then one file for each family."""
