# The mixture's bets. There is no module behind this file.

cdef enum:
    MAX_BETS = 96

cdef struct Bets:
    # The bets are fixed before any data are seen. Their weights, `priors`, sum to at most 1.
    int n
    double sizes[MAX_BETS]
    double priors[MAX_BETS]
    double log_priors[MAX_BETS]

cdef struct LogWealth:
    # The logarithm of each bet's wealth against a mean u, and its first two derivatives in u.
    double values[MAX_BETS]
    double slopes[MAX_BETS]
    double curvatures[MAX_BETS]
