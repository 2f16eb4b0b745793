"""The public estimators. Each checks its arguments, and hands them to an experiment."""
