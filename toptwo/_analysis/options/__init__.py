"""The options of an analysis: what they are, how each is checked, and the file that holds them."""
