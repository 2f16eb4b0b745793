"""One report in every format, from Python and from the command line."""

import csv
import html
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from markdown_it import MarkdownIt

import toptwo
from toptwo import PairedRace, SequentialTest
from toptwo.envs import ScoreFunction
from toptwo.goals import BeatControl

from calls import grade
from helpers import run_to_cap

LABELS = ["<script>x</script>", "=SUM(A1)", "a|b", "$x$", "*b* `c` [d](e)", "{{ 1 }}", "@you #1"]


@pytest.fixture
def saved(tmp_path):
    test = SequentialTest(goal=BeatControl(LABELS[0]))
    test.fit_summary(LABELS, np.linspace(0.2, 0.8, len(LABELS)), counts=[500] * len(LABELS))

    def saved(suffix):
        test.report().save(path := tmp_path / f"report.{suffix}")
        return path.read_text(encoding="utf-8")

    return saved


def first_cells(page):
    return [html.unescape(each) for each in re.findall(r"<tr>\s*<t[hd][^>]*>([^<]*)</t", page)][1:]


def test_labels_stay_text_in_html(saved):
    assert first_cells(page := saved("html")) == LABELS[::-1]
    assert not re.search(r"<script|(src|href)=|url\(", page)


def test_labels_stay_text_in_markdown(saved):
    page = MarkdownIt("commonmark").enable("table").render(text := saved("md"))
    assert first_cells(page.replace("\u200b", "")) == LABELS[::-1]
    assert not re.search(r"<(script|a|em)\b|<code>[^-.:+o&]", page)
    assert not re.search(r"(?<!\\)\$", text)  # GitHub's mathematics


def test_markdown_mentions_nobody_and_links_no_issue(tmp_path):
    """GitHub looks for these in the rendered page, where no backslash is left."""
    labels = ["@octocat", "#12", "GH-7", ":smile:"]
    SequentialTest().fit(labels, [0, 1, 0, 1]).report().save(tmp_path / "r.md")
    page = MarkdownIt("commonmark").enable("table").render((tmp_path / "r.md").read_text("utf-8"))
    assert not any(label in page for label in labels)
    assert all(label in page.replace("\u200b", "") for label in labels)


def test_labels_stay_text_in_csv(saved):
    labels = [row["arm"] for row in csv.DictReader(saved("csv").splitlines())]
    assert labels == ["'" * (each[0] in "=@") + each for each in LABELS[::-1]]


def test_a_label_cannot_move_the_cursor():
    text = str(SequentialTest().fit(["\x1b[2Ja", "b\rc"], [0, 1]).report())
    assert not re.search("[\x1b\r]", text)


def test_a_notebook_shows_a_fitted_estimator():
    assert SequentialTest()._repr_html_() is None
    assert "<table " in SequentialTest().fit([0, 1], [0, 1])._repr_html_()


def test_a_report_on_very_many_arms_is_small(tmp_path):
    means = np.random.default_rng(0).uniform(0.3, 0.6, 3000)
    test = SequentialTest().fit_summary(range(3000), means, counts=[200] * 3000)
    for suffix in "html", "csv":
        test.report().save(tmp_path / f"t.{suffix}")
    assert (tmp_path / "t.html").stat().st_size < 100_000
    assert len((tmp_path / "t.csv").read_text().splitlines()) == 3001


@pytest.mark.parametrize(("name", "message"), [("r.pdf", ".html"), ("no/r.md", "no folder")])
def test_a_report_that_cannot_be_saved_is_refused_at_once(cli, name, message):
    status, out, err = cli(f"analyze log.csv --bounds 0 5 --report {name}")
    assert (status, out) == (2, "")
    assert message in err


def test_a_report_never_replaces_the_results(cli):
    assert "would replace" in cli("analyze log.csv --bounds 0 5 --report ./log.csv")[2]


def test_analyze_reports_on_a_checkpoint_in_use_and_on_a_saved_file(cli):
    seen = []

    def function(arm, item):
        if len(seen) == 20:
            before = Path("race.toptwo").read_bytes()
            assert cli("analyze race.toptwo --next 5 --json")[1]["n_samples"] == 20
            assert Path("race.toptwo").read_bytes() == before
        seen.append(item)
        return grade(arm, item)

    env = ScoreFunction(function, ["a", "b", "c"], 500)
    race = run_to_cap(PairedRace(random_state=0), env, 60, checkpoint="race.toptwo")
    race.save("saved.toptwo")
    expected = str(toptwo.load("saved.toptwo").report()).split("If a difference")[0]
    for name in "race.toptwo", "saved.toptwo":
        assert cli(f"analyze {name}")[1].split("If a difference")[0] == expected
    assert "leave out --delta" in cli("analyze saved.toptwo --delta 0.2")[2]


def test_importing_loads_nothing_heavy():
    code = "import sys, toptwo; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-P", "-c", code], text=True).split()
    assert not {"pandas", "matplotlib", "jinja2", "scipy", "pyarrow", "asyncio"} & set(loaded)
