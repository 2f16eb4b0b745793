"""Logs of votes in `analyze`."""

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import logsumexp

import toptwo
from toptwo import PreferenceRace

from helpers import private
from votes import log_of

pytestmark = pytest.mark.filterwarnings("ignore::toptwo.AssumptionWarning")

CLEAR = pd.DataFrame(log_of([0, 1.5, 0.2], 400))
CLEAR.loc[::9, "winner"] = "tie"
SHARES = CLEAR["winner"].map({"left": 1, "right": 0, "tie": 0.5})


def doubts(found):
    return {each["kind"]: each["withholds"] for each in found.warnings}


def test_every_way_to_name_the_winner_gives_the_estimators_verdict():
    race = PreferenceRace().fit(CLEAR["left"], CLEAR["right"], SHARES, arms=[*"abc"])
    names = np.select([SHARES == 1, SHARES == 0], [CLEAR["left"], CLEAR["right"]], "Draw")
    for winner in CLEAR["winner"], CLEAR["winner"].str.upper(), SHARES, names:
        found = toptwo.analyze(CLEAR.assign(winner=winner), arms=[*"abc"])
        assert (found.answer, found.stopped, found.n_samples) == (["b"], True, 400)
        assert (found.statistic, found.estimates) == (race.statistic_, race.estimates_.tolist())
    assert (found.ranks, found.confidence_intervals) == (None, [[None, None]] * 3)
    own = SHARES.where(CLEAR["left"] == "a", 1 - SHARES)[
        CLEAR["left"].add(CLEAR["right"]).isin(["ab", "ba"])
    ]
    assert found.records[:2] == [[sum(own == 1), sum(own == 0), sum(own == 0.5)], None]


def test_frames_engines_and_files_agree(cli):
    expected = toptwo.analyze(CLEAR).to_dict()
    for data in pl.from_pandas(CLEAR).lazy(), duckdb.from_df(CLEAR), CLEAR.to_dict("list"):
        assert toptwo.analyze(data).to_dict() == expected
    text = CLEAR.rename(columns={"left": "x", "right": "y"}).assign(winner=SHARES)
    text = "A title\n" + text.to_csv(index=False, sep=";", decimal=",")
    found = cli("analyze log.csv --versus X Y --json", text)[1]
    assert found | {"reading": ""} == expected | {"reading": ""}


def test_numbers_as_labels_keep_their_type_and_are_not_mistaken_for_shares():
    votes = {"left": [1, 2, 0] * 30, "right": [2, 0, 1] * 30, "winner": [2, 2, 1] * 30}
    assert toptwo.analyze(votes).answer == [2]
    assert toptwo.analyze(votes | {"winner": [0, 1, 0] * 30}, success=1).answer == [2]
    with pytest.raises(ValueError, match="could be an arm or a share"):
        toptwo.analyze({"left": [0, 1], "right": [1, 0], "winner": [1, 1]})


WON = CLEAR[SHARES != 0.5]
FIRST_WON = WON["winner"] == "left"
ONE_HOT = CLEAR.drop(columns="winner").assign(
    winner_left=1 * (SHARES == 1), winner_right=1 * (SHARES == 0), winner_tie=1 * (SHARES == 0.5)
)


def verdict(*data, **keywords):
    found = toptwo.analyze(*data, **keywords)
    return found.answer, found.n_samples, found.statistic, found.records


@pytest.mark.parametrize(
    ("first", "second"),
    [(1, 0), (0, 1), (True, False), ("no", "yes"), (1, 2), ("A-side", "B-side")],
)
def test_a_code_for_each_side_needs_the_code_of_the_first(first, second):
    coded = WON.assign(winner=np.where(FIRST_WON, first, second))
    with pytest.raises(ValueError, match="success"):
        toptwo.analyze(coded)
    assert verdict(coded, success=first) == verdict(WON)
    tied = CLEAR.assign(winner=SHARES.map({1: str(first), 0: str(second), 0.5: "tie"}))
    with pytest.raises(ValueError, match="success"):
        toptwo.analyze(tied)
    assert verdict(tied, success=first) == verdict(CLEAR)


def test_the_report_says_what_shares_mean():
    assert "1 is a win for 'left', 0 a loss" in str(toptwo.analyze(CLEAR.assign(winner=SHARES)))
    assert verdict(CLEAR.assign(winner=1 - SHARES), success=0) == verdict(CLEAR)


