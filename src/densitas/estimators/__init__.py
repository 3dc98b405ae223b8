"""scikit-learn adapters. They hold settings and no mathematics."""
