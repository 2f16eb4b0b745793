from libc.math cimport fabs

from toptwo._core.support.memory cimport Pool

from .duels cimport Duel

cdef struct Row:
    # One arm's duels with all the others in play, as of item `t`. A cache.
    ptrdiff_t arm
    double shift
    int direction  # 1 if the arm is to beat them, -1 if they are to beat it
    ptrdiff_t t
    ptrdiff_t last_used
    double* cells


cdef class Field:
    # The arms of a paired race, which advance through the items together, and their scores. This
    # class rules nothing out by itself: a subclass does so in `judge`, or else the caller.
    cdef Pool pool
    cdef Duel duel
    cdef ptrdiff_t n_arms
    cdef readonly ptrdiff_t n_items
    cdef readonly ptrdiff_t t          # the items done
    cdef readonly ptrdiff_t n_in_play
    cdef readonly double n_scores
    cdef readonly bint stopped
    cdef double scale                  # from scores to differences in which higher is better
    cdef double origin                 # of the sums: the first score
    cdef public double value           # the score of arm -1, on every item
    cdef double largest                # of the scores, in size
    cdef ptrdiff_t* survivors          # in order of index
    cdef ptrdiff_t* counts
    cdef ptrdiff_t capacity            # of each survivor's scores
    cdef double** scores
    cdef double* sums                  # scaled, with their rounding errors
    cdef double* sum_errors
    cdef Row* rows
    cdef ptrdiff_t n_rows
    cdef ptrdiff_t n_uses

    cdef int reserve(self) except -1 nogil  # for one more item
    cdef int advance(self) except -1 nogil  # once each survivor's score is in place
    cdef void before_item(self) noexcept nogil
    cdef int judge(self) except -1 nogil

    # The row, up to date; or NULL if that would take more than `credit` steps, which it spends.
    cdef Row* row(self, ptrdiff_t arm, double shift, int direction, double* credit) noexcept nogil


cdef inline double tie_of(Field field) noexcept nogil:
    # Totals this close differ only by the rounding of the scores.
    return 4e-16 * field.t * field.largest * fabs(field.scale)


cdef inline double total_of(Field field, ptrdiff_t arm) noexcept nogil:
    return field.sums[arm] + field.sum_errors[arm]
