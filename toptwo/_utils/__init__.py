"""General tools for validation, parameters, files and text, which need no experiment."""
