import pytest

from toptwo._core import kernels


@pytest.fixture(params=["fastest", "scalar"])
def each_kernel(request):
    """Run the test with the vector kernels, where there are any, and with their scalar twins."""
    before = kernels.selected()
    kernels.select(request.param == "scalar")
    yield
    kernels.select(before == "scalar")
