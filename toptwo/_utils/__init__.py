"""Validation, parameters and text. Nothing here knows of arms."""
