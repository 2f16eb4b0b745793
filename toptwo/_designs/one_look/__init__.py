"""The tests for a finished experiment, which is judged at one look. See docs/one_look.rst."""
