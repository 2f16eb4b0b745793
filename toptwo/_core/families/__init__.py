"""Each family's mathematics, with its posterior."""
