"""Arms known through summaries, whose least favourable samples depend on their role."""

cimport cython

from toptwo._core.arms cimport Arms
from toptwo._core.bets cimport LogWealth
from toptwo._core.support.common cimport HIGH, Pair

import numpy as np

from toptwo._core.support.state import require


@cython.final
cdef class TwoSided(Arms):
    """For the stopping rule alone. Arm i is the store's i if HIGH, and its K + i if LOW."""

    cdef readonly Arms store

    def __init__(self, Arms store, bint maximize):
        Arms.__init__(self, store.n_arms // 2, maximize, 0, ((), ()), store.origin, store.width)
        self.store, self.bets, self.epsilon = store, store.bets, store.epsilon
        self.lowest, self.highest = store.lowest, store.highest
        self.convex_in_rate = store.convex_in_rate

    cdef inline ptrdiff_t place(self, ptrdiff_t arm, int role) noexcept nogil:
        return arm if role == HIGH else self.n_arms + arm

    cdef int reserve(self, ptrdiff_t arm, double reward, ptrdiff_t n_entries) except -1 nogil:
        self.store.reserve(arm, reward, n_entries)
        return self.store.reserve(self.n_arms + arm, reward, n_entries)

    cdef void add(self, ptrdiff_t arm, double reward, double count) noexcept nogil:
        Arms.add(self, arm, reward, count)
        self.store.add(arm, reward, count)
        self.store.add(self.n_arms + arm, reward, count)

    cdef int swap_cost(
        self, ptrdiff_t high, ptrdiff_t low, double high_weight, double low_weight,
        double epsilon, double tolerance, Pair* pair,
    ) except -1 nogil:
        return self.store.cost(
            high, self.n_arms + low, high_weight, low_weight, epsilon, tolerance, pair
        )

    cdef double kinf(self, ptrdiff_t arm, int role, double u, double* slope) except -1 nogil:
        return self.store.kinf(self.place(arm, role), role, u, slope)

    cdef double sample_ceiling(self, ptrdiff_t arm, int role, double u, double x) noexcept nogil:
        return self.store.sample_ceiling(self.place(arm, role), role, u, x)

    cdef int log_wealth(self, ptrdiff_t arm, int role, double u, LogWealth* out) except -1 nogil:
        return self.store.log_wealth(self.place(arm, role), role, u, out)

    cdef int grow_wealth(
        self, ptrdiff_t arm, int role, double u, double x, double* wealth
    ) except -1 nogil:
        return self.store.grow_wealth(self.place(arm, role), role, u, x, wealth)

    def follow(self, Arms arms):
        """Take the counts and means of the arms that the store's samples stand for."""
        cdef ptrdiff_t arm
        for arm in range(self.n_arms):
            if arms.counts[arm]:
                self.sums[arm], self.sum_errors[arm] = arms.sums[arm], arms.sum_errors[arm]
                self.update_centre(arm, arms.counts[arm])

    def get_state(self):
        return {"two_sided": self.store.get_samples()}

    def set_state(self, state):
        counts = np.tile(self.get_counts(), 2)
        self.store.set_samples(counts, state.part("two_sided", n_blocks=2))
        require("two_sided", np.allclose(self.store.get_counts(), counts, rtol=1e-12, atol=0))
