"""The goals that users can ask for. Each has a compiled counterpart in `_core/goals`."""
