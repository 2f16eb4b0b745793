"""Writing the saved file, and the JSON form of parameters. docs/saved_format.rst defines both."""

from __future__ import annotations

import contextlib
import errno
import json
import os
import shutil
import zipfile
from collections.abc import Iterator, Mapping
from numbers import Integral
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from toptwo._utils.validation import Floats, is_mapping, is_number, show

from .families import _FAMILIES, _Family

FORMAT = 2
HEADER = "experiment.json"
ARRAY_SUFFIX = ".f64"

_BIT_GENERATORS = ("PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64")


def write_archive(
    path: str | os.PathLike[str],
    class_name: str,
    parameters: Mapping[str, Any],
    family: _Family | None,
    state: dict[str, Any] | None,
) -> None:
    """Write an estimator. Each array in its state becomes a member of its own."""
    arrays: dict[str, Floats] = {}
    header = {
        "format": FORMAT,
        "class": class_name,
        "parameters": {key: encode(key, value) for key, value in parameters.items()},
        "family": encode("family", family),
        "state": state and _without_arrays(state, arrays),
    }
    with _replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(HEADER, json.dumps(header))
        for key, array in arrays.items():
            archive.writestr(key + ARRAY_SUFFIX, array.astype("<f8").tobytes())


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
def _replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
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
        os.replace(partial, target)
    except OSError as error:
        if error.filename == str(partial):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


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
    for family_name, cls in _FAMILIES.items():
        if type(value) is cls:
            fields = {key: encode(name, each) for key, each in vars(value).items()}
            return {"type": "family", "name": family_name, "fields": fields}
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
        case {"type": "family", "name": name, "fields": fields}:
            return _FAMILIES[name](**{key: decode(each) for key, each in fields.items()})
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
