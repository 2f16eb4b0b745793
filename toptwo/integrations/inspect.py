"""Runs a task of Inspect's as a race. It needs the extra ``inspect``."""

from toptwo._integrations.inspect.race import race

__all__ = ["race"]
