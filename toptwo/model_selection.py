"""A hyperparameter search for scikit-learn. To install that too, use ``toptwo[sklearn]``."""

from ._integrations.search.race_search import RaceSearchCV

__all__ = ["RaceSearchCV"]
