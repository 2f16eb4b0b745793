"""Holds the vector kernels in use. TOPTWO_KERNELS=scalar forces the portable ones."""

import os


cdef extern from "kernels.h":
    const Kernels tt_scalar_kernels
    const Kernels* tt_fastest_kernels()


def select(bint scalar):
    """Switch every module to the scalar kernels or the fastest ones."""
    global kernels
    kernels = tt_scalar_kernels if scalar else tt_fastest_kernels()[0]


def selected():
    """Return the name of the kernels in use."""
    return kernels.name.decode()


select(os.environ.get("TOPTWO_KERNELS") == "scalar")


def draw_normals(const uint64_t[:, ::1] words, double[::1] out):
    """Fill `out`, whose length is a multiple of 8, from four by four words of state. For tests."""
    cdef Lanes lanes
    cdef int i
    for i in range(16):
        lanes.words[i // 4][i % 4] = words[i // 4, i % 4]
    kernels.normals(&lanes, &out[0], out.shape[0] // 8 * 8)
