"""Reading the saved file. docs/saved_format.rst defines it."""

from __future__ import annotations

import contextlib
import json
import math
import os
import zipfile
from collections.abc import Iterator
from functools import reduce
from operator import getitem
from typing import Any

import numpy as np

from toptwo._engine.archive import ARRAY_SUFFIX, FORMAT, HEADER, decode
from toptwo._engine.families import _Family
from toptwo._identifiers.baselines import (
    DKMIdentifier,
    FixedAllocationIdentifier,
    LUCBIdentifier,
    TrackAndStopIdentifier,
    UniformIdentifier,
)
from toptwo._identifiers.estimator import Estimator
from toptwo._identifiers.sequential import SequentialTest
from toptwo._identifiers.top_two import TopTwoIdentifier
from toptwo._utils.validation import show

_CLASSES: dict[str, type[Estimator[Any]]] = {
    cls.__name__: cls
    for cls in (
        SequentialTest,
        TopTwoIdentifier,
        UniformIdentifier,
        FixedAllocationIdentifier,
        LUCBIdentifier,
        DKMIdentifier,
        TrackAndStopIdentifier,
    )
}


def load(path: str | os.PathLike[str]) -> Any:
    """Open a saved identifier or test."""
    name = os.fspath(path)
    with open(name, "rb") as file, _explaining_damage(name):
        archive = zipfile.ZipFile(file)
        header = json.loads(_read(archive, HEADER))
        if not header["format"] > FORMAT:
            return _rebuild(header, archive)
    raise ValueError(
        f"{name} has format {header['format']}, from a newer version of toptwo. This one reads "
        f"formats up to {FORMAT}: upgrade toptwo to open it."
    )


@contextlib.contextmanager
def _explaining_damage(name: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # damage can surface as nearly any error of zipfile, json or NumPy
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ValueError(
            f"{name} is damaged or truncated, or was not saved by toptwo ({cause})."
        ) from error


def _read(archive: zipfile.ZipFile, member: str) -> bytes:
    # Members are stored as they are, so a small file cannot unpack to a huge one.
    if archive.getinfo(member).compress_type != zipfile.ZIP_STORED:
        raise ValueError(f"{member} is compressed")
    return archive.read(member)


def _rebuild(header: dict[str, Any], archive: zipfile.ZipFile) -> Estimator[Any]:
    if header["format"] not in range(1, FORMAT + 1):
        raise ValueError(f"there is no format {show(header['format'])}")
    parameters = {key: decode(value) for key, value in header["parameters"].items()}
    identifier = _CLASSES[header["class"]](**parameters)
    if (state := header["state"]) is not None:
        family: _Family = decode(header["family"])
        for member in archive.namelist():
            if member.endswith(ARRAY_SUFFIX):
                *folders, key = member.removesuffix(ARRAY_SUFFIX).split("/")
                reduce(getitem, folders, state)[key] = np.frombuffer(_read(archive, member), "<f8")
        if header["format"] == 1:
            state["pooling"] = None  # its rule had no pool, and ruled nothing out for good
        _check_bets(family, **state["bets"])
        identifier._experiment = identifier._restore(family, state)
    return identifier


def _check_bets(family: _Family, sizes: list[float], weights: list[float]) -> None:
    # The guarantee rests on these, so a file may have other bets than today's, but only fair ones.
    limit = 1 if math.isfinite(family._mean_range()[1]) else 100
    if not (
        0 in sizes
        and all(0 <= size < limit for size in sizes)
        and all(weight > 0 for weight in weights)
        and sum(weights) <= 1 + 1e-12
    ):
        raise ValueError("its bets are not fair")
