"""The families, bets and thresholds that the compiled evidence is built from."""
