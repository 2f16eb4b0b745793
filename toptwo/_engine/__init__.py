"""An experiment's settings and state, and what drives it."""
