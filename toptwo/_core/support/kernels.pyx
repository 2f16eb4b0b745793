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
