"""Kinf and W of samples that are used once, by direct passes with no sorting."""

from libc.math cimport INFINITY, fabs, isnan

from .buffer cimport Buffer
from toptwo._core.support.common cimport Pair, check_signals
from .cost cimport Problem, cost_newton
from toptwo._core.support.kernels cimport Description, kernels
from .kinf cimport kinf_brent, kinf_newton
from .view cimport View


cdef bint view_samples(
    const double* samples, ptrdiff_t n, double low, double high, bint upper,
    Buffer* buffer, View* view,
) noexcept nogil:
    cdef Description found
    if n < 1:
        return False
    buffer[0] = Buffer(<double*>samples, NULL, n, 0, n)
    view.buffer, view.summary, view.padded, view.count = buffer, NULL, False, n
    view.origin = high if upper else low
    view.scale = (-1 if upper else 1) / (high - low)
    kernels.describe(samples, n, view.scale, &found)
    view.least = ((found.most if upper else found.least) - view.origin) * view.scale
    view.most = ((found.least if upper else found.most) - view.origin) * view.scale
    view.mean = (samples[0] - view.origin) * view.scale + found.sum / n
    view.variance = max(found.sum_squares / n - (found.sum / n) ** 2, 0)
    return low <= found.least and found.most <= high and not isnan(found.sum)


cdef double kinf_at(View view, double u, bint brent) except -1 nogil:
    cdef double distance = (u - view.origin) * view.scale, zoom, bet
    if distance >= view.mean:
        return 0
    if distance <= 0:
        return INFINITY
    # In units that put u at 1, so that nothing underflows however near the bound it is.
    zoom = min(1 / distance, 1e307 / max(1, fabs(view.scale)))
    view.scale *= zoom
    view.mean *= zoom
    view.least *= zoom
    view.most *= zoom
    view.variance *= zoom * zoom
    return kinf_brent(&view, 1, &bet) if brent else kinf_newton(&view, 1, &bet)


cdef bint kinf_unsorted(
    const double* samples, ptrdiff_t n, double low, double high, bint upper, double u,
    double* result,
) noexcept nogil:
    cdef Buffer buffer
    cdef View view
    if not view_samples(samples, n, low, high, upper, &buffer, &view):
        return False
    result[0] = kinf_at(view, u, False)
    return True


cdef bint cost_unsorted(
    const double* x, ptrdiff_t n_x, const double* y, ptrdiff_t n_y, double low, double high,
    double epsilon, double* result,
) noexcept nogil:
    cdef Buffer high_buffer, low_buffer
    cdef Problem problem
    cdef Pair pair
    if not (
        view_samples(x, n_x, low, high, False, &high_buffer, &problem.high)
        and view_samples(y, n_y, low, high, True, &low_buffer, &problem.low)
    ):
        return False
    problem.high_weight, problem.low_weight, problem.span = n_x, n_y, 1 - epsilon / (high - low)
    problem.gap = problem.high.mean + problem.low.mean - problem.span
    pair.cost = pair.slope_ratio = 0
    if problem.gap > 0:
        cost_newton(&problem, 1e-12, &pair)
    result[0] = pair.cost
    return True


def kinf_at_points(
    const double[::1] samples, const double[::1] weights, double low, double high, bint upper,
    bint brent, const double[::1] points, double[::1] out,
):
    """Write Kinf at each point. The weights are None, or positive with a sum of 1."""
    cdef ptrdiff_t n = samples.shape[0], i
    cdef Buffer buffer
    cdef View view
    if not (n and view_samples(&samples[0], n, low, high, upper, &buffer, &view)):
        return False
    if weights is not None:
        buffer.counts, view.count, view.mean = <double*>&weights[0], 1, 0
        for i in range(n):
            view.mean += weights[i] * ((samples[i] - view.origin) * view.scale)
    for i in range(points.shape[0]):
        with nogil:
            out[i] = kinf_at(view, points[i], brent)
        check_signals()
    return True
