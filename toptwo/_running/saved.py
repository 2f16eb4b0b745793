"""Opening a saved file or a checkpoint as an experiment. docs/saved_format.rst defines them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from toptwo._core.support.state import State, require
from toptwo._designs.independent import baselines
from toptwo._designs.independent.sampler import Sampler
from toptwo._designs.independent.top_two import TopTwo
from toptwo._designs.judge import restore
from toptwo._experiment.experiment import Experiment
from toptwo._experiment.saving.archive import Saved, explaining_damage, read_archive
from toptwo._model.families.registry import _check_family

from .checkpoint import is_checkpoint, read_checkpoint
from .draws import DrawPlan, VotePlan
from .journal import Entry
from .plan import Plan
from .scores import ScorePlan

_PLANS: dict[str, Any] = {"draws": DrawPlan, "paired": ScorePlan, "votes": VotePlan}
_SAMPLERS: dict[str, type[Sampler]] = {
    "SequentialTest": Sampler,
    "TopTwoIdentifier": TopTwo,
    "CustomIdentifier": baselines.Custom,
    "UniformIdentifier": baselines.Uniform,
    "FixedAllocationIdentifier": baselines.Fixed,
    "LUCBIdentifier": baselines.Lucb,
    "DKMIdentifier": baselines.Dkm,
    "TrackAndStopIdentifier": baselines.Tracking,
}
_DESIGNS = {  # the designs that a file saved by each class may have
    "PairedRace": ["paired", "log"],
    "PeriodRace": ["periods"],
    "PreferenceRace": ["votes"],
} | {name: ["draws"] for name in _SAMPLERS}


def plan_for(experiment: Experiment[Any], env: Any) -> Plan:
    """Return the plan that chooses this experiment's slow calls and takes their results."""
    plan: Plan = _PLANS[experiment.comparer.saved_as](experiment, env)
    return plan


class SavedFile(NamedTuple):
    """What a file holds."""

    name: str
    saved: Saved
    entries: list[Entry] | None  # the events since then, if it is a checkpoint

    @classmethod
    def read(cls, name: str) -> SavedFile:
        """Read a file of any format."""
        if not is_checkpoint(name):
            with open(name, "rb") as file:
                return cls(name, read_archive(name, file), None)
        snapshot, _, entries, _ = read_checkpoint(name)
        if snapshot is None:
            raise ValueError(f"{name} is damaged or truncated: it ends before its experiment does.")
        return cls(name, snapshot, entries)

    def experiment(self, defaults: Mapping[str, Any]) -> Experiment[Any] | None:
        """Return the experiment, if it had started. `defaults` are for parameters it lacks."""
        class_name, parameters, family, state = self.saved
        with explaining_damage(self.name):
            require("state", state is not None or self.entries is None)
            if state is None:
                return None
            require("design", state["design"] in _DESIGNS[class_name])
            parameters = {**defaults, **parameters}
            sampler = _SAMPLERS.get(class_name, Sampler).of(parameters)
            experiment = restore(parameters, _check_family(family), State(state), sampler)
            if self.entries is not None:
                (plan := plan_for(experiment, None)).replay(self.entries)
                plan.settle()
        return experiment
