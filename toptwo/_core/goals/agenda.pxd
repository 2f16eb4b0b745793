cimport cython

from toptwo._core.arms cimport Arms


@cython.final
cdef class Agenda:
    # Decides when to examine whether an arm can be accepted or ruled out for good. Examining every
    # arm after every result would take most of the time, and examining one late can only delay its
    # verdict. The agenda is saved, so that a loaded experiment goes on as the original would.
    cdef Arms arms
    cdef bint is_always_thorough
    # A sweep examines every open arm, even those that get no samples. The total number of samples
    # grows by this factor between two sweeps.
    cdef double sweep_growth
    # A batch must add more than this share to the samples to earn a thorough review.
    cdef double least_thorough_growth
    cdef double* due_counts   # an arm is examined when its count reaches this
    cdef double* due_costs    # a quick review skips the statistic until the arm's W reaches this
    cdef ptrdiff_t* due
    cdef ptrdiff_t n_due
    cdef double reviewed_at   # this and next_sweep are total numbers of samples
    cdef double next_sweep
    cdef bint is_thorough     # whether this review examines every arm closely

    # Starts a review, when n_open arms are not yet settled. Returns whether all of them are due to
    # be examined. If not, the caller examines those in `due`, and empties it.
    cdef bint begin(self, ptrdiff_t n_open) noexcept nogil
    # Sets when to examine an arm again. `cost` is its W, and `lack` is how far its statistic was
    # below the threshold. A negative `lack` means that the statistic was not worked out.
    cdef void put_off(self, ptrdiff_t arm, double cost, double lack) noexcept nogil


cdef inline void note_results(Agenda agenda, ptrdiff_t arm, double count) noexcept nogil:
    cdef double now = agenda.arms.counts[arm]
    if now - count < agenda.due_counts[arm] <= now and agenda.n_due < agenda.arms.n_arms:
        agenda.due[agenda.n_due] = arm
        agenda.n_due += 1
