"""Results, and what is done to them: units, running totals and estimates."""
