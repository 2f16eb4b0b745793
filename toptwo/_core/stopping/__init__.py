"""The evidence for one arm against another, and what it must exceed."""
