"""Simulations, and the quantities that they are judged by."""
