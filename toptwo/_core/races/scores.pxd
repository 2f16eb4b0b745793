cimport cython
from libc.math cimport log

from toptwo._core.arms cimport VALUE, Arms


@cython.final
cdef class Scores(Arms):
    # Each arm's scores on the first so many items of the race's one order. They are added by
    # `reserve` and `add`, one at a time.
    cdef readonly ptrdiff_t n_items
    cdef readonly ptrdiff_t n_reached  # the most scores that any arm has
    cdef double** columns
    cdef ptrdiff_t* capacities
    cdef double scale    # the factor that turns scores into differences in which higher is better
    cdef double largest  # the largest absolute value of any score
    cdef double unscaled_value
    # The items' weights by turn, or NULL. The sums are of weighted scores, and the columns are not.
    cdef double* weights
    cdef double mean_weight


cdef inline double score_at(Scores scores, ptrdiff_t arm, ptrdiff_t turn) noexcept nogil:
    return scores.unscaled_value if arm == VALUE else scores.columns[arm][turn]


cdef inline double difference_at(
    Scores scores, ptrdiff_t first, ptrdiff_t second, ptrdiff_t turn
) noexcept nogil:
    cdef double own = score_at(scores, first, turn), other = score_at(scores, second, turn)
    return scores.scale * (log(own / other) if scores.on_logs else own - other)


cdef inline double total_of(Scores scores, ptrdiff_t arm) noexcept nogil:
    # Returns the sum of the arm's scores, in the units of differences.
    return (scores.sums[arm] + scores.sum_errors[arm]) * (scores.scale / scores.unit)
