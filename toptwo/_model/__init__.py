"""What is asked and assumed: families, goals, margins, settings, and what has a proof."""
