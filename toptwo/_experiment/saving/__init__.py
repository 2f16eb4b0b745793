"""The saved file, and the formats before it. docs/saved_format.rst defines them."""
