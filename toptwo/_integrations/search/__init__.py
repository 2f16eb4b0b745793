"""The search for scikit-learn."""

try:
    import sklearn  # noqa: F401
except ImportError as error:
    raise ImportError(
        "RaceSearchCV needs scikit-learn: install it, or install toptwo with its extra 'sklearn'."
    ) from error
