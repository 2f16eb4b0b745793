"""What can be asked. Each is the public side of a goal in the core."""
