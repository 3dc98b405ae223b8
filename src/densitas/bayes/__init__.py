"""Conjugate models: the pairs of family and prior, their predictives, and empirical Bayes."""
