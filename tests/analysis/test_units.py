"""How the rows of a unit, or of an arm and item, become one result."""

import numpy as np
import pandas as pd
import pytest

from toptwo import AssumptionWarning, analyze


def make_orders():
    """Return synthetic orders. The new arm's users order more often and spend more in all."""
    rng = np.random.default_rng(0)
    arms = np.arange(1200) % 2
    users = np.repeat(np.arange(1200), 1 + rng.poisson(0.3 + 2 * arms))
    columns = {
        "user": users,
        "arm": np.array(["old", "new"])[arms[users]],
        "day": rng.integers(1, 5, len(users)),
        "reward": rng.uniform(0, 60 - 20 * arms[users]).round(2),
    }
    return pd.DataFrame(columns)


ORDERS = make_orders()
CLIPPED = {"bounds": (0, 50), "clip": True}


def assert_same(found, expected):
    assert (found.arms, found.counts) == (expected.arms, expected.counts)
    assert [found.statistic, *found.means] == pytest.approx([expected.statistic, *expected.means])


@pytest.mark.filterwarnings("ignore::toptwo.AssumptionWarning")
@pytest.mark.parametrize("how", ["sum", "max", "min"])
@pytest.mark.parametrize("period", [None, "day"])
def test_the_bounds_apply_to_the_combined_result_in_its_first_period(how, period):
    users = ORDERS.groupby(["user", "arm"]).agg({"reward": how, "day": "min"}).reset_index("arm")
    options = CLIPPED | {"period": period, "trust": ["weighting", "period"]}
    assert_same(analyze(ORDERS, unit="user", combine=how, **options), analyze(users, **options))


def test_a_sum_outside_the_bounds_is_refused():
    with pytest.raises(ValueError, match="the sum of arm 'new' over the rows of this unit"):
        analyze(ORDERS, unit="user", combine="sum", bounds=(0, 100))


def test_a_mean_that_the_sums_turn_round_has_to_be_asked_for():
    with pytest.warns(AssumptionWarning, match="give combine='sum'"):
        assert not analyze(ORDERS, unit="user", bounds=(0, 400)).stopped
    for how, best in ("mean", "old"), ("sum", "new"):
        found = analyze(ORDERS, unit="user", bounds=(0, 400), combine=how)
        assert (found.stopped, found.answer) == (True, [best])
    assert "with no row is not counted" in " ".join(str(found).split())


def test_each_metric_combines_in_its_own_way():
    metrics = {"revenue": {"combine": "sum"}, "basket": {"combine": "mean"}}
    found = analyze(ORDERS, unit="user", bounds=(0, 400), control="old", metrics=metrics)
    assert [each.answer for each in found.groups] == [["new"], []]


def test_passing_any_try_and_passing_every_try_may_have_other_winners():
    rng = np.random.default_rng(1)
    items, arms, _ = np.indices((300, 2, 4)).reshape(3, -1)
    chances = np.where(arms, 0.5, items % 2)
    rows = {"item": items, "arm": np.array(["steady", "lucky"])[arms]}
    rows["passed"] = np.where(rng.random(len(arms)) < chances, "yes", "no")
    options = {"reward": "passed", "success": "yes", "paired_by": "item"}
    assert analyze(rows, combine="max", **options).answer == ["lucky"]
    assert analyze(rows, combine="min", **options).answer == ["steady"]
    with pytest.raises(ValueError, match="bounds"):
        analyze(rows, combine="sum", **options)
