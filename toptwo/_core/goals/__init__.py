"""What is asked: which comparisons settle it, in any design."""
