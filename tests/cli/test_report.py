"""Goals, margins, forecasts and plans, as the commands print them."""

import re

import pytest
from matplotlib.figure import Figure

from toptwo import SequentialTest
from toptwo.families import Quantile

PAGES = "arm,n,won\nnow,20000,600\nshort,20000,800\nphoto,9000,280\nbare,20000,400\n"
COMMAND = "analyze log.csv --successes won --trials n"


def test_beating_a_control(cli):
    text = cli(f"{COMMAND} --control now --next 100", PAGES)[1]
    assert text.startswith(
        "Undecided for some arms, but settled for others: short is better than now. bare is worse "
        "than now. photo is"
    )
    assert re.search(r"short .* \+33.3% +\d\.\d% to \d\d.* better", text)
    found = cli(f"{COMMAND} --control now --next 100 --json", PAGES)[1]
    assert (found["goal"], found["accepted"]) == ({"control": "now"}, ["short"])
    assert found["next"]["short"] == found["next"]["bare"] == 0
    assert found["differences"][0] == [0, 0]
    assert found["forecast"]["low"] < found["forecast"]["high"]


def test_run_takes_a_goal(cli):
    found = cli("run log.csv --bounds 0 5 --top 2 --seed 0 --json")[1]
    assert (found["answer"], found["stopped"]) == (["a", "b"], True)
    assert "b, a, c are worse than 4.5" in cli("run log.csv --bounds 0 5 --beat 4.5 --seed 0")[1]


@pytest.mark.parametrize(
    ("flags", "claim"),
    [
        ("", "bare is worse than now. Its rate of won is about 33.3% (1.000 points) lower."),
        ("--within 0.001", "bare is at least 0.001 worse than now."),
    ],
)
def test_a_lone_rival_that_has_lost_is_named(cli, flags, claim):
    log = "arm,n,won\nnow,20000,600\nbare,20000,400\n"
    assert claim in cli(f"{COMMAND} --control now {flags}", log)[1].splitlines()[0]


def test_a_report_in_python_offers_an_epsilon_as_python_takes_it():
    arms, times = ["a", "b"] * 40, [100 + n / 10 for n in range(80)]
    test = SequentialTest(family=Quantile(), epsilon="0.1%").fit(arms, times)
    (offer,) = re.findall(r"epsilon='(.*)' ends it now", str(test.report()))
    assert test.set_params(epsilon=offer).stopped_


def test_min_share(cli):
    log = "arm,n,won\na,900,300\nb,900,302\nc,900,255\nd,900,9\n"
    assert "add --min-share" in cli(f"{COMMAND} --next 50", log)[1]
    plan = cli(f"{COMMAND} --next 50 --min-share 0.14 --json", log)[1]["next"]
    assert (plan["c"], plan["d"], sum(plan.values())) == (7, 0, 50)
    assert "3 arms in play is more" in cli(f"{COMMAND} --next 50 --min-share 0.4", log)[2]


def test_a_confidence_level_typed_as_delta(cli):
    assert "give --delta 0.05" in cli(f"{COMMAND} --delta 0.95", PAGES)[2]


@pytest.mark.parametrize("direction", ["", "--minimize"])
def test_the_image_orders_arms_alike_and_legends_cover_nothing(cli, monkeypatch, direction):
    figures = []
    monkeypatch.setattr(Figure, "savefig", lambda self, *_, **__: figures.append(self))
    cli(f"run log.csv --bounds 0 5 --control a --seed 0 --plot p.png {direction}")
    figures[0].draw_without_rendering()
    axes = figures[0].axes
    orders = ["".join(each.get_text() for each in ax.get_yticklabels()) for ax in axes[:3]]
    assert orders == (["bac", "bc", "bac"] if not direction else ["cab", "cb", "cab"])
    assert [text.get_text() for text in axes[4].get_legend().get_texts()] == list(orders[0])
    for legend in filter(None, (ax.get_legend() for ax in axes)):
        assert not any(legend.get_window_extent().overlaps(ax.bbox) for ax in axes)
