"""Print how the checks of assumptions fare: python tests/benchmarks/assumptions.py [N_TABLES]."""

import sys
from pathlib import Path

from joblib import Parallel, delayed

from toptwo._model.doubt import KINDS

sys.path.append(str(Path(__file__).parents[1]))

from breaches import BREACHES, SOUND, analyzed

N_TABLES = int(sys.argv[1]) if len(sys.argv) > 1 else 200
MAKERS = [*BREACHES, *SOUND]


def tally(make, effect):
    """Return how many tables are certified on trust, how many without, and how many warned of."""
    found = [analyzed(make, seed, effect) for seed in range(N_TABLES)]
    n_unchecked = sum(
        (analyzed(make, seed, effect, trust=KINDS) if each.warnings else each).stopped
        for seed, each in enumerate(found)
    )
    return n_unchecked, sum(x.stopped for x in found), sum(bool(x.warnings) for x in found)


def row(place):
    make = MAKERS[place]
    figures = tally(make, 1) if make in SOUND else (*tally(make, 0), tally(make, 1)[1])
    return " | ".join([make.__name__.replace("_", " "), *map(str, figures)])


if __name__ == "__main__":
    print(f"Of {N_TABLES} tables: certified unchecked | certified | warned | with a large effect")
    rows = Parallel(2, "multiprocessing")(delayed(row)(place) for place in range(len(MAKERS)))
    print(*rows, sep="\n")
