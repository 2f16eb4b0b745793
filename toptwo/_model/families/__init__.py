"""The families of rewards: the support, threshold, bets and compiled class of each."""
