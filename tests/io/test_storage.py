import json
import os
import shutil
import zipfile
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest

import toptwo
from toptwo import FixedAllocationIdentifier, SequentialTest, TopTwoIdentifier
from toptwo.envs import ScoreFunction
from toptwo.families import Bounded, Gaussian

import reference
import saved_files
from helpers import ENVS, make, never, observable, run_to_cap

DATA = Path(__file__).parents[1] / "data"


@pytest.fixture
def path(tmp_path):
    """Return a saved experiment."""
    run_to_cap(make("EB-TCI"), ENVS["bounded"], 12).save(tmp_path / "trial.toptwo")
    return tmp_path / "trial.toptwo"


def rewrite(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    header = json.loads(members["experiment.json"])
    change(header)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (members | {"experiment.json": json.dumps(header)}).items():
            archive.writestr(name, content)


def test_format_1_under_way():
    found = toptwo.load(DATA / "format1_bounded.toptwo")
    assert (
        found.get_params()
        == TopTwoIdentifier(
            beta=0.5,
            delta=0.05,
            epsilon=0.5,
            family=Bounded(0, 10),
            max_samples=10**10,
            random_state=1,
        ).get_params()
    )
    assert (found.arms_, found.counts_.tolist()) == (["early", "laté", 3], [4, 3, 10**9])
    assert (found.means_.tolist(), found.pending_.sum()) == ([4.5, 6, 5], 5)
    x, y = [0.6] * 3, [0, 0.6, 0.6, 0.6]
    apart = reference.minimum(  # the rule of that format had no matched bets
        lambda u: (
            reference.log_mixture(Bounded(), x, u, 1)
            + reference.log_mixture(Bounded(), y, u + 0.05, -1)
        ),
        1e-9,
        0.95 - 1e-9,
    )
    assert found.statistic_ <= apart + 1e-9
    assert found.statistic_ == pytest.approx(-4.400651912093873)  # as the first release gave it
    assert found.ask(50) == toptwo.load(DATA / "format1_bounded.toptwo").ask(50)


def test_format_1_keeps_the_rule_that_it_began_with(tmp_path):
    toptwo.load(DATA / "format1_bounded.toptwo").save(tmp_path / "again")
    found = toptwo.load(tmp_path / "again")
    found.partial_fit(["early"], [0], repeats=[200])
    assert "early" not in found.candidates_
    found.partial_fit(["early"], [10], repeats=[220])
    assert "early" in found.candidates_


def test_format_1_stopped():
    found = toptwo.load(DATA / "format1_gaussian.toptwo")
    assert (type(found), found.family) == (toptwo.DKMIdentifier, Gaussian({0: 1, 1: 2}))
    assert (found.stopped_, found.best_arm_, found.candidates_) == (True, 1, [1])
    assert (found.counts_.tolist(), found.means_.tolist()) == ([100, 50], [-3, 0])
    assert found.statistic_ == pytest.approx(9 / (2 * (1 / 50 + 4 / 50)))


@pytest.mark.parametrize("family", ENVS)
def test_a_stream_continues_as_if_uninterrupted(family, tmp_path):
    run_to_cap(make("EB-TCI"), ENVS[family], 40).save(tmp_path / "run")
    resumed = run_to_cap(toptwo.load(tmp_path / "run"), ENVS[family], 10**6, resume=True)
    assert observable(resumed) == observable(make("EB-TCI").fit_stream(ENVS[family]))


def test_the_verdict_survives_late_results(tmp_path):
    test = SequentialTest().fit([0, 1], [1, 0], repeats=[30, 30])
    test.partial_fit([0, 1], [0, 1], repeats=[90, 90]).save(tmp_path / "test")
    assert observable(toptwo.load(tmp_path / "test")) == observable(test)


@pytest.mark.parametrize(
    "seed",
    [
        np.int64(3),
        2**100,
        np.random.SeedSequence(3, spawn_key=(1, 2)),
        np.random.default_rng(3),
        np.random.Generator(np.random.MT19937(3)),
        np.random.Generator(np.random.Philox(3)),
    ],
    ids=lambda seed: type(seed).__name__,
)
def test_parameters_of_an_unstarted_identifier(seed, tmp_path):
    original = FixedAllocationIdentifier(np.array([1.0, 2, 3]), random_state=seed)
    original.save(tmp_path / "plan")
    loaded = toptwo.load(tmp_path / "plan")
    assert not hasattr(loaded, "arms_")
    env = ENVS["poisson"]
    assert observable(loaded.fit_stream(env)) == observable(original.fit_stream(env))


def test_the_rule_in_force_is_what_is_saved(path):
    identifier = toptwo.load(path)
    identifier.set_params(delta=0.5, max_samples=99).save(path)
    assert (toptwo.load(path).delta, toptwo.load(path).max_samples) == (0.01, 99)
    rewrite(path, lambda header: header["state"].update(bets={"sizes": [0], "weights": [1]}))
    assert toptwo.load(path).statistic_ <= np.log(0.12 + 0.88 * 2)  # the zero bet wins nothing
    assert identifier.statistic_ != pytest.approx(toptwo.load(path).statistic_)


def test_a_refused_or_failed_save_leaves_the_old_file(path, monkeypatch):
    before = path.read_bytes()
    with pytest.raises(ValueError, match="stopping is a callable"):
        TopTwoIdentifier(stopping=never).start(2).save(path)
    with pytest.raises(ValueError, match="max_samples must be"):
        toptwo.load(path).set_params(max_samples=0).save(path)

    def crash(descriptor):
        raise KeyboardInterrupt

    monkeypatch.setattr(os, "fsync", crash)
    with pytest.raises(KeyboardInterrupt):
        TopTwoIdentifier().start(2).save(path)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])
    with pytest.raises(FileNotFoundError, match="elsewhere.toptwo"):
        TopTwoIdentifier().save(path.parent / "missing" / "elsewhere.toptwo")


