import signal

import pytest

from toptwo._core.support import kernels


@pytest.fixture(params=["fastest", "scalar"])
def each_kernel(request):
    """Run the test with the vector kernels, where there are any, and with their scalar twins."""
    before = kernels.selected()
    kernels.select(request.param == "scalar")
    yield
    kernels.select(before == "scalar")


@pytest.fixture
def interruptible():
    """Make Ctrl-C raise KeyboardInterrupt, which it does not in a shell's background job."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)
