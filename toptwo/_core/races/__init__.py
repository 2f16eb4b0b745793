"""A live race on shared items: its scores, its evidence and its loop."""
