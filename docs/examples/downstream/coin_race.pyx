"""A package that embeds toptwo: it needs only the .pxd in the wheel, and links nothing."""

from toptwo cimport cython_api as tt


cdef int check(int status) except -1 nogil:
    if status == tt.NO_MEMORY:
        raise MemoryError
    if status != tt.OK:
        raise ValueError("toptwo refused the arguments")
    return 0


def race(const double[:, ::1] rewards, double delta):
    """Play each arm's row of rewards in turn. Return the best arm, if certified, and the pulls."""
    cdef tt.Identifier identifier
    cdef Py_ssize_t arm, best = -1, n_pulls = 0
    cdef bint stopped = False
    check(tt.identifier_create(rewards.shape[0], 0, 1, delta, 0, 42, &identifier))
    try:
        with nogil:
            while n_pulls < rewards.shape[1] and tt.identifier_ask(identifier, &arm) == tt.OK:
                check(tt.identifier_tell(identifier, arm, rewards[arm, n_pulls]))
                n_pulls += 1
            check(tt.identifier_verdict(identifier, &best, &stopped))
    finally:
        tt.identifier_free(identifier)
    return best if stopped else None, n_pulls


def distances(const double[::1] x, const double[::1] y, double u):
    """Return Kinf+ of y at u, and W between x and y."""
    cdef double kinf, cost
    with nogil:
        check(tt.kinf(&y[0], y.shape[0], u, True, 0, 1, &kinf))
        check(tt.transportation_cost(&x[0], x.shape[0], &y[0], y.shape[0], 0, 0, 1, &cost))
    return kinf, cost
