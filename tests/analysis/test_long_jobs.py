"""What makes a long job bearable: figures that wait until they are asked for, and progress."""

import io
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from toptwo import SequentialTest, TopTwoIdentifier, analyze, simulate
from toptwo.envs import BernoulliArms

from helpers import patch_private, private

_rng = np.random.default_rng(0)
USERS = {
    "arm": _rng.choice(["old", "new", "other"], 3000),
    "reward": 1 * (_rng.random(3000) < 0.3),
    "country": _rng.choice(["de", "fr"], 3000),
}


class Terminal(io.StringIO):
    def __init__(self):
        super().__init__()
        self.has_changed = threading.Condition()

    def isatty(self):
        return True

    def write(self, text):
        with self.has_changed:
            self.has_changed.notify_all()
            return super().write(text)

    def wait_for(self, words):
        with self.has_changed:
            assert self.has_changed.wait_for(lambda: words in self.getvalue(), 60), self.getvalue()


def with_stderr(monkeypatch, stream):
    monkeypatch.setattr(sys, "stderr", stream)
    patch_private(monkeypatch, QUIET_SECONDS=0, REDRAW_SECONDS=0.001)
    return stream


def test_a_forecast_is_made_only_when_it_is_asked_for(monkeypatch):
    calls, forecast = [], private("forecast")
    patch_private(monkeypatch, forecast=lambda each: calls.append(each) or forecast(each))
    found = analyze(USERS, control="old", by="country")
    assert "Undecided" in str(found)
    assert not calls
    assert found.groups[1].forecast["median"] > 0
    assert len(calls) == 1


def test_the_figures_do_not_depend_on_who_asks_first():
    expected = analyze(USERS, control="old")
    expected = str(expected), expected.to_dict()
    asks = [str, lambda x: x.to_dict(), lambda x: x.to_frame(), lambda x: x.report()._repr_html_()]
    for first in range(len(asks)):
        found = analyze(USERS, control="old")
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda ask, found=found: ask(found), asks[first:] + asks[:first]))
        assert (str(found), found.to_dict()) == expected
    copy = pickle.loads(pickle.dumps(analyze(USERS, control="old")))
    assert (str(copy), copy.to_dict()) == expected


def test_an_estimators_report_stays_as_it_was(tmp_path):
    test = SequentialTest().fit(USERS["arm"], USERS["reward"])
    early, late = test.report(), test.report()
    early.save(tmp_path / "early.csv")
    test.tell(["new"] * 100, [1] * 100)
    late.save(tmp_path / "late.csv")
    assert (tmp_path / "late.csv").read_text() == (tmp_path / "early.csv").read_text()


def test_a_terminal_is_told_what_an_analysis_is_doing(monkeypatch):
    terminal, judge, n_judged = with_stderr(monkeypatch, Terminal()), private("judge"), []

    def slow_judge(*arguments, **options):
        n_judged.append(1)
        terminal.wait_for(f"Analyzing, group {len(n_judged)} of 2, weighing the evidence [00:")
        return judge(*arguments, **options)

    patch_private(monkeypatch, judge=slow_judge)
    analyze(USERS, control="old", by="country")
    assert len(n_judged) == 2
    assert not terminal.getvalue().rstrip("\r").rpartition("\r")[2].strip()  # the line is wiped


def test_so_is_it_of_a_study(monkeypatch):
    terminal, n_made = with_stderr(monkeypatch, Terminal()), []

    def slow_env(rng):
        n_made.append(1)
        if len(n_made) == 4:
            terminal.wait_for("Simulating, 2 of 3 runs")
        return BernoulliArms([0.9, 0.1])

    simulate(TopTwoIdentifier(), slow_env, 3)
    assert len(n_made) == 4


@pytest.mark.parametrize(("stream", "progress"), [(io.StringIO, None), (Terminal, False)])
def test_a_log_gets_no_progress_and_nor_does_one_who_declines_it(stream, progress, monkeypatch):
    stream = with_stderr(monkeypatch, stream())
    simulate(TopTwoIdentifier(), BernoulliArms([0.6, 0.5]), 100, progress=progress)
    assert stream.getvalue() == ""


def test_ctrl_c_ends_the_line(monkeypatch):
    terminal = with_stderr(monkeypatch, Terminal())

    def interrupt(*_, **__):
        terminal.wait_for("Analyzing")
        raise KeyboardInterrupt

    patch_private(monkeypatch, judge=interrupt)
    with pytest.raises(KeyboardInterrupt):
        analyze(USERS)
    assert not [each for each in threading.enumerate() if "_paint" in each.name]
