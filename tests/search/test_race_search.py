from unittest import SkipTest

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.datasets import load_iris
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    LeaveOneOut,
    ShuffleSplit,
    cross_validate,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator, estimator_checks_generator

from toptwo.model_selection import RaceSearchCV

X, Y = load_iris(return_X_y=True, as_frame=True)
CV = ShuffleSplit(20, test_size=0.3, random_state=0)
MODEL, GRID = make_pipeline(StandardScaler(), SVC()), {"svc__gamma": [1e-4, 0.1, 0.1, 1, 300]}


@pytest.mark.thorough(quick=1)
@pytest.mark.parametrize("n_jobs", [None, 2])
def test_it_agrees_with_a_grid_search_on_fewer_fits(n_jobs):
    grid = GridSearchCV(MODEL, GRID, cv=CV).fit(X, Y)
    race = RaceSearchCV(MODEL, GRID, cv=CV, n_jobs=n_jobs, random_state=0).fit(X, Y)
    assert (race.best_index_, race.candidates_, race.stopped_) == (grid.best_index_, [1, 2], True)
    assert (race.best_score_, race.n_splits_) == (pytest.approx(grid.best_score_), 20)
    assert (race.cv, list(race.feature_names_in_)) == (CV, list(X))
    assert np.array_equal(race.predict(X), grid.predict(X))
    ours, theirs = pd.DataFrame(race.cv_results_), pd.DataFrame(grid.cv_results_)
    assert set(ours) == {*theirs, "n_splits"}
    scores = ours.filter(regex=r"split\d")
    assert scores.fillna(theirs).equals(theirs[list(scores)])
    assert race.n_fits_ == scores.count().sum() == ours.n_splits.sum() < 90


class Scripted(BaseEstimator):
    """Scores its quality, and fails from its nth fit on."""

    n_fits = 0

    def __init__(self, quality=0, breaks_at=np.inf):
        self.quality, self.breaks_at = quality, breaks_at

    def fit(self, X, y):
        Scripted.n_fits += 1
        if Scripted.n_fits >= self.breaks_at:
            raise ValueError("It broke.")
        return self

    def score(self, X, y):
        return self.quality[X.index[0] % 2]


def test_those_beaten_by_a_candidate_that_then_fails_come_back(monkeypatch):
    monkeypatch.setattr(Scripted, "n_fits", 0)
    grid = [{"quality": [(5, 5)], "breaks_at": [45]}, {"quality": [(-90, 91), (2, 2)]}]
    cv = [([0], [split]) for split in range(30)]
    with pytest.warns(Warning, match="fits failed|non-finite"):
        race = RaceSearchCV(Scripted(), grid, cv=cv, random_state=0).fit(X, Y)
    assert (race.best_index_, race.cv_results_["rank_test_score"].tolist()) == (2, [3, 2, 1])
    with pytest.raises(ValueError, match="It broke"):
        race.set_params(error_score="raise").fit(X, Y)


@pytest.mark.thorough(quick=1)
@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("cv", [None, GroupKFold(5)])
def test_groups_stay_together(cv, routing):
    def whole_groups(estimator, X, y):
        return float(len(X) == 5 * len(set(X.index // 5)))

    search = RaceSearchCV(Ridge(), {"alpha": [1, 2]}, cv=cv, scoring=whole_groups, epsilon=0.1)
    with config_context(enable_metadata_routing=routing):
        assert search.fit(X, Y, groups=X.index // 5).best_score_ == 1


def test_several_scores_and_one_candidate():
    search = RaceSearchCV(SVC(), {"C": [1]}, scoring=["accuracy", "f1_macro"], refit="f1_macro")
    assert search.fit(X, Y).best_score_ == search.cv_results_["mean_test_f1_macro"][0]
    assert (search.n_fits_, search.candidates_) == (50, [0])
    with pytest.raises(ValueError, match="refit must name"):
        search.set_params(refit=False).fit(X, Y)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("model", "grid"), [(Ridge(), {"alpha": [0.1, 1]}), (LogisticRegression(), {"C": [0.1, 1]})]
)
def test_the_estimator_checks_that_a_grid_search_passes(model, grid):
    options = {"cv": 2, "error_score": "raise"}
    results = check_estimator(RaceSearchCV(model, grid, **options), on_fail=None)
    unexcused = {each["check_name"] for each in results if each["status"] == "failed"}
    # The checks take long, so the grid search runs only those that the race has failed.
    for search, check in estimator_checks_generator(GridSearchCV(model, grid, **options)):
        if (name := check.func.__name__) in unexcused:
            try:
                check(search)
            except SkipTest:
                pass
            except Exception:
                unexcused.remove(name)
    assert unexcused == set()


@pytest.mark.thorough(quick=1)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.FitFailedWarning")
@pytest.mark.parametrize("seed", range(3))
def test_a_split_on_which_every_candidate_fails_scores_the_error_score(seed):
    splits = [(np.arange(10), np.arange(100, 150)), *list(CV.split(X))[:2]]  # one class to learn
    grid, race = (
        cls(MODEL, {"svc__gamma": [1e-4, 0.1]}, cv=splits, error_score=0, **own).fit(X, Y)
        for cls, own in [(GridSearchCV, {}), (RaceSearchCV, {"random_state": seed})]
    )
    assert race.cv_results_["split0_test_score"].tolist() == [0, 0]
    assert race.best_score_ == pytest.approx(grid.best_score_)


@pytest.mark.thorough(quick=0)
def test_groups_reach_the_inner_search_of_a_nested_one():
    groups = np.arange(len(X)) % 15

    def keeps_groups_whole(model, X, y):
        return float(np.all(np.unique(groups[X.index], return_counts=True)[1] == 10))

    search = RaceSearchCV(MODEL, {"svc__C": [1]}, scoring=keeps_groups_whole, random_state=0)
    with config_context(enable_metadata_routing=True):
        found = cross_validate(
            search, X, Y, cv=GroupKFold(3), params={"groups": groups}, return_estimator=True
        )
    assert [each.best_score_ for each in found["estimator"]] == [1, 1, 1]


@pytest.mark.thorough(quick=0)
def test_a_callable_refit_sees_what_a_grid_search_shows_it():
    def worst(results):
        return int(np.argmin(results["mean_test_score"]))

    grid, race = (
        cls(MODEL, GRID, cv=CV, refit=worst).fit(X, Y) for cls in (GridSearchCV, RaceSearchCV)
    )
    assert race.best_params_ == grid.best_params_
    assert race.cv_results_["mean_test_score"] == pytest.approx(grid.cv_results_["mean_test_score"])


def test_an_empty_grid_is_refused():
    with pytest.raises(ValueError, match="no candidates"):
        RaceSearchCV(SVC(), []).fit(np.eye(20), [0, 1] * 10)


def test_a_class_with_one_member():
    race = RaceSearchCV(MODEL, {"svc__gamma": [1e-4, 0.1]}, random_state=0).fit(X, [3, *Y[1:]])
    assert race.best_params_ == {"svc__gamma": 0.1}


@pytest.mark.thorough(quick=0)
def test_equal_scores_on_single_rows_do_not_end_the_race():
    y = np.array([2] * 5 + [1] * 2 + [0] * 53)  # the two candidates differ on seven rows alone
    model, grid = DummyClassifier(strategy="constant"), {"constant": [1, 2]}
    for seed in range(8):
        race = RaceSearchCV(model, grid, cv=LeaveOneOut(), epsilon=0.02, random_state=seed)
        assert race.set_params(refit=False).fit(y[:, None], y).best_params_ == {"constant": 2}
