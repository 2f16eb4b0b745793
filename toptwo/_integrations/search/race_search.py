"""A grid search that stops fitting a candidate once it is ruled out."""

from __future__ import annotations

import copy
import math
import warnings
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import is_classifier
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import (
    GroupShuffleSplit,
    ParameterGrid,
    ShuffleSplit,
    StratifiedKFold,
    StratifiedShuffleSplit,
    check_cv,
)
from sklearn.model_selection._search import BaseSearchCV
from sklearn.utils import check_random_state

from toptwo._estimators.paired import PairedRace
from toptwo._model.errors import AssumptionWarning
from toptwo._model.families.parametric import Gaussian
from toptwo._utils.validation import MAX_MAGNITUDE, MAX_SAMPLES, Floats

from .fits import Fits, OneSplit

_N_SPLITS, _TEST_SIZE = 50, 0.2


class RaceSearchCV(BaseSearchCV):  # type: ignore[misc]
    """A grid search that stops fitting a candidate once it is ruled out.

    It is used much like scikit-learn's ``GridSearchCV``, and the Notes list the differences. Each
    combination of parameters is a *candidate*. The search fits the candidates on one
    cross-validation split at a time, and drops each one that is shown not to be the best. It does
    so with a :class:`~toptwo.PairedRace` whose items are the splits, and whose family is
    ``Gaussian()``.

    With a probability of at least 1 - ``delta``, the winner is within ``epsilon`` of the best mean
    score **over these splits of this data set**. That assumes that the differences between the
    candidates' scores are normally distributed. It is not a claim about new data.

    Two candidates' scores may differ by the same amount on nearly every split, as happens with
    leave-one-out. Those splits do not count as evidence until the differences vary, or until there
    are 200 splits.

    Parameters
    ----------
    estimator : estimator
        As for ``GridSearchCV``.
    param_grid : dict, or list of dict
        As for ``GridSearchCV``.
    scoring : str, callable, list or dict, default=None
        As for ``GridSearchCV``. With several scores, ``refit`` must name the one by which to
        compare the candidates, or be a callable.
    cv : int, splitter or iterable, default=None
        The splits. None means 50 shuffled splits, which each hold out 20% for testing. They split
        by group if ``fit`` gets ``groups``. Otherwise they are stratified for a classifier, if its
        classes are large enough for that. Candidates are seldom ruled out in fewer than 7 splits,
        so ``cv=5`` saves few fits or none.
    delta : float, default=0.01
        The largest chance of a wrong winner that you allow.
    epsilon : float, default=0.0
        The largest gain in mean score that you are willing to miss.
    n_jobs : int, default=None
        How many of one split's fits to run at a time, as in joblib.
    refit : bool, str or callable, default=True
        As for ``GridSearchCV``. A callable may choose any candidate, so the search then fits every
        candidate on every split, and does no less work than ``GridSearchCV``.
    error_score : "raise" or float, default=nan
        The score of a fit that fails. A candidate with a score that is NaN or infinite is dropped,
        unless ``refit`` is a callable.
    random_state : int or RandomState, default=None
        Seeds the default splits, and the order in which the splits are taken.

    Attributes
    ----------
    cv_results_ : dict
        The scores and the times, with an entry for each candidate under each key. The Notes say how
        it differs from that of ``GridSearchCV``.
    n_fits_ : int
        The number of fits, without the refit.
    stopped_ : bool
        Whether the search found a winner. It is False only if every candidate had a score that was
        NaN or infinite.
    candidates_ : list of int
        The candidates that were not ruled out, as indices into ``cv_results_``.
    best_params_, best_estimator_, best_score_, best_index_
        Those of the winner, as in ``GridSearchCV``. Its other attributes, such as ``scorer_`` and
        ``refit_time_``, are here too.

    Notes
    -----
    This class is not a subclass of ``GridSearchCV``. It differs from the ``GridSearchCV`` of
    scikit-learn 1.9 in these ways.

    - **Parameters.** It lacks ``verbose``, ``pre_dispatch`` and ``return_train_score``. So it
      prints no progress, and ``cv_results_`` never has training scores. It adds ``delta``,
      ``epsilon`` and ``random_state``.
    - **Default splits.** ``cv=None`` means 50 shuffled splits and not 5 folds, so the search may
      make more fits than a default ``GridSearchCV`` does. These splits use ``groups``, which the
      default folds of ``GridSearchCV`` ignore.
    - **Randomness.** The splits are taken in a random order. Even with a fixed ``cv``, two searches
      may make different fits unless you set ``random_state``.
    - **Attributes.** It adds ``n_fits_``, ``stopped_`` and ``candidates_``. ``n_splits_`` counts
      all the splits, whether or not they were used.
    - **Scores.** ``cv_results_`` has one more key, ``n_splits``, with the number of splits on which
      each candidate was fitted. A candidate's means and standard deviations are over those splits
      alone, and its scores on the other splits are NaN. ``best_score_`` is such a mean too. The
      keys come in a different order.
    - **Ranks.** The candidates that were not ruled out rank first, by their means. The others rank
      by how many splits they lasted, and then by their means. A mean of NaN ranks last. So the
      winner may not have the highest mean in ``cv_results_``. With several scores, every
      ``rank_test_*`` key follows this rule.
    - **Several scores.** ``refit=False`` raises an error with several scores, since the search
      needs one score to compare. ``GridSearchCV`` allows it.
    - **Failures.** A candidate is dropped at its first score that is NaN or infinite, while
      ``GridSearchCV`` goes on fitting it, and lets a score of infinity win. There is a
      ``FitFailedWarning`` for each split on which a fit fails, and not one for the whole search.
    - **Parallel fits.** Only the fits of one split run at the same time, so no more workers are
      busy than there are candidates left. ``GridSearchCV`` can run all its fits in parallel.
    - **Metadata routing.** It is the same, except that with ``cv=None`` the splitter asks for
      ``groups``. With routing enabled, ``GridSearchCV`` refuses ``groups`` in that case.
    - **Callbacks.** A callback from ``set_callbacks`` is called for the whole fit and for the
      refit, but not for the task "search" or for each candidate on each split. The estimator that
      it receives is a copy of the search.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.svm import SVC
    >>> from toptwo.model_selection import RaceSearchCV
    >>> search = RaceSearchCV(SVC(), {"gamma": [0.1, 100, 1000]}, random_state=0)
    >>> search.fit(*load_iris(return_X_y=True)).best_params_, search.n_fits_ < 30
    ({'gamma': 0.1}, True)
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **BaseSearchCV._parameter_constraints,
        "param_grid": [dict, list],
    }

    def __init__(
        self,
        estimator: Any,
        param_grid: Any,
        *,
        scoring: Any = None,
        cv: Any = None,
        delta: float = 0.01,
        epsilon: float = 0.0,
        n_jobs: int | None = None,
        refit: Any = True,
        error_score: Any = math.nan,
        random_state: Any = None,
    ) -> None:
        super().__init__(
            estimator,
            scoring=scoring,
            n_jobs=n_jobs,
            refit=refit,
            cv=cv,
            error_score=error_score,
            return_train_score=False,
        )
        self.param_grid, self.random_state = param_grid, random_state
        self.delta, self.epsilon = delta, epsilon

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Race the candidates, and refit the winner.

        Parameters
        ----------
        X, y, **params
            As for ``GridSearchCV.fit``. With ``cv=None``, giving ``groups`` keeps each group on
            one side of every split.

        Returns
        -------
        self
        """
        self._validate_params()
        self._new_race(2, 1, self.delta, 0)  # to check the parameters before any fit
        seeds = check_random_state(self.random_state).randint(2**31 - 1, size=2).tolist()
        # The base class fits on all of its `cv` at once, so a copy gets one that has one split.
        search = copy.copy(self)
        search.cv, search._seed = OneSplit(self._splitter(y, params, seeds[0])), seeds[1]
        BaseSearchCV.fit(search, X, y, **params)
        fitted = {name: value for name, value in vars(search).items() if name.endswith("_")}
        self.__dict__.update(fitted, n_splits_=len(search.cv.splits))
        return self

    def get_metadata_routing(self) -> Any:
        """Return the metadata routing of the search.

        It is the same as that of ``GridSearchCV``, except that with ``cv=None`` the splitter asks
        for ``groups``.

        Returns
        -------
        sklearn.utils.metadata_routing.MetadataRouter
        """
        search = copy.copy(self)
        search.cv = GroupShuffleSplit() if self.cv is None else self.cv
        return BaseSearchCV.get_metadata_routing(search)

    def _splitter(self, y: Any, params: dict[str, Any], seed: int) -> Any:
        cv = check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        if self.cv is not None:
            return cv
        kind = StratifiedShuffleSplit if isinstance(cv, StratifiedKFold) else ShuffleSplit
        if kind is StratifiedShuffleSplit:
            sizes = np.unique(np.asarray(y), return_counts=True)[1]
            if sizes.min() < 2 or len(sizes) > _TEST_SIZE * sizes.sum():  # it would refuse these
                kind = ShuffleSplit
        kind = kind if params.get("groups") is None else GroupShuffleSplit
        return kind(_N_SPLITS, test_size=_TEST_SIZE, random_state=seed)

    def _new_race(self, arms: Any, n_splits: int, delta: float, seed: int) -> PairedRace:
        race = PairedRace(delta=delta, epsilon=self.epsilon, family=Gaussian(), random_state=seed)
        return race.set_params(max_samples=MAX_SAMPLES).start(arms, n_splits)

    def _run_search(self, evaluate_candidates: Callable[..., Any]) -> None:
        self._grid = list(ParameterGrid(self.param_grid))
        if not self._grid:
            raise ValueError("param_grid has no candidates, so there is nothing to search.")
        fits = self._fits = Fits(len(self._grid), len(self.cv.splits))

        def scores(candidates: list[int], split: int) -> Floats:
            if new := [each for each in candidates if not fits.done[each, split]]:
                self.cv.current, self._latest = split, new
                self._evaluate(evaluate_candidates)
            return fits.scores(self._raced_measure(), self.error_score)[candidates, split]

        # A candidate that fails may have ruled others out, so the race is run again without it.
        entrants, in_play = list(range(len(self._grid))), None
        if callable(self.refit):  # which may choose any candidate, and so needs all their scores
            for split in range(len(self.cv.splits)):
                scores(entrants, split)
            in_play = entrants
        while in_play is None:
            in_play = self._race(entrants, scores)
        if not fits.measures:
            raise self._latest_error
        self.candidates_, self.stopped_, self.n_fits_ = in_play, bool(in_play), int(fits.done.sum())
        if failed := sorted(set(range(len(self._grid))).difference(entrants)):
            warnings.warn(
                f"The candidates {failed} have scores that are non-finite, so they were dropped.",
                stacklevel=2,
            )
        blank = [{"fit_time": 0, "score_time": 0, "test_scores": 0}] * len(self._grid)
        columns = super()._format_results(self._grid, 1, blank)
        self._results |= {name: each for name, each in columns.items() if name.startswith("param")}
        self._results |= fits.results(in_play, self.error_score)

    def _evaluate(self, evaluate_candidates: Callable[..., Any]) -> None:
        try:
            self._results = evaluate_candidates([self._grid[each] for each in self._latest])
        except ValueError as error:
            # The base class sees one split at a time, and raises this if all its fits failed. An
            # error with any other cause comes on every split, and is raised again at the end.
            if self.error_score == "raise":
                raise
            self._latest_error, message = error, str(error)
            self._fits.add_failures(self._latest, self.cv.current)
            warnings.warn(
                f"All {len(self._latest)} fits failed on one split, and score {self.error_score}. "
                f"The last error was: {message.strip().splitlines()[-1]}",
                FitFailedWarning,
                stacklevel=2,
            )

    def _race(self, entrants: list[int], scores: Callable[..., Floats]) -> list[int] | None:
        """Run one race, and return the candidates that are still in play at its end.

        If some candidates fail, remove them from `entrants` and return None, so that the caller can
        start again.
        """
        n_splits, race = len(self.cv.splits), None
        if len(entrants) > 1:
            # With fewer entrants, delta is cut in proportion, so that the threshold stays the same.
            share = (len(entrants) - 1) / (len(self._grid) - 1)
            race = self._new_race(entrants, n_splits, self.delta * share, self._seed)
        for split in range(n_splits if entrants else 0):
            arms: Any = entrants
            if race is not None:
                if race.stopped_:
                    break
                arms = race.candidates_
                split = int(race.ask(len(arms))[0][1])
            found = scores(arms, split)
            if failed := set(np.compress(~(np.abs(found) <= MAX_MAGNITUDE), arms).tolist()):
                entrants[:] = [each for each in entrants if each not in failed]
                return None
            if race is not None:
                # Ties among accuracies are usual, and the race counts no evidence from them.
                with warnings.catch_warnings(action="ignore", category=AssumptionWarning):
                    race.tell(arms, split, found)
        return entrants if race is None else list(map(int, race.candidates_))

    def _raced_measure(self) -> str:
        if callable(self.refit) or not self._fits.measures:
            return ""
        for name in self.refit, "score":
            if f"test_{name}" in self._fits.measures:
                return f"test_{name}"
        raise ValueError(
            "With several scores, refit must name the one by which to compare the candidates."
        )

    def _format_results(self, params: Any, n_splits: int, out: Any, *_: Any) -> dict[str, Any]:
        """Take note of the latest fits. `_run_search` fills in the results at the end."""
        self._fits.add(self._latest, self.cv.current, out[-len(self._latest) :])
        return {}
