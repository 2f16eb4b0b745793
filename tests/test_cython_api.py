"""The interface for compiled packages, called here through the capsules that they import."""

import contextlib
import ctypes as c
import importlib.util
import threading

import numpy as np
import pytest

from toptwo import TopTwoIdentifier, cython_api
from toptwo._core.support import memory

import reference
from helpers import AWKWARD

OK, BAD_ARGUMENT, NO_MEMORY, FINISHED, INTERRUPTED = range(5)
HANDLE = "__pyx_t_6toptwo_10cython_api_Identifier"

# Packages built against a release check these strings when they are imported. Never edit one.
SIGNATURES = {
    "kinf": "int (double const *, Py_ssize_t, double, int, double, double, double *)",
    "transportation_cost": (
        "int (double const *, Py_ssize_t, double const *, Py_ssize_t, double, double, double, "
        "double *)"
    ),
    "identifier_create": (
        f"int (Py_ssize_t, double, double, double, double, unsigned PY_LONG_LONG, {HANDLE} *)"
    ),
    "identifier_ask": f"int ({HANDLE}, Py_ssize_t *)",
    "identifier_tell": f"int ({HANDLE}, Py_ssize_t, double)",
    "identifier_verdict": f"int ({HANDLE}, Py_ssize_t *, int *)",
    "identifier_free": f"void ({HANDLE})",
}
C_TYPES = {
    "int": c.c_int,
    "void": None,
    "double": c.c_double,
    "Py_ssize_t": c.c_ssize_t,
    "unsigned PY_LONG_LONG": c.c_ulonglong,
}
capsule_name = c.PYFUNCTYPE(c.c_char_p, c.py_object)(("PyCapsule_GetName", c.pythonapi))
capsule_pointer = c.PYFUNCTYPE(c.c_void_p, c.py_object, c.c_char_p)(
    ("PyCapsule_GetPointer", c.pythonapi)
)


def call(name, *arguments):
    """Call an exported function. ctypes releases the GIL meanwhile."""
    result, parameters = SIGNATURES[name].removesuffix(")").split(" (")
    types = [C_TYPES.get(each, c.c_void_p) for each in [result, *parameters.split(", ")]]
    address = capsule_pointer(cython_api.__pyx_capi__[name], SIGNATURES[name].encode())
    arguments = [each.ctypes.data if isinstance(each, np.ndarray) else each for each in arguments]
    return c.CFUNCTYPE(*types)(address)(*arguments)


def test_the_exported_signatures():
    exported = {name: capsule_name(each).decode() for name, each in cython_api.__pyx_capi__.items()}
    assert exported == SIGNATURES


@pytest.mark.usefixtures("each_kernel")
@pytest.mark.parametrize("name", AWKWARD)
def test_kinf_and_cost(name):
    x, y, out = np.array(AWKWARD[name][0]), np.array([0.1, 0.0, 0.45]), np.zeros(1)
    wide_x, wide_y = 4 * x, 4 * y
    for side in "upper", "lower":
        assert call("kinf", wide_x, len(x), 1.8, side == "upper", 0, 4, out) == OK
        assert out[0] == pytest.approx(reference.kinf(x, 0.45, side), abs=1e-9)
    assert call("transportation_cost", wide_x, len(x), wide_y, 3, 1, 0, 4, out) == OK
    assert out[0] == pytest.approx(reference.cost(x, y, 0.25), abs=1e-9)


