"""Models with scikit-learn's interface, which keep none of their data."""
