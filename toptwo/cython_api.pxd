# This is the only module that other packages may cimport. Its names, values and signatures never
# change.
#
# Every function may be called without the GIL, and none raises an exception. A function writes its
# results only if it returns OK. Every reward must lie between `low` and `high`.

cdef enum:
    OK = 0
    BAD_ARGUMENT = 1  # nothing has changed
    NO_MEMORY = 2     # nothing has changed
    FINISHED = 3      # the rule has stopped, so there is nothing to ask
    # The call was interrupted by Ctrl-C, which Python will raise later, or by another exception.
    INTERRUPTED = 4

# An opaque handle. Use each one from one thread at a time.
ctypedef void* Identifier

# Computes Kinf per sample, as toptwo.kinf does: Kinf+ if `upper`, and otherwise Kinf-. The samples
# may be in any order.
cdef int kinf(const double* samples, Py_ssize_t n_samples, double u, bint upper, double low,
              double high, double* result) noexcept nogil

# Computes the transportation cost W between the leader's samples x and the challenger's samples y.
cdef int transportation_cost(const double* x, Py_ssize_t n_x, const double* y, Py_ssize_t n_y,
                             double epsilon, double low, double high,
                             double* result) noexcept nogil

# Creates a TopTwoIdentifier with its default rules (EB-TCI and the mixture), which looks for the
# highest mean among the arms 0 to n_arms - 1. Creating and freeing an identifier take the GIL for a
# moment. The calls between them do not.
cdef int identifier_create(Py_ssize_t n_arms, double low, double high, double delta,
                           double epsilon, unsigned long long seed,
                           Identifier* result) noexcept nogil

# Chooses the next arm to pull. The pull is pending until identifier_tell reports its result.
cdef int identifier_ask(Identifier identifier, Py_ssize_t* arm) noexcept nogil

# Records a result, asked for or not, and tests the stopping rule.
cdef int identifier_tell(Identifier identifier, Py_ssize_t arm, double reward) noexcept nogil

# Gives the leader, or -1 before the first result. It is certified to be the best only if `stopped`.
cdef int identifier_verdict(Identifier identifier, Py_ssize_t* best_arm,
                            bint* stopped) noexcept nogil

# Frees the identifier. It does nothing for NULL.
cdef void identifier_free(Identifier identifier) noexcept nogil
