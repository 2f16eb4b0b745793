"""What can be asked. Each goal is the Python side of a question in the core."""
