"""Timing commands against one another."""
