"""Cells and columns that other programs write, and the limit on a workbook's size."""

import subprocess
import sys
import uuid
import zipfile
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ARMS, REWARDS = ["a", "b", "a", "b"], [0.1, 0.5, 0.9, 1]
DECIMALS = [Decimal(str(each)) for each in REWARDS]
IDS = [uuid.UUID(int=1), uuid.UUID(int=2)] * 2
COLUMNS = {
    "uuid": ("arm", lambda: pa.array([each.bytes for each in IDS], pa.uuid()), map(str, IDS[:2])),
    "json": ("arm", lambda: pa.array(["1", "2"] * 2, pa.json_()), ["1", "2"]),
    "string view": ("arm", lambda: pa.array(ARMS, pa.string_view()), "ab"),
    "binary": ("arm", lambda: pa.array([each.encode() for each in ARMS]), "ab"),
    "decimal32": (
        "reward",
        lambda: pa.array(DECIMALS, pa.decimal32(3, 2)),
        "ab",
    ),
    "float16": ("reward", lambda: pa.array(np.array(REWARDS, np.float16)), "ab"),
}


def apart(*arguments, hidden=()):
    """Run the command line in a process that may die, and cannot import some packages."""
    code = f"""
import sys
class Hide:
    def find_spec(self, name, *_):
        if name in {hidden!r}:
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, Hide())
from toptwo.__main__ import main
sys.exit(main())
"""
    command = [sys.executable, "-P", "-c", code, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


@pytest.mark.skipif(not hasattr(pa, "decimal32"), reason="this pyarrow cannot write them")
@pytest.mark.parametrize("kind", COLUMNS)
def test_a_parquet_column(kind, cli):
    name, make, labels = COLUMNS[kind]
    columns = {"arm": ARMS, "reward": REWARDS, "kept": [1, 1, 1, 0], name: make()}
    pq.write_table(pa.table(columns), "t.parquet")
    found = cli("analyze t.parquet --bounds 0 1 --where kept=1 --json")[1]
    assert (found["arms"], found["means"]) == (list(labels), [0.5, 0.5])


def test_nanosecond_times_need_no_pandas(tmp_path):
    times = pa.array([1, 1, 2, 2], pa.timestamp("ns"))
    pq.write_table(pa.table({"arm": ARMS, "reward": REWARDS, "at": times}), tmp_path / "t.parquet")
    flags = ["--bounds", "0", "1", "--paired-by", "at", "--json"]
    found = apart("analyze", tmp_path / "t.parquet", *flags, hidden=["pandas"])
    assert '"total": 2' in found.stdout, found.stderr


def test_the_json_that_pandas_writes_by_default(cli):
    pd.DataFrame({"arm": ARMS, "reward": REWARDS}).to_json("t.json")
    assert cli("analyze t.json --bounds 0 1 --json")[1]["means"] == [0.5, 0.75]


@pytest.mark.parametrize("error", ["#N/A", "#DIV/0!"])
def test_error_cells_are_read_as_in_a_text_file(error, cli):
    book, cells = openpyxl.Workbook(), {"north": 9, "south": 1, "east": error}
    for arm, cell in cells.items():
        sheet = book.create_sheet(arm)
        for row in ["reward", *[cell] * 30]:
            sheet.append([row])
        Path(f"{arm}.csv").write_text("reward\n" + f"{cell}\n" * 30)
    book.save("t.xlsx")
    found, expected = (
        cli(f"analyze {names} --bounds 0 10")
        for names in ("t.xlsx", "north.csv south.csv east.csv")
    )
    assert (found[0], found[1].split("\n\n")[1]) == (expected[0], expected[1].split("\n\n")[1])
    assert "Left out 30 rows" in found[1]
    assert "Certified" not in found[1]
    assert "east" in found[1] + found[2]


def test_a_far_cell_with_only_a_style_does_not_count(cli):
    book = openpyxl.Workbook()
    for row in [("arm", "reward"), *zip(ARMS, REWARDS, strict=True)]:
        book.active.append(row)
    book.active["XFD1000000"].number_format = "0.0"
    book.save("t.xlsx")
    assert cli("analyze t.xlsx --bounds 0 1 --json")[1]["means"] == [0.5, 0.75]


def test_a_small_file_of_repeated_rows_is_refused(tmp_path):
    pd.DataFrame({"arm": ARMS, "reward": REWARDS}).to_excel(tmp_path / "t.ods", engine="odf")
    cell = '<table:table-cell table:number-columns-repeated="16000" office:value-type="float" '
    rows = (
        f'<table:table-row table:number-rows-repeated="1000000">{cell}office:value="1"/>'
        "</table:table-row></table:table>"
    )
    with (
        zipfile.ZipFile(tmp_path / "t.ods") as old,
        zipfile.ZipFile(tmp_path / "u.ods", "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"</table:table>", rows.encode()))
    found = apart("analyze", tmp_path / "u.ods", "--bounds", 0, 1)
    assert found.returncode == 2
    assert "cells" in found.stderr
