import json

import numpy as np
import pytest

from toptwo import PairedRace

_rng = np.random.default_rng(0)
SCORES = (_rng.random((300, 1)) < [0.5, 0.62, 0.615, 0.2]).astype(int)
ARMS = ["small", "large", "tuned", "tiny"]
CELLS = [(arm, item, SCORES[item, at]) for at, arm in enumerate(ARMS) for item in range(300)]
LONG = "arm,question,reward\n" + "".join(f"{a},q{i},{s}\n" for a, i, s in CELLS)
WIDE = f"question,{','.join(ARMS)}\n" + "".join(
    f"q{item},{','.join(map(str, row))}\n" for item, row in enumerate(SCORES)
)
COMMAND = "analyze log.csv --bounds 0 1"


def test_every_shape_is_the_same_as_fit(cli, tmp_path):
    for arm in ARMS:
        records = (json.dumps({"doc_id": i, "acc": float(s)}) for a, i, s in CELLS if a == arm)
        (tmp_path / f"{arm}.jsonl").write_text("\n".join(records))
    by_two = "site,year,arm,reward\n" + "".join(f"{i % 7},{i // 7},{a},{s}\n" for a, i, s in CELLS)
    counted = "q,arm,won,n\n" + "".join(f"{i},{a},{3 * s},3\n" for a, i, s in CELLS)
    arms, items, scores = zip(*CELLS, strict=True)
    expected = PairedRace().fit(arms, scores, items=items)
    files = " ".join(f"{arm}.jsonl" for arm in ARMS)
    for command, log in [
        (f"{COMMAND} --paired-by question", LONG),
        (f"{COMMAND} --paired-by Question --wide", WIDE),
        (f"{COMMAND} --paired-by site year", by_two),
        (f"{COMMAND} --paired-by q --successes won --trials n", counted),
        (f"analyze {files} --reward acc --paired-by doc_id --bounds 0 1", ""),
    ]:
        _, found, notes = cli(command + " --next 11 --json", log)
        assert (found["statistic"], notes) == (pytest.approx(expected.statistic_), "")
        assert found["next"] == {"small": 0, "large": 6, "tuned": 5, "tiny": 0}
        assert found["items"] == {"total": 300, "shared": 300, "missing": [0] * 4}


def test_missing_items_are_reported(cli):
    log = "".join(line for line in LONG.splitlines(True) if not line.startswith("tiny,q1"))
    assert "37.0% for 'tiny'" in cli(f"{COMMAND} --paired-by question", log)[2]
    text = cli(f"{COMMAND} --paired-by question --trust gaps", log)[1]
    assert "111 scores are missing, and 189 of the 300 items have every arm" in text
    assert "2 of the 4 arms need more results: large, tuned" in text


@pytest.mark.parametrize(("flags", "log"), [("", LONG), ("--wide --arms small tiny", WIDE)])
def test_the_flag_is_suggested(cli, flags, log):
    assert "add --paired-by question" in cli(f"{COMMAND} {flags}", log)[1]


def test_it_is_not_suggested_for_units_of_their_own(cli):
    log = "user_id,arm,reward\n" + "".join(f"{a}{i},{a},{s}\n" for a, i, s in CELLS)
    assert cli(COMMAND, log)[::2] == (0, "")


@pytest.mark.parametrize(
    ("flags", "log", "message"),
    [
        ("--paired-by question", LONG + "tiny,,1\n", "line 1202: the result has nothing in"),
        ("--paired-by question --wide", WIDE + "Mean,.5,.6,.6,.2\n", "looks like a totals row"),
        ("--paired-by item", LONG, "no column called 'item'"),
        ("--paired-by arm", LONG, "a column of its own"),
        ("--paired-by question --stopping glr", LONG, "Only the estimators"),
        ("--paired-by question --family poisson", LONG, "no proof"),
        ("--paired-by question --mean reward --count n", LONG, "as --reward"),
        ("--wide", WIDE, "give --paired-by question"),
    ],
)
def test_bad_input(cli, flags, log, message):
    status, _, error = cli(f"{COMMAND} {flags}", log)
    assert status == 2
    assert message in error
