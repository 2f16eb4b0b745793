"""The saved file, and the JSON form of parameters. docs/saved_format.rst defines both."""

from __future__ import annotations

import contextlib
import errno
import json
import os
import shutil
import time
import zipfile
from collections.abc import Iterator, Mapping
from functools import reduce
from numbers import Integral
from operator import getitem
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from toptwo._engine.evidence.families import _FAMILIES, _Family
from toptwo._engine.goals.registry import GOALS
from toptwo._engine.migrations import MIGRATIONS
from toptwo._engine.settings import Limits
from toptwo._utils.params import Unset
from toptwo._utils.validation import Floats, is_mapping, is_number, show

FORMAT = 4

_PAUSES = 0.01, 0.03, 0.1, 0.3, 0.6, 1.0  # seconds
HEADER = "experiment.json"
_ARRAY_SUFFIX = ".f64"
_KINDS: dict[str, Mapping[str, Any]] = {"family": _FAMILIES, "goal": GOALS}

_BIT_GENERATORS = ("PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64")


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
            # A generator moves on, so the same line may not give the same state.
            is_free = name in (*Limits._fields, "epsilon") or isinstance(value, np.random.Generator)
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
        "parameters": {
            key: encode(key, value)
            for key, value in saved.parameters.items()
            if not isinstance(value, Unset)
        },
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
    """Return the rest of the state, having put its arrays in `arrays` by their paths."""
    rest = {}
    for key, value in state.items():
        if isinstance(value, np.ndarray):
            arrays[folder + key] = value
        elif isinstance(value, dict):
            rest[key] = _without_arrays(value, arrays, f"{folder}{key}/")
        else:
            rest[key] = value
    return rest


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a file that takes the path's place only once it is whole and on the disk."""
    if os.path.basename(path) in ("", ".", ".."):  # Path would drop a final slash
        raise IsADirectoryError(errno.EISDIR, "This names a folder, not a file", os.fspath(path))
    target = Path(path).resolve()
    partial = target.with_name(f".toptwo-{os.urandom(8).hex()}.partial")
    try:
        with open(partial, "xb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        _replace(partial, target)
    except OSError as error:
        if error.filename == str(partial):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def _replace(source: Path, target: Path) -> None:
    # Windows refuses while a reader, a virus scanner or a sync client has the file open.
    for pause in _PAUSES:
        with contextlib.suppress(PermissionError):
            return os.replace(source, target)
        time.sleep(pause)
    return os.replace(source, target)


def encode(name: str, value: Any) -> Any:
    """Return a parameter as JSON. Objects carry a "type", so that labels can stay integers."""
    if value is None or isinstance(value, str | bool):
        return value
    if is_number(value):
        return int(value) if isinstance(value, Integral) else float(value)
    if callable(value):
        raise ValueError(
            f"{name} is a callable, and a saved file holds data only. Use a built-in rule, or "
            "pickle the identifier."
        )
    for kind, classes in _KINDS.items():
        for class_name, cls in classes.items():
            if type(value) is cls:
                fields = {
                    key: encode(name, each) for key, each in vars(value).items() if key[0] != "_"
                }
                return {"type": kind, "name": class_name, "fields": fields}
    if isinstance(value, np.random.SeedSequence):
        return {"type": "seed_sequence", "state": encode(name, value.state)}
    if isinstance(value, np.random.Generator):
        if type(value.bit_generator).__name__ in _BIT_GENERATORS:
            return {"type": "generator", "state": encode(name, value.bit_generator.state)}
    elif is_mapping(value):
        return {"type": "mapping", "items": encode(name, list(value.items()))}
    elif hasattr(value, "__len__"):
        return [encode(name, each) for each in value]
    raise TypeError(f"{name} cannot be saved, got {show(value)}.")


def decode(value: Any) -> Any:
    """Return the parameter that `encode` was given."""
    match value:
        case list():
            return [decode(each) for each in value]
        case {"type": "family" | "goal" as kind, "name": name, "fields": fields}:
            return _KINDS[kind][name](**{key: decode(each) for key, each in fields.items()})
        case {"type": "mapping", "items": items}:
            return dict(decode(items))
        case {"type": "seed_sequence", "state": state}:
            return np.random.SeedSequence(**decode(state))
        case {"type": "generator", "state": state}:
            state = decode(state)
            if state["bit_generator"] in _BIT_GENERATORS:
                bit_generator = getattr(np.random, state["bit_generator"])()
                bit_generator.state = state
                return np.random.Generator(bit_generator)
    if isinstance(value, dict):
        raise ValueError(f"it has a parameter of an unknown type, {show(value)}")
    return value
