"""The keywords that people bring from other tools, and what to give in their place."""

from __future__ import annotations

from collections.abc import Collection
from difflib import get_close_matches
from numbers import Real
from typing import Any

from toptwo._utils.spelling import option, setting

_OUR_NAMES = {
    "arm": [
        "variant", "variants", "variation", "variant_col", "treatment", "treatment_col",
        "group_col", "model",
    ],
    "reward": [
        "metric", "metric_col", "outcome", "outcome_col", "target", "value", "score", "response",
        "y",
    ],
    "control": ["baseline", "reference", "control_group", "control_variant", "control_name"],
    "unit": ["user", "user_id", "unit_id", "cluster", "cluster_col", "randomization_unit"],
    "by": ["segment", "segments", "groupby", "group_by", "dimension", "breakdown"],
    "per": ["denominator", "denom"],
    "covariate": ["cuped", "pre_period"],
    "within": ["margin", "non_inferiority_margin"],
    "minimize": ["lower_is_better"],
    "seed": ["random_state"],
}  # fmt: skip
_OURS = {theirs: ours for ours, names in _OUR_NAMES.items() for theirs in names}
_ERROR_RATES = "alpha", "significance", "significance_level"
_LEVELS = "confidence", "confidence_level", "conf_level", "ci", "level"
_OF_ESTIMATORS = "Only the estimators, such as TopTwoIdentifier, and toptwo run take it."
_OTHERS = dict.fromkeys(["leader", "challenger", "beta", "stopping"], _OF_ESTIMATORS) | {
    "json": "Call to_dict() on the result.",
    "alternative": "Both directions are always tested, each at the level of delta.",
    "show_only": "It goes inside a metric, as in metrics={'clicks': {'show_only': True}}.",
}


def advice_for(name: str, value: Any, known: Collection[str]) -> tuple[str, dict[str, Any]]:
    """Return advice on a keyword that toptwo lacks, and the options that it stands for, if any."""
    if name in _OURS:
        ours = {_OURS[name]: value}
        is_short = isinstance(value, str | Real)
        return f"Give {setting(**ours) if is_short else option(_OURS[name])} in its place.", ours
    if name in (*_ERROR_RATES, *_LEVELS):
        if not (isinstance(value, Real) and 0 < float(value) < 100):
            return f"Give {option('delta')}, the chance of an error in one direction.", {}
        share = float(value) / (100 if float(value) >= 1 else 1)
        delta = float(f"{(share if name in _ERROR_RATES else 1 - share) / 2:.10g}")
        return (
            f"Give {setting(delta=delta)} in its place. That is the chance of an error in one "
            f"direction, so the intervals have {100 - 200 * delta:.10g}% confidence."
        ), {"delta": delta}
    nearest = (f"Did you mean {option(each)}?" for each in get_close_matches(name, known, 1))
    return _OTHERS.get(name) or next(nearest, ""), {}
