"""Compares `toptwo.analyze` with the command: python tests/same_results.py FILE [flags]."""

import contextlib
import io
import json
import sys
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow.csv

import toptwo
from toptwo.__main__ import main

from helpers import private

FRAMES = {
    "pandas": lambda path: pd.read_csv(path, engine="pyarrow"),
    "polars": lambda path: pl.read_csv(path, infer_schema_length=None),
    "arrow": pyarrow.csv.read_csv,
    "mapping": lambda path: pyarrow.csv.read_csv(path).to_pydict(),
}
_WORDING = {"message", "note", "notes", "reading"}


def keywords_of(words):
    arguments = private("make_parser")().parse_args(words)
    own = {"per_day": arguments.per_day} if words[0] == "plan" else {}
    return private("given_options")(arguments) | own


def _is_same(found, expected):
    if isinstance(expected, dict):
        found = {str(name): each for name, each in found.items()}
        return found.keys() == expected.keys() and all(
            _is_same(found[name], expected[name]) for name in expected.keys() - _WORDING
        )
    if isinstance(expected, list):
        return len(found) == len(expected) and all(map(_is_same, found, expected))
    if isinstance(expected, float):
        return found is not None and bool(np.isclose(found, expected, rtol=1e-9, atol=0))
    return str(found) == str(expected)


def differences(words):
    """Return the kinds of data on which `analyze` differs from the command."""
    with (
        contextlib.redirect_stdout(out := io.StringIO()),
        contextlib.redirect_stderr(io.StringIO()),
    ):
        status = main(["analyze", *words, "--json"])
    files = private("make_parser")().parse_args(["analyze", *words]).files
    readers = {"path": lambda _: files} | (FRAMES if files[0].endswith(".csv") else {})
    found = []
    for kind, read in readers.items():
        try:
            data = read(files[0])
        except (ValueError, pl.exceptions.PolarsError):  # a file that only toptwo can read
            continue
        try:
            with warnings.catch_warnings(action="ignore", category=toptwo.AssumptionWarning):
                result = toptwo.analyze(data, **keywords_of(["analyze", *words])).to_dict()
        except ValueError:
            found += [kind] * (status != 2)
        else:
            found += [kind] * (status == 2 or not _is_same(result, json.loads(out.getvalue())))
    return found


if __name__ == "__main__":
    print(differences(sys.argv[1:]) or "the same")
