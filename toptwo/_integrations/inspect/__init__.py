"""A paired race that makes its calls through Inspect."""

try:
    import inspect_ai  # noqa: F401
except ImportError as error:
    raise ImportError(
        'toptwo.integrations.inspect needs inspect-ai. In a clone, run: pip install ".[inspect]"'
    ) from error
