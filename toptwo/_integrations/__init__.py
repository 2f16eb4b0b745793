"""The estimators, joined to other tools: Inspect, scikit-learn and shell commands."""
