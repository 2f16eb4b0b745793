"""Independent draws: each result belongs to one arm, and says nothing about any other result."""
