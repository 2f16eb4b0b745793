"""The designs in which arms share their conditions: items or periods."""
