# The one module that other packages cimport. These names, values and signatures never change.
#
# Every function may be called without the GIL, raises nothing, and writes its results only if it
# returns OK. Rewards are bounded by low and high.

cdef enum:
    OK = 0
    BAD_ARGUMENT = 1  # nothing has changed
    NO_MEMORY = 2     # nothing has changed
    FINISHED = 3      # the rule has stopped, so there is nothing to ask
    INTERRUPTED = 4   # by Ctrl-C, which Python will raise in its turn, or by another exception

# An opaque handle. Use each one from one thread at a time.
ctypedef void* Identifier

# Kinf+ if `upper`, else Kinf-, per sample. The samples may be in any order.
cdef int kinf(const double* samples, Py_ssize_t n_samples, double u, bint upper, double low,
              double high, double* result) noexcept nogil

# W for the leader's samples x and the challenger's y.
cdef int transportation_cost(const double* x, Py_ssize_t n_x, const double* y, Py_ssize_t n_y,
                             double epsilon, double low, double high,
                             double* result) noexcept nogil

# EB-TCI with the mixture rule, maximising, on arms 0 to n_arms - 1. Creating and freeing take
# the GIL for a moment; the calls between them do not.
cdef int identifier_create(Py_ssize_t n_arms, double low, double high, double delta,
                           double epsilon, unsigned long long seed,
                           Identifier* result) noexcept nogil

# The pull is pending until it is told.
cdef int identifier_ask(Identifier identifier, Py_ssize_t* arm) noexcept nogil

# Records a result, asked for or not, and tests the stopping rule.
cdef int identifier_tell(Identifier identifier, Py_ssize_t arm, double reward) noexcept nogil

# The best arm is certified only if `stopped`. It is -1 before the first result.
cdef int identifier_verdict(Identifier identifier, Py_ssize_t* best_arm,
                            bint* stopped) noexcept nogil

# Accepts NULL.
cdef void identifier_free(Identifier identifier) noexcept nogil
