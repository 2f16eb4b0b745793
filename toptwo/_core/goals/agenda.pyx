"""When to look at each arm."""

cimport cython

from toptwo._core.support.memory cimport from_sequence, to_list

import numpy as np

# An arm is examined again after this share of the growth in its count that it seems to need.
cdef double PATIENCE = 0.4
cdef double LEAST_GROWTH = 0.01


@cython.final
cdef class Agenda:
    def __init__(self, Arms arms, double sweep_growth, bint is_always_thorough):
        self.arms, self.sweep_growth = arms, sweep_growth
        self.is_always_thorough = is_always_thorough
        self.due_counts = arms.arena.doubles(arms.n_arms)
        self.due_costs = arms.arena.doubles(arms.n_arms)
        self.due = arms.arena.indices(arms.n_arms)

    cdef bint begin(self, ptrdiff_t n_open) noexcept nogil:
        cdef double n_samples = self.arms.n_samples, n_new = n_samples - self.reviewed_at
        # A large batch is worth a close look at every arm.
        self.is_thorough = self.is_always_thorough or (
            n_new > self.least_thorough_growth * self.reviewed_at
            and (self.reviewed_at == 0 or n_new >= n_open)
        )
        self.reviewed_at = n_samples
        if not self.is_thorough and n_samples < self.next_sweep:
            return False
        self.next_sweep = max(self.sweep_growth * n_samples, n_samples + 2 * n_open)
        self.n_due = 0
        return True

    cdef void put_off(self, ptrdiff_t arm, double cost, double lack) noexcept nogil:
        if self.is_always_thorough:
            return
        if lack >= 0:
            self.due_costs[arm] = cost + lack
        self.due_counts[arm] = self.arms.counts[arm] * (
            1 + max(PATIENCE * (1 - cost / max(self.due_costs[arm], 1e-9)), LEAST_GROWTH)
        )

    def get_state(self):
        return {
            "due_counts": np.array(to_list(self.due_counts, self.arms.n_arms)),
            "due_costs": np.array(to_list(self.due_costs, self.arms.n_arms)),
            "next_sweep": self.next_sweep,
        }

    def set_state(self, state):
        cdef ptrdiff_t n_arms = self.arms.n_arms
        from_sequence(self.due_counts, n_arms, state.by_arm("due_counts", n_arms))
        from_sequence(self.due_costs, n_arms, state.by_arm("due_costs", n_arms))
        self.reviewed_at, self.next_sweep = self.arms.n_samples, state["next_sweep"]
