"""Writes and reads a saved experiment, which is a zip file of JSON and arrays."""

from __future__ import annotations

import contextlib
import json
import zipfile
from collections.abc import Iterator, Mapping
from functools import reduce
from operator import getitem
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from toptwo._experiment.saving.migrations import MIGRATIONS
from toptwo._model.families.base import _Family
from toptwo._model.parameters import Limits, leaves_rule_as_saved
from toptwo._utils.validation import Floats, show

from .encoding import decode, encode

FORMAT = 4

HEADER = "experiment.json"
_ARRAY_SUFFIX = ".f64"


class Saved(NamedTuple):
    """All that a file holds."""

    class_name: str
    parameters: Mapping[str, Any]
    family: _Family | None
    state: dict[str, Any] | None

    def difference_from(self, other: Saved) -> str:
        """Name something that shows the two to be different experiments, if anything does.

        This one may have gained arms since the other. The caller judges a change in epsilon.
        """
        if self.class_name != other.class_name:
            return "classes"
        for name, value in self.parameters.items():
            # A generator's state changes as it is used, so the same code may not give the same one.
            is_free = name in (*Limits._fields, "epsilon") or isinstance(value, np.random.Generator)
            if name == "population":  # only a live race has this, and for it "auto" is finite
                is_free = "infinite" not in (value, other.parameters[name])
            is_free = is_free or leaves_rule_as_saved(name, value, other.parameters[name])
            if not is_free and encode(name, value) != encode(name, other.parameters[name]):
                return f"parameters ({name})"
        if self.family != other.family:
            return "bounds"
        ours, theirs = self.state or {}, other.state or {}
        if ours["arms"][: len(theirs["arms"])] != theirs["arms"]:
            return "arms"
        return "items" if ours.get("items") != theirs.get("items") else ""


def write_archive(file: BinaryIO, saved: Saved) -> None:
    """Write an estimator. Each array in its state becomes a member of its own."""
    arrays: dict[str, Floats] = {}
    header = {
        "format": FORMAT,
        "class": saved.class_name,
        "parameters": {key: encode(key, value) for key, value in saved.parameters.items()},
        "family": encode("family", saved.family),
        "state": saved.state and _without_arrays(saved.state, arrays),
    }
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(HEADER, json.dumps(header))
        for key, array in arrays.items():
            archive.writestr(key + _ARRAY_SUFFIX, array.astype("<f8").tobytes())


def read_archive(name: str, file: BinaryIO) -> Saved:
    """Read a file of this or any earlier format, as if it were of this one."""
    with explaining_damage(name):
        archive = zipfile.ZipFile(file)
        header = json.loads(_read(archive, HEADER))
        if not header["format"] > FORMAT:
            return _unpack(header, archive)
    raise ValueError(
        f"{name} has format {header['format']}, from a newer version of toptwo. This one reads "
        f"formats up to {FORMAT}: upgrade toptwo to open it."
    )


def _unpack(header: dict[str, Any], archive: zipfile.ZipFile) -> Saved:
    if header["format"] not in range(1, FORMAT + 1):
        raise ValueError(f"there is no format {show(header['format'])}")
    state = header["state"]
    for member in archive.namelist():
        if member.endswith(_ARRAY_SUFFIX):
            *folders, key = member.removesuffix(_ARRAY_SUFFIX).split("/")
            reduce(getitem, folders, state)[key] = np.frombuffer(_read(archive, member), "<f8")
    for migrate in MIGRATIONS[header["format"] - 1 :]:
        migrate(header)
    parameters = {key: decode(value) for key, value in header["parameters"].items()}
    return Saved(header["class"], parameters, decode(header["family"]), state)


def _read(archive: zipfile.ZipFile, member: str) -> bytes:
    # Members are stored as they are, so a small file cannot unpack to a huge one.
    if archive.getinfo(member).compress_type != zipfile.ZIP_STORED:
        raise ValueError(f"{member} is compressed")
    return archive.read(member)


@contextlib.contextmanager
def explaining_damage(name: str) -> Iterator[None]:
    """Report any error as damage to the file."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # damage can surface as nearly any error of zipfile, json or NumPy
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ValueError(
            f"{name} is damaged or truncated, or was not saved by toptwo ({cause})."
        ) from error


def _without_arrays(
    state: dict[str, Any], arrays: dict[str, Floats], folder: str = ""
) -> dict[str, Any]:
    """Return the state without its arrays, which are put in `arrays` under their paths."""
    rest = {}
    for key, value in state.items():
        if isinstance(value, np.ndarray):
            arrays[folder + key] = value
        elif isinstance(value, dict):
            rest[key] = _without_arrays(value, arrays, f"{folder}{key}/")
        else:
            rest[key] = value
    return rest
