"""Shared items: the arms are scored on the same questions, seasons or instances."""