def test_a_third_code_is_not_taken_for_a_loss():
    with pytest.raises(ValueError, match="one other value"):
        toptwo.analyze(CLEAR.assign(winner=SHARES.map({1: 1, 0: 2, 0.5: 0})), success=1)


@pytest.mark.parametrize("code", [-1, "error"])
def test_a_failed_vote_is_a_blank_one(code):
    has_failed = np.arange(len(CLEAR)) % 7 == 0
    failed = CLEAR.assign(winner=SHARES.astype(object).mask(has_failed, code))
    with pytest.raises(ValueError, match=f"failed='{code}'"):
        toptwo.analyze(failed)
    blank = CLEAR.assign(winner=SHARES.mask(has_failed))
    for more in {}, {"missing": 0.5}:
        assert verdict(failed, failed=code, **more) == verdict(blank, **more)


def test_a_column_for_each_outcome_is_one_vote():
    for data in ONE_HOT, pl.from_pandas(ONE_HOT).lazy(), ONE_HOT.replace({0: None}):
        assert verdict(data) == verdict(CLEAR)
    assert verdict(ONE_HOT[SHARES != 0.5].drop(columns="winner_tie")) == verdict(WON)


@pytest.mark.parametrize(
    ("data", "keywords", "message"),
    [
        (ONE_HOT, {"winner": "winner_left"}, "winner_tie"),
        (ONE_HOT, {"winner": "winner_left", "success": 1}, "winner_tie"),
        (ONE_HOT, {"success": 1}, "leave out `success`"),
        (ONE_HOT.drop(columns="winner_tie"), {}, "row 0: one of the columns"),
        (ONE_HOT.assign(winner_right=1), {}, "row 0: one of the columns"),
    ],
)
def test_outcomes_that_are_not_all_read_are_refused(data, keywords, message):
    with pytest.raises(ValueError, match=message):
        toptwo.analyze(data, **keywords)


def test_an_arm_may_be_named_like_a_tie():
    found = toptwo.analyze(
        {"left": ["tie-7b"] * 30, "right": ["x"] * 30, "winner": ["tie-7b"] * 30}, trust="position"
    )
    assert (found.answer, found.stopped) == (["tie-7b"], True)


def test_a_larger_share_of_wins_against_weaker_opponents_is_not_the_best():
    rows = [("A", "B", "A", 260), ("A", "B", "B", 140), ("A", "C", "A", 40), ("B", "C", "B", 900)]
    frame = pd.DataFrame(rows, columns=["model_a", "model_b", "winner", "n"])
    found = toptwo.analyze(frame, repeats="n", trust="position")
    assert (found.answer, found.stopped, found.means[0] < found.means[1]) == (["A"], True, True)
    with pytest.warns(toptwo.AssumptionWarning, match="in one order only"):
        assert not toptwo.analyze(frame, repeats="n").stopped


