"""A search over parameters for scikit-learn, which the extra ``sklearn`` installs."""

from ._integrations.search.race_search import RaceSearchCV

__all__ = ["RaceSearchCV"]
