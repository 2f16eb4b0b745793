import os
import subprocess
import sys
from pathlib import Path

import pytest

from toptwo._core.support import kernels

CPU_INFO = Path("/proc/cpuinfo")


def kernels_at_import(setting):
    code = "from toptwo._core.support import kernels; print(kernels.selected())"
    env = os.environ | {"TOPTWO_KERNELS": setting}
    return subprocess.check_output([sys.executable, "-P", "-c", code], env=env, text=True).strip()


def test_the_switches_force_the_scalar_kernels(request):
    assert kernels_at_import("scalar") == "scalar"
    before = kernels.selected()
    request.addfinalizer(lambda: kernels.select(before == "scalar"))
    kernels.select(True)
    assert kernels.selected() == "scalar"


@pytest.mark.skipif(not CPU_INFO.exists(), reason="needs Linux's list of the processor's features")
def test_avx2_is_used_where_the_processor_has_it():
    has_avx2 = {"avx2", "fma"} <= set(CPU_INFO.read_text().split())
    assert kernels_at_import("") == ("avx2" if has_avx2 else "scalar")