def test_a_units_votes_are_averaged_and_its_pairs_are_not_multiplied():
    frame = CLEAR.assign(voter=np.arange(400) // 4, own=SHARES)
    found, evidence = toptwo.analyze(frame, unit="voter", delta=1e-30), []
    flipped = frame.assign(left=frame["right"], right=frame["left"], own=1 - SHARES)
    means = pd.concat([frame, flipped]).groupby(["left", "right", "voter"])["own"].mean()
    for arm in "ac":
        gains = [1 - 2 * means[arm, other].to_numpy() for other in "abc" if other != arm]
        logs = [np.log1p(np.outer(private("VOTE_BETS").sizes, each)).sum(axis=1) for each in gains]
        evidence.append(logsumexp(logs, b=private("VOTE_BETS").weights) - np.log(2))
    assert found.n_samples == len(means) / 2
    assert min(evidence) - 0.05 < found.statistic <= min(evidence)


def repeated(strengths, seed):
    frame = pd.DataFrame(log_of(strengths, 150, seed)).rename_axis("id").reset_index()
    return frame.loc[frame.index.repeat(20)].reset_index(drop=True)


def one_sided(strengths, seed):
    return log_of(strengths, 1500, seed, 0.4, [(0, 1)] * 30 + [(1, 0)])


def with_lost_votes(strengths, seed):
    frame = pd.DataFrame(log_of([*strengths, -2], 2000, seed))
    loser = frame["left"].where(frame["winner"] == "right", frame["right"])
    return frame.assign(winner=frame["winner"].mask((loser == "a") & (frame.index % 2 == 0)))


@pytest.mark.thorough(quick=1)
@pytest.mark.parametrize(
    ("make", "kind"),
    [(repeated, "repeated_units"), (one_sided, "position"), (with_lost_votes, "gaps")],
)
def test_a_breach_withholds_a_false_certificate_and_keeps_a_clear_one(make, kind):
    def n_certified(strengths, **more):
        return sum(toptwo.analyze(make(strengths, seed), **more).stopped for seed in range(12))

    assert n_certified([0, 0], trust=[kind, "position"]) >= 3
    assert n_certified([0, 0]) == 0
    assert n_certified([1.6, 0]) == 12
    assert doubts(toptwo.analyze(make([1.6, 0], 0)))[kind] is False


def test_one_question_that_favours_an_arm_against_all_the_others_is_seen():
    parts = [log_of(np.random.default_rng(n).normal(0, 2, 5), 60, n) for n in range(15)]
    frame = pd.concat([pd.DataFrame(each).assign(prompt=n) for n, each in enumerate(parts)])
    assert "repeated_units" in doubts(toptwo.analyze(frame))


def test_sound_votes_raise_no_doubt():
    for seed in range(30):
        rng = np.random.default_rng(seed)
        log = log_of(rng.normal(size=6), 900, seed, first_gain=0.5)  # in a random order
        others = {"user": rng.integers(60, size=900), "prompt": rng.integers(200, size=900)}
        assert not toptwo.analyze(log | others).warnings


def test_a_file_given_twice_counts_once(cli, tmp_path):
    text = pd.DataFrame(log_of([0, 0.45], 200)).to_csv(index=False)
    (tmp_path / "copy.csv").write_text(text)
    assert doubts(toptwo.analyze([tmp_path / "copy.csv"])) == {}
    assert "repeats 200 rows" in cli("analyze log.csv copy.csv", text)[1]


def test_groups_and_the_next_votes(cli, tmp_path):
    both = pd.concat([CLEAR.assign(task="x"), CLEAR[:12].assign(task="y")])
    found = toptwo.analyze(both, by="task", report=tmp_path / "report.html")
    assert [(each.stopped, each.delta) for each in found.groups] == [(True, 0.005), (False, 0.005)]
    assert "won and lost" in str(found)
    early = toptwo.analyze(CLEAR[:12], next=11, plot=tmp_path / "plot.png")
    pairs = pd.DataFrame(early.next_pairs)
    assert pairs["votes"].sum() == sum(early.next.values()) == 11
    assert pairs["votes"][pairs["first"] == early.best_arm].sum() in (5, 6)
    assert "next 6 votes" in cli("analyze --versus x y --arms a b c --next 6")[1]


def test_the_report_says_what_is_proved_and_what_is_a_guess():
    text = str(toptwo.analyze(CLEAR))
    assert text.startswith("Certified: b is the best, unless the wins go round in a circle")
    assert "Ratings and their intervals have no guarantee." in text
    text = str(toptwo.analyze(CLEAR, control="b", within=0.1, epsilon=0.05))
    assert "are at least 0.05 worse than b" in text


@pytest.mark.parametrize(
    ("rows", "flags", "message"),
    [
        ("a,b,c", "", "line 3: the winner 'c' is not one of the two arms, 'a' and 'b'"),
        ("a,b,1.5", "", "line 3: the winner '1.5'"),
        ("a,,a", "", "line 3: the result has no arm"),
        ("c,A,c", "", "differ only in letter case"),
        ("a,c,a", "--arms a b", "line 3 has the arm 'c'"),
        ("a,b,a", "--bounds 0 1", "--bounds is not for votes"),
        ("a,b,a", "--minimize", "--minimize is not for votes"),
        ("a,b,a", "--top 2", "Votes have no proof for this goal"),
        ("a,b,a", "--versus left up", "no column called 'up'"),
        ("a,b,a", "--winner left", "needs --versus|column of its own"),
    ],
)
def test_refusals(cli, rows, flags, message):
    status, _, error = cli(f"analyze log.csv {flags}", f"left,right,winner\na,b,a\n{rows}\n")
    assert status == 2
    assert any(each in error for each in message.split("|")), error
