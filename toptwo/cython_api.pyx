"""Kinf, W and an identifier for other compiled packages to cimport. See cython_api.pxd."""

from cpython.exc cimport PyErr_Clear, PyErr_SetInterrupt
from cpython.ref cimport Py_DECREF, Py_INCREF, PyObject
from libc.math cimport INFINITY, isnan

from ._core.loop cimport Loop
from ._core.numerics.unsorted cimport cost_unsorted, kinf_unsorted

from ._estimators.estimator import experiment_of
from ._estimators.top_two import TopTwoIdentifier
from ._model.families.bounded import Bounded

# Cython cannot catch an exception without the GIL. If a function is called through this type,
# Cython does not propagate its exception, and we can test for its error value of -1 ourselves.
ctypedef Py_ssize_t (*Unchecked)(PyObject* loop, Py_ssize_t arm, double reward) noexcept nogil


cdef inline bint are_bounds(double low, double high) noexcept nogil:
    return 1e-305 <= high - low <= 1e305


cdef int kinf(
    const double* samples, Py_ssize_t n_samples, double u, bint upper, double low, double high,
    double* result,
) noexcept nogil:
    if samples == NULL or result == NULL or isnan(u) or not are_bounds(low, high):
        return BAD_ARGUMENT
    return OK if kinf_unsorted(samples, n_samples, low, high, upper, u, result) else BAD_ARGUMENT


cdef int transportation_cost(
    const double* x, Py_ssize_t n_x, const double* y, Py_ssize_t n_y, double epsilon, double low,
    double high, double* result,
) noexcept nogil:
    if x == NULL or y == NULL or result == NULL:
        return BAD_ARGUMENT
    if not (are_bounds(low, high) and 0 <= epsilon < high - low):
        return BAD_ARGUMENT
    return OK if cost_unsorted(x, n_x, y, n_y, low, high, epsilon, result) else BAD_ARGUMENT


cdef int identifier_create(
    Py_ssize_t n_arms, double low, double high, double delta, double epsilon,
    unsigned long long seed, Identifier* result,
) noexcept nogil:
    if result == NULL:
        return BAD_ARGUMENT
    with gil:
        try:
            loop = experiment_of(TopTwoIdentifier(
                delta=delta, epsilon=epsilon, family=Bounded(low, high), random_state=seed
            ).start(n_arms)).comparer.loop
        except MemoryError:
            return NO_MEMORY
        except ValueError:
            return BAD_ARGUMENT
        except KeyboardInterrupt:
            PyErr_SetInterrupt()
            return INTERRUPTED
        except BaseException:  # from another signal's handler, say
            return INTERRUPTED
        (<Loop>loop).arms.pacer.next_look = INFINITY  # the calls that follow never take the GIL
        Py_INCREF(loop)
        result[0] = <Identifier><PyObject*>loop
        return OK


cdef int identifier_ask(Identifier identifier, Py_ssize_t* arm) noexcept nogil:
    cdef PyObject* loop = <PyObject*>identifier
    if loop == NULL or arm == NULL:
        return BAD_ARGUMENT
    if (<Loop>loop).goal.winner >= 0:
        return FINISHED
    arm[0] = (<Loop>loop).ask()  # EB-TCI allocates nothing, so this cannot fail
    return OK


cdef Py_ssize_t tell(PyObject* loop, Py_ssize_t arm, double reward) except -1 nogil:
    return (<Loop>loop).tell(arm, reward)


cdef int identifier_tell(Identifier identifier, Py_ssize_t arm, double reward) noexcept nogil:
    cdef PyObject* loop = <PyObject*>identifier
    if loop == NULL or not 0 <= arm < (<Loop>loop).arms.n_arms:
        return BAD_ARGUMENT
    cdef Py_ssize_t accepted = (<Unchecked>tell)(loop, arm, reward)
    if accepted < 0:
        with gil:
            PyErr_Clear()
        return NO_MEMORY
    return OK if accepted else BAD_ARGUMENT


cdef int identifier_verdict(
    Identifier identifier, Py_ssize_t* best_arm, bint* stopped
) noexcept nogil:
    cdef PyObject* loop = <PyObject*>identifier
    if loop == NULL or best_arm == NULL or stopped == NULL:
        return BAD_ARGUMENT
    best_arm[0] = (<Loop>loop).goal.winner
    stopped[0] = best_arm[0] >= 0
    if not stopped[0] and (<Loop>loop).arms.n_samples:
        best_arm[0] = (<Loop>loop).arms.recommended()
    return OK


cdef void identifier_free(Identifier identifier) noexcept nogil:
    if identifier != NULL:
        with gil:
            Py_DECREF(<object><PyObject*>identifier)
