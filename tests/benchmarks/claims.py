"""How often each kind of claim in a report is false: python tests/benchmarks/claims.py."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from truth import DESIGNS, LEVELS, shares_of_false_claims

if __name__ == "__main__":
    found = {str(case): shares_of_false_claims(case, 0.1, 100) for case in DESIGNS}
    for kind, level in LEVELS.items():
        worst = max(found, key=lambda name: found[name][kind])
        print(f"{kind}: {found[worst][kind]:.0%} at worst, of {0.1 * level:.0%} allowed ({worst})")
