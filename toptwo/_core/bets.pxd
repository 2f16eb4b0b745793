# The mixture's bets. There is no module behind this file.

cdef enum:
    MAX_BETS = 96

cdef struct Bets:
    # Fixed before any data. The priors sum to at most 1.
    int n
    double sizes[MAX_BETS]
    double priors[MAX_BETS]
    double log_priors[MAX_BETS]

cdef struct LogWealth:
    # Each bet's log-product, and its first two derivatives in u.
    double values[MAX_BETS]
    double slopes[MAX_BETS]
    double curvatures[MAX_BETS]
