"""Races on shared items."""
