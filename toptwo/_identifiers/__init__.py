"""The estimator classes."""
