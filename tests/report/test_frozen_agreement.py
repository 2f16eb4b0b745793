"""In half of the sampled analyses of tests/frozen, every form of a result says the same."""

import re
import warnings
from pathlib import Path

import numpy as np
import pytest

import toptwo

N_PARTS = 12


def as_array(bounds):
    """Return bounds from the JSON, in which an end that is infinite or unknown is None."""
    found = np.array(bounds, float)
    return np.where(np.isnan(found), [-np.inf, np.inf], found)


def check_words(found, frame, has_within):
    """Hold each arm's verdict to its status and to both of its intervals."""
    sign = 1 if found.direction == "maximize" else -1
    is_withheld = any(each["withholds"] for each in found.warnings)
    for arm, word in zip(found.arms, found.verdicts, strict=True):
        row = frame.loc[arm]
        assert row["verdict"] == word
        assert (word == "control") == (row["status"] == "control")
        assert word in ("open", "control") or not is_withheld
        assert word in ("better", "no worse") or row["status"] != "certified"
        assert word != "no worse" or (has_within and row["status"] == "certified")
        assert word != "open" or row["status"] in ("leading", "in play", "not ruled out")
        assert word != "no gain" or row["status"] == "ruled out"
        for name in "difference", "lift":
            worst, best = np.sort(sign * row[[f"{name}_low", f"{name}_high"]].to_numpy(float))
            if not np.isnan(worst):
                assert worst >= 0 if word == "better" else worst <= 0
                assert best <= 0 if word == "worse" else (best > -1e-9 or word == "no worse")


def check_one(found, frame, has_within):
    order = [list(frame.index).index(arm) for arm in found.arms]
    pairs = {"confidence_intervals": "", "margins": "difference_", "relative_margins": "lift_"}
    for key, prefix in pairs.items():
        if getattr(found, key) is not None:
            ends = frame.iloc[order][[f"{prefix}low", f"{prefix}high"]].to_numpy(float)
            own = np.where(np.isfinite(ends), ends, np.nan)
            np.testing.assert_array_equal(as_array(getattr(found, key)), as_array(own))
    assert frame["status"].iloc[order].tolist() == found.statuses
    if found.verdicts is not None:
        check_words(found, frame, has_within)


def check_headline(found, text):
    headline = text.splitlines()[0]
    assert headline.startswith("Certified") == found.stopped
    if found.verdicts is None or "withheld" in headline or len(found.arms) > 10:
        return
    phrases = {
        "better": "better than",
        "no worse": "less than .* worse than",
        "worse": "worse than",
    }
    clauses = re.split(r"(?<=\S)[.:] ", headline)
    for arm, word in zip(found.arms, found.verdicts, strict=True):
        row = re.search(rf"^{re.escape(str(arm))}  .*", text, re.MULTILINE)[0]
        assert re.search(rf"  {word}( +[\d,]+)?$", row)
        if word in phrases:
            said = rf"\b{arm}\b.* (is|are) (at least \S+ )?{phrases[word]}"
            assert any(re.search(said, each) for each in clauses), (arm, word)


def check(steps, data, options, is_saved):
    required = options.get("require")
    try:
        with warnings.catch_warnings(action="ignore"):
            found = toptwo.analyze(data, **options)
    except (ValueError, TypeError) as error:
        if not str(error).endswith((".", "?")):  # so it is no refusal of ours
            raise
        return
    steps.append(found)
    text, frame = str(found), found.to_frame()
    page = found._repr_html_() if len(steps) % 5 == 0 else text  # a page takes longer
    assert len(set(re.findall(r"([\d.]+%) (?:interval|confidence|band)", page))) <= 1
    assert not re.search(r"\b(evidence|threshold|nan|inf)\b", text)
    parts = found.groups or [found]
    for each in parts:
        own = frame.sort_index().loc[tuple(each.group.values())] if each.group else frame
        check_one(each, own, "within" in options)
    if not found.groups:
        check_headline(found, text)
    if required:
        is_in, may_be = (
            all(required in getattr(x, n) for x in parts) for n in ("accepted", "candidates")
        )
        assert found.exit_status == (0 if is_in else 3 if may_be else 1)


@pytest.mark.thorough(quick=1)
@pytest.mark.parametrize("part", range(0, N_PARTS, 2))
def test_the_headline_the_table_the_frame_the_json_and_the_status_agree(
    part, monkeypatch, tmp_path
):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "frozen")
    monkeypatch.chdir(tmp_path)
    import analyses

    monkeypatch.setattr(analyses, "analyze", check)
    answered = []
    for seed in range(part, analyses.N_SAMPLED, N_PARTS):
        analyses.sampled(seed)[1](answered, np.random.default_rng(seed))
    assert len(answered) > analyses.N_SAMPLED / N_PARTS / 2
