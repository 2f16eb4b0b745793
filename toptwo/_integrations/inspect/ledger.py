"""The ledger: a record of every call in a folder, and of the set-up that produced the scores.

The checkpoint belongs to one set of arms. The ledger belongs to the folder, so its scores and its
spending carry over to a race with other arms. Lines are only ever added. docs/saved_format.rst
defines the format.
"""

from __future__ import annotations

import json
import os
import threading
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from toptwo._data.labels import Label
from toptwo._read.tables.tools.inspect_folders import RACE_FILE
from toptwo._running.journal import in_use, lock
from toptwo._utils.validation import show

from .samples import Content, Samples

LEDGER_FILE = "race.jsonl"
_FORMAT = 1


class Call(NamedTuple):
    """One arm on one sample in one epoch."""

    arm: Label
    sample: Any
    epoch: int
    price: float  # the estimator's price for the arm, or 1 if it has none
    cost: float = 0.0  # in dollars, of the model under test
    cached_cost: float = 0.0  # what the answers from Inspect's cache would have cost
    other_cost: float = 0.0  # of graders and any other models
    score: dict[str, Any] | None = None  # the fields of Inspect's Score
    failure: str | None = None  # with a score too, if score_on_error gave one


class Ledger:
    """The open file, which is locked, and all that it holds."""

    def __init__(self, log_dir: str) -> None:
        self.log_dir, self.name = log_dir, os.path.join(log_dir, LEDGER_FILE)
        self.checkpoint = os.path.join(log_dir, RACE_FILE)
        self.calls: list[Call] = []
        # The latest call of each arm, sample and epoch, among those that were scored or failed.
        self.latest: dict[tuple[Label, Any, int], Call] = {}
        self.samples: dict[Any, Content] = {}
        self.unit = ""
        self.race: dict[str, Any] = {}  # what the checkpoint was begun with
        self.is_race_outdated = True  # whether samples or arms have been replaced since then
        self.run: str | None = None  # the id of a run whose logs may hold calls that we lack
        self.run_start = 0  # the number of calls before that run
        self.replaced: set[Label] = set()  # the arms that have changed since that run began
        self.extra_cost = 0.0  # in Inspect's logs but in no call, such as that of a retry
        # For each arm, every set of digests that is known to describe it. See `accept`.
        self._parts: dict[Label, list[dict[str, str]]] = {}
        self._writing = threading.Lock()
        if not os.path.exists(self.name):
            self._refuse_a_lone_checkpoint()
        self._file = open(self.name, "a+b")  # noqa: SIM115
        try:
            self._read()
            self._refuse_a_lone_checkpoint()
        except BaseException:
            self._file.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._file:
            os.fsync(self._file.fileno())

    def _refuse_a_lone_checkpoint(self) -> None:
        if os.path.exists(self.checkpoint) and not self.race:
            raise ValueError(
                f"{self.log_dir} has a race with no record of the prompts, models and settings "
                "that made its scores, so they cannot be reused. Either an earlier version of "
                f"toptwo ran it, or {LEDGER_FILE} was removed. Nothing has been changed: "
                f"toptwo.analyze and toptwo.load still open {self.checkpoint}. To race again, name "
                "another log_dir."
            )

    def _read(self) -> None:
        try:
            lock(self._file)
        except (BlockingIOError, PermissionError):
            raise in_use(self.checkpoint) from None
        self._file.seek(0)
        content = self._file.read()
        whole = content[: content.rfind(b"\n") + 1]  # a kill may have cut the last line short
        for number, line in enumerate(whole.splitlines(), 1):
            try:
                ((kind, value),) = json.loads(line).items()
                self._take(kind, value)
            except (ValueError, TypeError, KeyError, AttributeError) as error:
                raise ValueError(
                    f"Line {number:,} of {self.name} cannot be read: {error}"
                ) from None
        self._file.truncate(len(whole))
        if not whole:
            self.add("format", _FORMAT)

    def _take(self, kind: str, value: Any) -> None:
        match kind:
            case "format" if value == _FORMAT:
                pass
            case "call":
                self.calls.append(call := Call(**value))
                if call.score is not None or call.failure is not None:
                    self.latest[call.arm, call.sample, call.epoch] = call
            # Samples and arms are replaced only while they have no score. Their failures go too.
            case "samples":
                self.samples = {name: Content(*parts) for name, *parts in value}
                self.latest, self.is_race_outdated = {}, True
                self.replaced.update(self._parts)
            case "arm":
                self._parts[value["label"]] = [value["parts"]]
                self.latest = {at: x for at, x in self.latest.items() if x.arm != value["label"]}
                self.is_race_outdated = True
                self.replaced.add(value["label"])
            case "same arm":
                self._parts[value["label"]].append(value["parts"])
            case "unit":
                self.unit = value
            case "race":
                self.race, self.is_race_outdated = value, False
            case "run":
                self.run, self.run_start, self.replaced = value, len(self.calls), set()
            case "extra cost":
                self.extra_cost += value
            case _:
                raise ValueError("it may be from a newer version of toptwo.")

    def add(self, kind: str, value: Any) -> None:
        """Write one line, so that a kill after this loses nothing."""
        line = json.dumps({kind: value})
        with self._writing:
            self._file.write(f"{line}\n".encode())
            self._file.flush()
            self._take(kind, json.loads(line)[kind])

    def bind(self, samples: Samples, unit: str, arms: Mapping[Label, dict[str, str]]) -> None:
        """Refuse a change in the set-up that produced the scores so far, and record what is new."""
        scored = {call.arm for call in self.calls if call.score is not None}
        changes = [samples.match(self.samples)] if scored else []
        if scored and unit != self.unit:
            changes.append(f"the budget's unit (from {self.unit} to {unit})")
        owners: dict[str, list[Label]] = {}
        for label in (label for label in arms if label in scored):
            for part in self._changed_parts(label, arms[label]):
                owners.setdefault(part, []).append(label)
        changes += [f"{part} of {', '.join(map(show, own))}" for part, own in owners.items()]
        if any(changes):
            raise self.refusal("; ".join(filter(None, changes)))
        if samples.contents != self.samples:
            self.add("samples", [[name, *each] for name, each in samples.contents.items()])
        if unit != self.unit:
            self.add("unit", unit)
        for label, parts in arms.items():
            if label not in self._parts or self._changed_parts(label, parts):
                self.add("arm", {"label": label, "parts": parts})

    def refusal(self, change: str) -> ValueError:
        """Return the error for a set-up that has changed since the scores were made."""
        return ValueError(
            f"The scores in {self.log_dir} cannot be reused, since this has changed: {change}. "
            "No call was made. Change it back, or name another log_dir. A changed model or "
            "prompt can also join the race under a new label."
        )

    def _changed_parts(self, label: Label, parts: dict[str, str]) -> list[str]:
        known = self._parts[label]
        names = dict.fromkeys([*known[0], *parts])
        return [x for x in names if all(each.get(x) != parts.get(x) for each in known)]

    def accept(self, label: Label, parts: dict[str, str]) -> None:
        """Record an arm's digests after a run, as another description of the same arm.

        A run can change the digests without changing the arm, by filling a cache or moving a
        counter.
        """
        if self._changed_parts(label, parts):
            self.add("same arm", {"label": label, "parts": parts})

    def set_checkpoint_aside(self) -> None:
        """Rename the checkpoint with a number, as in race.1.toptwo, so a new race can begin."""
        stem, suffix = os.path.splitext(self.checkpoint)
        number = 1
        while os.path.exists(f"{stem}.{number}{suffix}"):
            number += 1
        os.rename(self.checkpoint, f"{stem}.{number}{suffix}")
