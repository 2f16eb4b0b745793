"""What was observed, checked as it comes in. Nothing here knows of statistics."""
