"""Digests of solvers, scorers and models, which show whether they have changed between runs.

The same objects have the same digests in every process.

Inspect's log has a solver's name and arguments. Those miss a prompt that was read from a file, or
that stands in the solver's own code. So we look into the objects themselves.
"""

from __future__ import annotations

import datetime
import enum
import functools
import hashlib
import logging
import numbers
import re
import string
import sys
from collections.abc import Iterator, Mapping, Set
from contextlib import suppress
from pathlib import PurePath
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
from inspect_ai.model import ChatMessageBase, GenerateConfig, Model
from pydantic import BaseModel

from toptwo._read.tables.tools.preset import digest

# These change how a call is delivered, and not what is asked.
_OF_DELIVERY = {
    "adaptive_connections",
    "attempt_timeout",
    "batch",
    "cache",
    "cache_prompt",
    "extra_headers",
    "max_connections",
    "max_retries",
    "stream_idle_timeout",
    "timeout",
}
_CREDENTIAL = re.compile(r"(.*_)?(key|token|secret|password|credentials?|headers)")
_PLAIN = numbers.Number, bytes, PurePath, enum.Enum, range, datetime.date, datetime.timedelta
_STANDARD = sys.base_prefix, sys.base_exec_prefix
_DEEPEST = 100  # objects within objects, which keeps clear of Python's limit on recursion


def fingerprint(value: Any) -> str:
    """Return a digest of a value, with the code and the data that it refers to."""
    return _Walk().digest(value, "")


def generation_settings(config: GenerateConfig) -> dict[str, Any]:
    """Return the settings that can change an answer, where they are set."""
    return config.model_dump(mode="json", exclude=_OF_DELIVERY, exclude_none=True)


def model_identity(model: Model) -> list[Any]:
    """Return what identifies the model. A new API key or client does not change it."""
    arguments = {
        name: value
        for name, value in model.model_args.items()
        if isinstance(value, str | numbers.Number | list | dict) and not _CREDENTIAL.fullmatch(name)
    }
    return [str(model), model.api.base_url, arguments]


def _package(module: str | None) -> str:
    return (module or "").partition(".")[0]


def _file_of(module: str | None) -> str:
    return getattr(sys.modules.get(module or ""), "__file__", None) or ""


def _is_standard(module: str | None) -> bool:
    """Tell whether a module is in the standard library, and not a user's file with its name."""
    has_the_name = module in sys.modules and _package(module) in sys.stdlib_module_names
    return has_the_name and (not _file_of(module) or _file_of(module).startswith(_STANDARD))


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


class _Walk:
    """One walk through objects that may refer to each other.

    It reads the user's code, and the code of the package that a solver or a scorer comes from. For
    any other library it uses only the names of functions and classes, so that upgrading the library
    does not make earlier scores unusable.
    """

    def __init__(self) -> None:
        # The values are kept alive, so that Python cannot reuse their ids.
        self.seen: dict[int, tuple[Any, str]] = {}
        self.depth = 0

    def digest(self, value: Any, home: str) -> str:
        """Return the digest. `home` is the package whose code refers to the value, if any does."""
        if value is None or isinstance(value, str):
            return digest(value)
        if isinstance(value, _PLAIN):
            return digest([repr(value)])
        if id(value) not in self.seen:
            self.seen[id(value)] = value, "a circle"
            self.depth += 1
            parts = self._parts(value, home) if self.depth < _DEEPEST else None
            self.depth -= 1
            self.seen[id(value)] = value, digest(parts)
        return self.seen[id(value)][1]

    def _parts(self, value: Any, home: str) -> Any:
        if isinstance(value, FunctionType):
            return self._function(value, home)
        if isinstance(value, Mapping):
            return [[self.digest(key, home), self.digest(x, home)] for key, x in value.items()]
        if isinstance(value, Set):
            return sorted(self.digest(each, home) for each in value)
        return [self.digest(each, home) for each in _contents(value, home)]

    def _function(self, function: FunctionType, home: str) -> list[str]:
        # A decorator may have copied another function's name and module, but not its globals.
        module, code = function.__globals__.get("__name__"), function.__code__
        if not _is_read(module, home):
            wrapped = getattr(function, "__wrapped__", None)
            return [function.__qualname__, self.digest(wrapped, home)]
        held: list[Any] = [function.__qualname__, function.__defaults__, function.__kwdefaults__]
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # the variable has no value yet
                held.append(cell.cell_contents)
        # Inspect's own code changes with every release. Its prompts are in its closures.
        if _package(module) == "inspect_ai":
            return [self.digest(each, home) for each in held]
        home, names = _package(module) or "__main__", sorted(set(_names_in(code)))
        held += [function.__globals__[name] for name in names if name in function.__globals__]
        modules = set()
        for each in held:  # the list grows as we follow a name such as project.prompts.SYSTEM
            is_new_module = isinstance(each, ModuleType) and each not in modules
            if is_new_module and _is_read(each.__name__, home):
                modules.add(each)
                if _package(each.__name__) != "inspect_ai":
                    held.extend([vars(each)[name] for name in names if name in vars(each)])
        return [self.digest(each, home) for each in [code, *held]]


def _is_read(module: str | None, home: str) -> bool:
    """Tell whether to look into something from this module."""
    if _is_standard(module):
        return False
    is_installed = not {"site-packages", "dist-packages"}.isdisjoint(
        PurePath(_file_of(module)).parts
    )
    return not home or _package(module) in (home, "inspect_ai") or not is_installed


def _contents(value: Any, home: str) -> list[Any]:
    """Return what an object is made of, as far as that can be seen."""
    match value:
        case list() | tuple():
            return list(value)
        case CodeType():
            return [value.co_code, value.co_consts, value.co_names]
        case MethodType():
            return [value.__func__, value.__self__]
        case staticmethod() | classmethod():
            return [value.__func__]
        case property():
            return [value.fget]
        case functools.partial():
            return [value.func, value.args, value.keywords]
        case re.Pattern():
            return [value.pattern, value.flags]
        case string.Template():
            return [value.template]
        case np.ndarray():
            is_flat = value.dtype != object
            return [hashlib.sha256(value.tobytes()).digest() if is_flat else value.tolist()]
        case Model():
            return [model_identity(value), generation_settings(value.config)]
        case GenerateConfig():
            return [generation_settings(value)]
        case ChatMessageBase():  # whose id is new in every run
            return [value.model_dump(exclude={"id"}, exclude_none=True)]
        case BaseModel():  # without blank fields, which a new release may add
            return [{name: each for name, each in value if each is not None}]
        case ModuleType() | logging.Logger():
            return []
        case type():
            return [value.__qualname__, *_members(value, home)]
    # An object from another library is looked into only if it may be a solver, which is callable.
    # Any other, such as an API client, counts only by the name of its class.
    if not _is_read(type(value).__module__, home or ("" if callable(value) else "__main__")):
        # A cache around a function of the user's still has that function.
        return [type(value).__qualname__, getattr(value, "__dict__", {}).get("__wrapped__")]
    fields = getattr(value, "__dict__", {})
    slots = [getattr(value, name, None) for name in getattr(type(value), "__slots__", ())]
    return [type(value), {k: x for k, x in fields.items() if not k.startswith("__")}, slots]


def _members(kind: type, home: str) -> list[Any]:
    """Return a class's methods and constants, with those that it inherits."""
    return [
        member
        for base in kind.__mro__
        if _is_read(base.__module__, home)
        if _package(base.__module__) != "inspect_ai"
        for name, member in vars(base).items()
        if name == "__call__" or not name.startswith("__")
    ]
