"""The evidence in independent draws: one class for each stopping rule."""
