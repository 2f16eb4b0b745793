"""Kinf and the transportation cost of bounded samples."""
