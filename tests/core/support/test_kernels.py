import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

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


def xoshiro(words):
    """Yield the numbers of xoshiro256++, as fractions of 52 bits."""

    def rotated(word, n):
        return (word << n | word >> 64 - n) % 2**64

    a, b, c, d = map(int, words)
    while True:
        yield ((rotated((a + d) % 2**64, 23) + a) % 2**64 >> 12) / 2**52
        a, b, c, d = a ^ b ^ d, a ^ b ^ c, a ^ c ^ (b << 17) % 2**64, rotated(b ^ d, 45)


@pytest.mark.usefixtures("each_kernel")
def test_the_vector_normals():
    words = np.random.default_rng(0).integers(2**64, size=(4, 4), dtype=np.uint64)
    kernels.draw_normals(words, found := np.empty(400_000))
    for lane, uniforms in enumerate(map(xoshiro, words.T)):
        u, v = np.fromiter(uniforms, float, 200).reshape(100, 2).T
        expected = np.sqrt(-2 * np.log1p(-u)) * np.exp(2j * np.pi * (v - 0.5))
        assert found[lane + 4 : 800 : 8] + 1j * found[lane:800:8] == pytest.approx(expected, 1e-13)
    assert stats.kstest(found, "norm").pvalue > 0.01
