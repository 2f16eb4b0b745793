"""Reports. A verdict becomes a `Document`, which each format then only lays out."""