def test_bad_arguments():
    x, out, handle = np.array([0.5, 2.0]), np.full(1, -1.0), c.c_void_p()
    for arguments in [
        ("kinf", x, 2, 0.5, True, 0, 1, out),
        ("kinf", x, 0, 0.5, True, 0, 1, out),
        ("kinf", None, 1, 0.5, True, 0, 1, out),
        ("kinf", x, 1, np.nan, True, 0, 1, out),
        ("kinf", x, 1, 0.5, True, 1, 0, out),
        ("transportation_cost", x, 1, x, 2, 0, 0, 1, out),
        ("transportation_cost", x, 1, x, 1, 1, 0, 1, out),
        ("identifier_create", 1, 0, 1, 0.1, 0, 0, c.byref(handle)),
        ("identifier_create", 2, 0, 1, 1.5, 0, 0, c.byref(handle)),
        ("identifier_ask", None, out),
        ("identifier_tell", None, 0, 0.5),
    ]:
        assert call(*arguments) == BAD_ARGUMENT, arguments
    call("identifier_free", None)
    assert (out[0], handle.value) == (-1, None)


def test_the_identifier_is_the_python_one():
    handle, arm, stopped = c.c_void_p(), c.c_ssize_t(), c.c_int()
    memory.fail_allocation(5)
    assert call("identifier_create", 3, 0, 1, 0.05, 0.01, 7, c.byref(handle)) == NO_MEMORY
    assert call("identifier_create", 3, 0, 1, 0.05, 0.01, 7, c.byref(handle)) == OK
    assert call("identifier_verdict", handle, c.byref(arm), c.byref(stopped)) == OK
    assert (arm.value, stopped.value) == (-1, False)
    assert call("identifier_tell", handle, 3, 0.5) == BAD_ARGUMENT
    assert call("identifier_tell", handle, 0, np.nan) == BAD_ARGUMENT
    memory.fail_allocation(1)
    assert call("identifier_tell", handle, 0, 0.5) == NO_MEMORY

    twin = TopTwoIdentifier(delta=0.05, epsilon=0.01, random_state=7).start(3)
    rng = np.random.default_rng(0)
    while not twin.stopped_:
        assert call("identifier_ask", handle, c.byref(arm)) == OK
        assert arm.value == twin.ask()
        reward = rng.beta([1, 3, 2][arm.value], 2)
        assert call("identifier_tell", handle, arm, reward) == OK
        twin.tell(arm.value, reward)
    assert call("identifier_ask", handle, c.byref(arm)) == FINISHED
    assert call("identifier_verdict", handle, c.byref(arm), c.byref(stopped)) == OK
    assert (arm.value, stopped.value) == (1, True)
    call("identifier_free", handle)


@pytest.mark.skipif(
    not importlib.util.find_spec("coin_race"), reason="needs docs/examples/downstream installed"
)
def test_the_downstream_package():
    import coin_race

    coins = (np.random.default_rng(0).random((3, 5000)) < [[0.3], [0.6], [0.4]]).astype(float)
    best, n_pulls = coin_race.race(coins, 0.01)
    assert (best, 50 < n_pulls < 5000) == (1, True)
    with pytest.raises(ValueError, match="refused"):
        coin_race.race(coins + 2, 0.01)
    x, y = np.array([0.1, 0.4, 0.6, 0.8, 0.9, 1]), np.array([0, 0.2, 0.3, 0.3, 0.7])
    assert coin_race.distances(x, y, 0.4) == pytest.approx([0.083067629582, 1.774197077354])


@pytest.mark.parametrize("interrupt", [KeyboardInterrupt, SystemExit])
@pytest.mark.usefixtures("interruptible")
def test_an_interrupted_create_does_not_report_success(interrupt, monkeypatch):
    def start(self, arms):
        raise interrupt

    monkeypatch.setattr(TopTwoIdentifier, "start", start)
    handle, statuses = c.c_void_p(), []
    name = "identifier_create"

    def create():
        statuses.append(call(name, 2, 0, 1, 0.1, 0, 0, c.byref(handle)))

    thread = threading.Thread(target=create)  # so that Ctrl-C, passed on, cannot hide the status
    with contextlib.suppress(KeyboardInterrupt):
        thread.start()
        thread.join()
    thread.join()
    assert (statuses, handle.value) == ([INTERRUPTED], None)
