"""The designs for a log whose metric is no plain mean. docs/metrics.rst has the proofs.

They take weights, a covariate, and margins that are shares of a control's mean. Only `analyze` uses
them, and they are never saved.
"""
