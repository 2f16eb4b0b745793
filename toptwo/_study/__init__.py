"""Simulation studies, and the theoretical quantities with which their results are compared."""
