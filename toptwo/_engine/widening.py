"""An experiment's state, with room for more arms."""

from __future__ import annotations

from typing import Any

import numpy as np

from .labels import Label

# The entries that have a number for each arm, which is 0 for one with no result.
_BY_ARM = (
    *("counts", "pending", "sums", "sum_errors", "n_distinct"),
    *("anchors", "offsets", "scatters", "slacks"),
    *("status", "scores", "rivals", "partners", "turns", "due_counts", "due_costs"),
)


def widen(state: dict[str, Any], labels: list[Label], reopens: bool) -> dict[str, Any]:
    """Return the state with these arms added. `reopens` forgets which arms were settled."""
    n_old, n_new = len(state["arms"]), len(labels)

    def padded(part: dict[str, Any]) -> dict[str, Any]:
        columns = {name: np.reshape(part[name], (-1, n_old)) for name in _BY_ARM if name in part}
        return part | {
            name: np.pad(each, [(0, 0), (0, n_new)]).ravel().tolist()
            for name, each in columns.items()
        }

    wide = padded(state) | {
        key: padded(state[key]) for key in state.keys() & {"two_sided", "settling"}
    }
    if reopens and "settling" in wide:
        wide["settling"]["status"] = [-(arm in state["retired"]) for arm in range(n_old + n_new)]
    # A sampling rule remembers one number, and perhaps some for each arm, which can start at 1.
    memory = state.get("rule_memory", [])
    by_arm = np.reshape(memory[1:], (len(memory[1:]) // n_old, n_old))
    return wide | {
        "arms": [*state["arms"], *labels],
        "precedence": [*state["precedence"], *range(n_old, n_old + n_new)],
        "rule_memory": [*memory[:1], *np.pad(by_arm, [(0, 0), (0, n_new)], constant_values=1).flat],
        "verdict": None,
    }
