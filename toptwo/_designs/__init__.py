"""The ways to compare arms, and `judge`, which picks the one that suits some results."""
