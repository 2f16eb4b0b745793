"""Users' tables, and saved experiments."""
