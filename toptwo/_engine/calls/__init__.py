"""Slow calls: several at a time, kept as they come, and tried again if they fail."""
