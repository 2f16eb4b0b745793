"""Bringing the state of an earlier format up to today's. docs/saved_format.rst has the formats."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from toptwo._model.margins import as_shift


def from_format_1(header: dict[str, Any]) -> None:
    """Turn format 1 into format 2. Format 1's rule had no pool, and ruled no arm out for good."""
    if state := header["state"]:
        state |= {"pooling": None, "backlog": None, "retired": []}
        if verdict := state["verdict"]:
            verdict |= {"answer": [verdict["best"]], "accepted": [verdict["best"]]}


def from_format_2(header: dict[str, Any]) -> None:
    """Turn format 2 into format 3, in which every design saves its goal in the same way."""
    if header["parameters"].get("population") == "finite":
        # It was the default, and `fit` would now take it as the user's choice.
        del header["parameters"]["population"]
    if not (state := header["state"]):
        return
    zeros = np.zeros(len(state["arms"]))
    spending = {"prices": None, "costs": zeros, "n_costed": zeros.copy(), "n_unanswered": zeros}
    if n_known := state.get("n_known"):  # these scores cost nothing, and their arms were not saved
        spending["n_costed"] = n_known * np.ones(len(zeros)) / len(zeros)
    state |= {"spending": spending | {"n_timed_out": 0}, "doubts": [], "n_clipped": 0}
    state |= {"leading": None}
    if header["class"] == "PeriodRace":
        state |= {
            "design": "periods",
            "n_judged": len(state["periods"]),
            **_standing(state, header),
        }
    elif header["class"] != "PairedRace":
        state |= {"design": "draws", "late": [], "schedule": None, "goal": _goal_of_draws(state)}
        pooling = state["pooling"] or {"weight": 0, "blend": 0}
        state["weighting"] = {"rules_out": state["pooling"] is not None, "equal_bets": True}
        state["weighting"] |= {"pool": pooling["weight"], "matched": pooling["blend"]}
    elif "log" in state:
        state |= {"design": "log", "is_finite": False, "late": [], "asked": []}
        state |= {"goal": _goal(zeros, zeros), "verdict": None}
    elif "standing" in state:
        state |= {"design": "paired", "leader_weight": 0, **_standing(state, header)}
    else:
        status = np.isin(np.arange(len(state["arms"])), state["survivors"]) - 1.0
        state |= {"design": "paired", "leader_weight": state["chase_weight"]}
        state["goal"] = _goal(status, np.log(np.maximum(state["evidence"], 1e-300)))
        state["verdict"] = {"best": _best_survivor(state, header)} if state["stopped"] else None


def _best_survivor(state: dict[str, Any], header: dict[str, Any]) -> int:
    sign = -1 if header["parameters"]["direction"] == "minimize" else 1
    columns = np.split(state["scores"], np.cumsum(state["counts"], dtype=int)[:-1])
    return int(max(sorted(state["survivors"]), key=lambda arm: sign * math.fsum(columns[arm])))


def _goal(status: Any, records: Any) -> dict[str, Any]:
    zeros = np.zeros(len(status))
    blank = dict.fromkeys(["rivals", "due_counts", "due_costs"], zeros)
    return {"status": status, "records": records, "next_sweep": 0, **blank}


def _goal_of_draws(state: dict[str, Any]) -> dict[str, Any]:
    zeros = np.zeros(len(state["arms"]))
    if saved := state.get("knockout"):
        saved["status"] = np.subtract(saved["in_play"], 1.0)
    elif not (saved := state.get("settling")):
        return _goal(zeros, zeros)
    return {**saved, "records": zeros}


def _standing(state: dict[str, Any], header: dict[str, Any]) -> dict[str, Any]:
    """Return a race's goal and verdict. It had stopped if every arm's evidence was enough."""
    standing, n_arms, goal = state["standing"], len(state["arms"]), header["parameters"]["goal"]
    name, k = (goal["name"], goal["fields"].get("k", 1)) if goal else (None, 1)
    n_claims = n_arms if name == "beat" else k * (n_arms - k)
    stopped = min(standing["evidence"]) > math.log(n_claims / header["parameters"]["delta"])
    return {
        "goal": _goal(standing["status"], standing["evidence"]),
        "verdict": {"best": standing["leader"]} if stopped else None,
    }


def from_format_3(header: dict[str, Any]) -> None:
    """Turn format 3 into format 4.

    Format 4 names the rule, and saves how many claims share delta, and the margins as shifts.
    """
    if not (state := header["state"]):
        return
    parameters = header["parameters"]
    goal, limit = (
        parameters.get("goal") or {"name": None, "fields": {}},
        parameters.get("arm_limit"),
    )
    n, k = limit or len(state["arms"]), goal["fields"].get("k", 1)
    state["n_claims"] = {
        "control": n - 1,
        "beat": n,
        "cheapest": n * n if limit else 2 * (n - 1),
    }.get(goal["name"], n * (n - 1) if limit else k * (n - k))
    state["shifts"] = {
        "epsilon": as_shift("epsilon", parameters.get("epsilon", 0)),
        "within": as_shift("within", goal["fields"].get("within", 0)),
    }
    state["headings"] = ["", "", False]
    if state["design"] in ("paired", "log"):
        duel = {"quantile": "signs", "gaussian": "student"}.get(header["family"]["name"], "bets")
        pools = goal["name"] in (None, "top") and k == 1 and duel != "signs"
        state |= {"rule": f"pooled {duel}" if pools else duel, "known": [], "weights": None}
        state |= {"may_pace": False, "leads": [], "costs_aside": []}


MIGRATIONS = from_format_1, from_format_2, from_format_3
