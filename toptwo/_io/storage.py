"""The saved file: a ZIP archive of JSON and raw floats. docs/saved_format.rst defines it."""

from __future__ import annotations

import contextlib
import json
import math
import os
import shutil
import zipfile
from collections.abc import Iterator
from numbers import Integral
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from toptwo._engine.families import _FAMILIES, _Family
from toptwo._engine.labels import is_mapping
from toptwo._engine.settings import check_max_samples
from toptwo._engine.snapshot import take_snapshot
from toptwo._identifiers.baselines import (
    DKMIdentifier,
    FixedAllocationIdentifier,
    LUCBIdentifier,
    TrackAndStopIdentifier,
    UniformIdentifier,
)
from toptwo._identifiers.sequential import Sequential, SequentialTest
from toptwo._identifiers.top_two import TopTwoIdentifier
from toptwo._utils.validation import is_number, show

FORMAT = 1

_HEADER = "experiment.json"
_ARRAYS = ("rewards", "multiplicities")
_CLASSES: dict[str, type[Sequential]] = {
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
_BIT_GENERATORS = ("PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64")


def save(identifier: Sequential, path: str | os.PathLike[str]) -> None:
    """Write an identifier, started or not."""
    name = type(identifier).__name__
    if _CLASSES.get(name) is not type(identifier):
        raise TypeError(f"Only toptwo's own classes can be saved, got {name}. Pickle it instead.")
    header: dict[str, Any] = {"format": FORMAT, "class": name, "family": None, "state": None}
    parameters, arrays = identifier.get_params(), {}
    experiment = identifier._experiment
    # The lock is held to the end, so that an older state never replaces a newer one.
    with experiment.lock if experiment else contextlib.nullcontext():
        if experiment:
            cap = check_max_samples(identifier.max_samples)  # or the file would not load
            parameters = experiment.parameters | {"max_samples": cap}
        header["parameters"] = {key: _encode(key, value) for key, value in parameters.items()}
        if experiment:
            header["family"] = _encode("family", experiment.settings.family)
            state = header["state"] = take_snapshot(experiment)
            arrays = {key: state.pop(key) for key in _ARRAYS if key in state}
        with _replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
            archive.writestr(_HEADER, json.dumps(header))
            for key, array in arrays.items():
                archive.writestr(f"{key}.f64", array.astype("<f8").tobytes())


@contextlib.contextmanager
def _replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a file that takes the path's place only once it is whole and on the disk."""
    target = Path(path).resolve()
    partial = target.with_name(f".toptwo-{os.urandom(8).hex()}.partial")
    try:
        with open(partial, "xb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(partial, target)
    except OSError as error:
        if error.filename == str(partial):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def _encode(name: str, value: Any) -> Any:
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
    for family_name, cls in _FAMILIES.items():
        if type(value) is cls:
            fields = {key: _encode(name, each) for key, each in vars(value).items()}
            return {"type": "family", "name": family_name, "fields": fields}
    if isinstance(value, np.random.SeedSequence):
        return {"type": "seed_sequence", "state": _encode(name, value.state)}
    if isinstance(value, np.random.Generator):
        if type(value.bit_generator).__name__ in _BIT_GENERATORS:
            return {"type": "generator", "state": _encode(name, value.bit_generator.state)}
    elif is_mapping(value):
        return {"type": "mapping", "items": _encode(name, list(value.items()))}
    elif hasattr(value, "__len__"):
        return [_encode(name, each) for each in value]
    raise TypeError(f"{name} cannot be saved, got {show(value)}.")


def _decode(value: Any) -> Any:
    match value:
        case list():
            return [_decode(each) for each in value]
        case {"type": "family", "name": name, "fields": fields}:
            return _FAMILIES[name](**{key: _decode(each) for key, each in fields.items()})
        case {"type": "mapping", "items": items}:
            return dict(_decode(items))
        case {"type": "seed_sequence", "state": state}:
            return np.random.SeedSequence(**_decode(state))
        case {"type": "generator", "state": state}:
            state = _decode(state)
            if state["bit_generator"] in _BIT_GENERATORS:
                bit_generator = getattr(np.random, state["bit_generator"])()
                bit_generator.state = state
                return np.random.Generator(bit_generator)
    if isinstance(value, dict):
        raise ValueError(f"it has a parameter of an unknown type, {show(value)}")
    return value


def load(path: str | os.PathLike[str]) -> Any:
    """Open a saved identifier or test."""
    name = os.fspath(path)
    with open(name, "rb") as file, _explaining_damage(name):
        archive = zipfile.ZipFile(file)
        header = json.loads(_read(archive, _HEADER))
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


def _rebuild(header: dict[str, Any], archive: zipfile.ZipFile) -> Sequential:
    if header["format"] != FORMAT:
        raise ValueError(f"there is no format {show(header['format'])}")
    parameters = {key: _decode(value) for key, value in header["parameters"].items()}
    identifier = _CLASSES[header["class"]](**parameters)
    if (state := header["state"]) is not None:
        family: _Family = _decode(header["family"])
        if "n_distinct" in state:
            for key in _ARRAYS:
                state[key] = np.frombuffer(_read(archive, f"{key}.f64"), "<f8")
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
