"""Histograms: binning, the rules that choose edges, and Bayesian blocks."""
