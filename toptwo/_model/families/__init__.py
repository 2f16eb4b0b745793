"""The families. Each has its allowed results, its threshold, its bets and its compiled class."""
