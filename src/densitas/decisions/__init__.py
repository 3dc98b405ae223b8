"""From densities to decisions: products over columns, Bayes' rule, outliers and model choice."""
