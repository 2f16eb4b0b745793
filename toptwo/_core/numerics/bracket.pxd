# Newton's method on an increasing function, kept safe by a bracket. The caller owns the loop.
# There is no module behind this file.

from libc.math cimport fabs, isinf

cdef enum:
    MAX_STEPS = 300  # in this many steps, bisection alone gains 90 digits

cdef struct Bracket:
    double low           # the root is in [low, high]; either may be infinite
    double high
    double reach         # the longest next move towards an infinite end
    double last_move
    double earlier_move


cdef inline Bracket bracket(double low, double high, double reach) noexcept nogil:
    return Bracket(low, high, reach if reach > 0 else 1, high - low, high - low)


cdef inline double advance(Bracket* self, double x, double value, double step) noexcept nogil:
    # Takes the function's value at x and the proposed step, which may be NaN. Returns the next
    # point, strictly inside the bracket, or x itself when no other number is left there.
    cdef double direction = 1 if value < 0 else -1
    cdef double move = step * direction, room, following
    cdef bint slow = move > 0.5 * self.earlier_move
    if value < 0:
        self.low = x
    else:
        self.high = x
    room = self.high - self.low
    if isinf(room):
        if slow:
            move = max(move, 4 * self.last_move)
        if not 0 < move < self.reach:
            move = self.reach
            self.reach *= 8
    elif slow or not 0 < move < room:
        move = 0.5 * room
    move = max(move, 3e-16 * fabs(x))
    self.earlier_move = self.last_move
    self.last_move = move
    following = x + direction * move
    if not self.low < following < self.high:
        following = self.low + 0.5 * room
    return following if self.low < following < self.high else x
