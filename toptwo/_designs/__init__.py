"""The designs, each with its way to compare arms, and `judge`, which picks one for some results."""