def test_damage_is_never_misread(path):
    whole, expected = path.read_bytes(), observable(toptwo.load(path))
    for length in range(0, len(whole), 97):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match="damaged or truncated"):
            toptwo.load(path)
    outcomes = []
    for place in [*range(0, len(whole), 13), *range(len(whole) - 250, len(whole))]:
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        try:
            outcomes.append(observable(toptwo.load(path)) == expected)  # a date, say
        except ValueError as error:
            outcomes.append("damaged" in str(error))
    assert all(outcomes)


VERDICT = {
    "best": 1,
    "statistic": 9,
    "threshold": 5,
    "p_value": 0.001,
    "candidates": [1],
    "answer": [1],
    "accepted": [1],
    "intervals": [[0, 1]] * 3,
}


def test_a_consistent_verdict_is_taken(path):
    rewrite(path, lambda header: header["state"].update(verdict=VERDICT))
    assert (toptwo.load(path).best_arm_, toptwo.load(path).statistic_) == ("b", 9)


@pytest.mark.parametrize("name", ["missing/", "missing/.", "trial.toptwo/"])
def test_a_folders_name_is_not_taken_for_a_files(path, name):
    before = path.read_bytes()
    with pytest.raises(IsADirectoryError):
        TopTwoIdentifier().save(f"{path.parent}/{name}")
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])


@pytest.mark.parametrize(
    "change",
    [
        {"arms": ["a", "a", "b"]},
        {"counts": [1, 1, 1]},
        {"pending": [0, -1, 0]},
        {"n_distinct": [10**12, 0, 0]},
        {"precedence": [0, 0, 1]},
        {"rule_memory": [1]},
        {"bets": {"sizes": [0, 0.5], "weights": [1, 1]}},
        {"verdict": VERDICT | {"best": 7}},
        {"verdict": VERDICT | {"candidates": [7]}},
        {"verdict": VERDICT | {"intervals": [[0, 1]]}},
    ],
    ids=str,
)
def test_an_inconsistent_file_is_refused(path, change):
    rewrite(path, lambda header: header["state"].update(change))
    with pytest.raises(ValueError, match="damaged"):
        toptwo.load(path)


def test_a_newer_file_says_so(path):
    rewrite(path, lambda header: header.update(format=99))
    with pytest.raises(ValueError, match="format 99, from a newer version.*upgrade"):
        toptwo.load(path)


@pytest.mark.parametrize("n_refusals", [2, 99])
def test_a_file_that_is_held_open_is_tried_again(path, monkeypatch, n_refusals):
    replace, pauses, before = os.replace, [], path.read_bytes()

    def as_on_windows(source, target):
        if len(pauses) < n_refusals:
            raise PermissionError(13, "Access is denied", str(source))
        replace(source, target)

    monkeypatch.setattr(os, "replace", as_on_windows)
    monkeypatch.setattr("time.sleep", pauses.append)
    with pytest.raises(PermissionError, match=path.name) if n_refusals > 2 else nullcontext():
        toptwo.SequentialTest().save(path)
    assert (path.read_bytes() == before, os.listdir(path.parent)) == (n_refusals > 2, [path.name])


@pytest.mark.parametrize("folder", ["format2", "format3", "format4"])
def test_a_file_of_each_kind_goes_on(folder, tmp_path):
    saved_files.check(
        shutil.copytree(Path(__file__).parents[1] / "data" / folder, tmp_path / "all")
    )


def test_a_checkpoint_of_format_2_goes_on(tmp_path):
    path = shutil.copy(Path(__file__).parents[1] / "data/format2/checkpoint.toptwo", tmp_path)
    paid, before = [], toptwo.load(path).n_samples_
    env = ScoreFunction(lambda *cell: paid.append(cell) or saved_files.score(*cell), 4, 3000)
    race = toptwo.PairedRace(random_state=0).fit_stream(env, checkpoint=path)
    assert (race.answer_, len(paid)) == ([3], toptwo.load(path).n_samples_ - before)
