"""The clock, and answering Ctrl-C in time."""

from .common cimport check_signals


cdef extern from "clock.h" nogil:
    double tt_seconds()

cdef ptrdiff_t STEPS_BETWEEN_READINGS = 64
cdef double SECONDS_BETWEEN_LOOKS = 0.05


cdef double seconds() noexcept nogil:
    return tt_seconds()


cdef int look_for_signals(Pacer* pacer) except -1 nogil:
    cdef double now = tt_seconds()
    pacer.countdown = STEPS_BETWEEN_READINGS
    if now >= pacer.next_look:
        pacer.next_look = now + SECONDS_BETWEEN_LOOKS
        check_signals()
    return 0
