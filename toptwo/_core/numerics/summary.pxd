from toptwo._core.support.common cimport Batch
from toptwo._core.support.kernels cimport Panel, Sums
from .buffer cimport Buffer


cdef struct Level:
    # With top = 2^-level:
    Panel below  # the values in (0, top]
    Panel upper  # those of them that are at least top / 2

cdef struct Summary:
    # Summarises values in [0, 1] by their moments on panels, which are intervals that halve in
    # width towards 0. A Summary whose bytes are all zero is empty.
    Level* levels
    int n_levels
    double zeros
    double least_reserved  # there are levels for all values from this one up, unless it is 0

cdef int summary_deepen(Summary* self, double value) except -1 nogil
# The value must have been passed to summary_reserve.
cdef void summary_add(Summary* self, double value, double count) noexcept nogil
# Adds each (value - origin) * scale. All of them have been reserved.
cdef void summary_add_many(Summary* self, const Batch* batch, double origin,
                           double scale) noexcept nogil
# Replaces the contents by the buffer's (value - origin) * scale, all of which have been reserved.
cdef void summary_rebuild(Summary* self, const Buffer* buffer, double origin,
                          double scale) noexcept nogil
cdef void summary_free(Summary* self) noexcept nogil

# Adds the sums for e = value - centre. Needs bet >= 0 and bet * centre <= 1.
cdef void summary_sums(const Summary* self, double centre, double bet, Sums* out) noexcept nogil

# Does as summary_sums, for n bets at once.
cdef void summary_bet_sums(const Summary* self, double centre, const double* bets, int n,
                           double* logs, double* first, double* second) noexcept nogil


cdef inline int summary_reserve(Summary* self, double value) except -1 nogil:
    return 0 if 0 < self.least_reserved <= value else summary_deepen(self, value)
