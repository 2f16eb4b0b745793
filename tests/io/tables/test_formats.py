"""Any table, in any shape and format, reads back the same."""

import json
import zipfile

import numpy as np
import pandas as pd
import pytest

from toptwo.families import Bounded

from helpers import patch_private, private

LABELS = ["north", "süd", "a, b", 'the "best"', "two\nlines", "60", "NA", "x;y"]
WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "quoted.csv": lambda frame, path: frame.to_csv(path, index=False, quoting=1, na_rep="NA"),
    "de.csv": lambda frame, path: frame.to_csv(path, index=False, sep=";", decimal=","),
    "tsv": lambda frame, path: frame.to_csv(path, index=False, sep="\t", lineterminator="\r\n"),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False, startrow=2, startcol=1),
    "ods": lambda frame, path: frame.to_excel(path, index=False, engine="odf"),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "json": lambda frame, path: frame.to_json(path, orient="records", indent=1),
    "table.json": lambda frame, path: frame.to_json(path, orient="table", index=False),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
}


def read(*paths, **options):
    table = private("read_table")(paths, private("Request")(**options), Bounded(-1e6, 1e6))
    return {
        label: np.repeat(values, counts.astype(int)).tolist()
        for label, (values, counts) in zip(table.labels, table.distributions(), strict=True)
    }


def random_columns(rng, labels):
    scale, digits = 10.0 ** rng.integers(-1, 6), rng.choice([0, 1, 2, 5])
    return {
        str(label): np.sort(np.round(rng.uniform(-0.2, 1, rng.integers(1, 7)) * scale, digits))
        for label in rng.choice(labels, rng.integers(2, 5), replace=False)
    }


@pytest.mark.thorough(quick=40)
@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("suffix", WRITERS)
def test_round_trip(suffix, seed, tmp_path, monkeypatch):
    if seed % 2:  # as a large file is read
        patch_private(monkeypatch, HEADER_SEARCH=4, WORTH_ARROW=1, STRETCH=25)
    rng, write, path = np.random.default_rng(seed), WRITERS[suffix], tmp_path / f"t.{suffix}"
    columns = random_columns(rng, LABELS)
    expected = {label: values.tolist() for label, values in columns.items()}
    wide = pd.DataFrame({label: pd.Series(rng.permutation(v)) for label, v in columns.items()})
    write(wide, path)
    assert read(path, wide=True, arms=list(columns)) == expected
    long = wide.melt(var_name="arm", value_name="reward").sample(frac=1, random_state=seed)
    write(long, path)
    assert read(path) == expected
    write(long.value_counts().rename("n").reset_index(), path)
    assert read(path, columns={"repeats": "n"}) == expected

    columns = random_columns(rng, [*LABELS[:3], "60"])
    paths = [tmp_path / f"{label}.{suffix.split('.')[-1]}" for label in columns]
    for path, values in zip(paths, columns.values(), strict=True):
        write(pd.DataFrame({"reward": values}), path)
    assert read(*paths) == {label: values.tolist() for label, values in columns.items()}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("b,7e6,", "line 301: the reward"),
        ('b,1,"\nb,2,"', "line 301: .*swallows"),
        ("b,1,2,3", "line 301"),
    ],
)
def test_faults_far_down_a_large_file(line, message, tmp_path, monkeypatch):
    patch_private(monkeypatch, WORTH_ARROW=1)
    (tmp_path / "t").write_text("arm,reward,notes\n" + "a,1.5,\n" * 299 + line + "\na,1,\n" * 9)
    with pytest.raises(ValueError, match=message):
        read(tmp_path / "t")


def test_sheets(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        for name, reward in ("Control", 1.234), ("Test", 2):
            pd.DataFrame({"kind": ["a", "b"], "reward": reward}).to_excel(book, sheet_name=name)
        pd.DataFrame({"About": ["Our trial"]}).to_excel(book, sheet_name="Read me", index=False)
    assert read(path) == {"Control": [1.234] * 2, "Test": [2, 2]}
    with pytest.raises(ValueError, match="'Control', 'Test'. Say which to read, with `sheet`"):
        read(path, arm=["kind"])
    assert read(path, arm=["kind"], sheet="test") == {"a": [2], "b": [2]}


def test_files_of_one_name_stay_apart_and_none_counts_twice(tmp_path):
    paths = [tmp_path / folder / "scores.jsonl" for folder in "ab"]
    for path in paths:
        path.parent.mkdir()
        path.write_text('{"doc": {"acc": true}}\n\n{"doc": {"ACC": 0}}\n')
    assert list(read(*paths, columns={"reward": "doc.acc"}).values()) == [[0, 1]] * 2
    with pytest.raises(ValueError, match="named twice"):
        read(paths[0], paths[0])


@pytest.mark.parametrize("code", [0, 1, None])
def test_hyperfine(code, tmp_path):
    results = [{"command": c, "mean": 9, "times": [1, 2], "exit_codes": [0, code]} for c in "ab"]
    (path := tmp_path / "t.json").write_text(json.dumps({"results": results}))
    if code == 0:
        assert read(path) == {"a": [1, 2], "b": [1, 2]}
    else:
        with pytest.raises(ValueError, match="'a' failed"):
            read(path)


def test_size_limits(tmp_path, monkeypatch):
    patch_private(monkeypatch, LARGEST_WORKBOOK=10**6, LARGEST_JSON=10**6)
    (tmp_path / "t.json").write_text(" " * (10**6 + 1))
    with pytest.raises(ValueError, match="limit of 1 MB"):
        read(tmp_path / "t.json")
    for content, message in (
        (" " * 2 * 10**6, "unpacks to over"),
        ('<c r="A1"><v>1</v></c><c r="XFD99999"><v>1</v></c>', "spans more"),
    ):
        with zipfile.ZipFile(tmp_path / "t.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("xl/worksheets/sheet1.xml", content)
        with pytest.raises(ValueError, match=message):
            read(tmp_path / "t.xlsx")


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods", "parquet", "json"])
def test_a_file_that_is_not_what_its_name_says(suffix, tmp_path):
    (path := tmp_path / f"t.{suffix}").write_text("arm,reward\na,1\n")
    with pytest.raises(ValueError, match="cannot be read as|is not JSON"):
        read(path)
