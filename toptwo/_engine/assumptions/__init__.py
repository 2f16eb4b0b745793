"""The one place that looks for broken assumptions, for Python and the command line alike.

Each check returns a `Doubt` or None. All but that of the split are heuristics. docs/trust.rst says
what they can and cannot see.
"""
