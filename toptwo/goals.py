"""Goals other than finding the best arm. Pass one to an estimator as ``goal``.

The estimator's ``answer_`` then lists the arms that meet the goal.
"""

from ._model.goals.beat import BeatControl, BeatValue
from ._model.goals.cheapest import Cheapest
from ._model.goals.top_k import TopK

__all__ = ["BeatControl", "BeatValue", "Cheapest", "TopK"]
