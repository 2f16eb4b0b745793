"""Print the samples that quantiles take: python tests/benchmarks/quantiles.py DATA_FOLDER."""

import sys

from toptwo import TopTwoIdentifier, UniformIdentifier, simulate
from toptwo.families import Quantile

from instances import Data
from samples import mean

if __name__ == "__main__":
    maize = Data(sys.argv[1]).maize if len(sys.argv) == 2 else sys.exit(__doc__)
    print("Maize, delta = 0.01, 200 runs: q | EB-TCI; wrong | uniform; wrong")
    for q in 0.2, 0.5:
        studies = (
            simulate(cls(family=Quantile(q)), maize, 200, n_jobs=-1, random_state=0)
            for cls in (TopTwoIdentifier, UniformIdentifier)
        )
        print(
            q,
            *(f"{mean(x.n_samples)}; {sum(~(x.correct & x.stopped))}" for x in studies),
            sep=" | ",
        )
