"""Memory, random numbers and the vector kernels."""
