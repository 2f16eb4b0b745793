"""An experiment of any design, with its doubts, its verdict and its saved file."""
