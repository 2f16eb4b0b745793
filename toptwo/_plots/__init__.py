"""The charts. Importing this says how to get matplotlib, if it is missing."""

try:
    import matplotlib  # noqa: F401
except ImportError as error:
    raise ImportError(
        "Plots need matplotlib: install it, or install toptwo with its extra 'plot'."
    ) from error
