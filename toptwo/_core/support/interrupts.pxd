cdef struct Pacer:
    # Lets long scans answer Ctrl-C. It reads the clock only now and then, and takes the GIL even
    # less often.
    ptrdiff_t countdown
    double next_look  # infinite for callers that must not be interrupted

cdef double seconds() noexcept nogil  # on a monotonic clock
cdef int look_for_signals(Pacer* pacer) except -1 nogil


cdef inline int poll(Pacer* pacer, ptrdiff_t n_steps) except -1 nogil:
    # A step is the work on one arm. Call this only where an exception leaves the state whole.
    pacer.countdown -= n_steps
    return look_for_signals(pacer) if pacer.countdown < 0 else 0
