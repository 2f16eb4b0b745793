# Whether a sample varies enough for its variance to mean anything. There is no module behind this.
#
# A few equal values have no variance, so the t statistic would take any shift as proved. Counting
# no evidence from them only delays a stop. It is a guard, and not a proof.
from libc.math cimport fabs

cdef enum:
    LEAST_DIFFERENT = 4  # this many values must differ from the commonest one
    ENOUGH_ANYWAY = 200  # a sample of this size counts as varied whatever its values are
    VARIETY_SIZE = 8     # the size of a Variety, in doubles


cdef struct Variety:
    # Some of the commoner values, each with no more than its true count. All zeros is empty.
    double values[LEAST_DIFFERENT]
    double counts[LEAST_DIFFERENT]


cdef inline void note_value(Variety* self, double value, double count) noexcept nogil:
    cdef int rarest = 0, i
    for i in range(LEAST_DIFFERENT):
        # Differences such as 0.93 - 0.90 and 0.95 - 0.92 are equal but for rounding.
        if self.counts[i] and fabs(value - self.values[i]) <= 1e-9 * fabs(value):
            self.counts[i] += count
            return
        rarest = i if self.counts[i] < self.counts[rarest] else rarest
    if count >= self.counts[rarest]:
        self.values[rarest], self.counts[rarest] = value, count


cdef inline double commonest_count(const Variety* self) noexcept nogil:
    return max(self.counts[0], self.counts[1], self.counts[2], self.counts[3])


cdef inline bint is_varied(const Variety* self, double n) noexcept nogil:
    # The counts are exact until a fifth distinct value comes. By then, at least four values do
    # differ from the commonest, so the answer is still right.
    return n >= ENOUGH_ANYWAY or n - commonest_count(self) >= LEAST_DIFFERENT
