"""Adding to the ledger the calls that only Inspect's logs have, after a run ends or is killed.

Inspect logs a sample before it hands the sample to us, so a kill can come between the two. It never
hands over a sample that Ctrl-C cut off, nor the tries before a retry.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress

from inspect_ai.log import (
    RecoveryNotAvailable,
    list_eval_logs,
    read_eval_log,
    read_eval_log_sample,
    read_eval_log_sample_summaries,
    recover_eval_log,
)

from toptwo._data.labels import Label
from toptwo._read.tables.tools.inspect_folders import RACE_MARK, RACE_SUFFIX

from .arms import Arm
from .calls import keep, unscored_call
from .ledger import Ledger


def close_run(ledger: Ledger, arms: Mapping[Label, Arm]) -> Counter[Label]:
    """Complete the ledger's last run from its logs. Return how many calls each arm has gained."""
    n_before = len(ledger.calls)
    if ledger.run is not None:
        for info in list_eval_logs(ledger.log_dir, recursive=False):
            if RACE_SUFFIX in info.name.rpartition("/")[2]:
                _book(ledger, arms, info.name)
        ledger.add("run", None)
    return Counter(call.arm for call in ledger.calls[n_before:])


def _book(ledger: Ledger, arms: Mapping[Label, Arm], location: str) -> None:
    log = read_eval_log(location, header_only=True)
    mark = (log.eval.metadata or {}).get(RACE_MARK, {})
    if mark.get("run") != ledger.run:
        return
    if log.status == "started":  # Inspect may hold more samples in its buffer
        with suppress(RecoveryNotAvailable):
            log = recover_eval_log(location, overwrite=True)
    label, price = mark["columns"]["arm"], mark["price"]
    arm = None if label in ledger.replaced else arms.get(label)
    booked = {(x.sample, x.epoch) for x in ledger.calls[ledger.run_start :] if x.arm == label}
    for each in read_eval_log_sample_summaries(location) if log.status != "success" else ():
        if (each.id, each.epoch) in booked:
            continue
        if arm is not None and each.scores and not each.error:
            with suppress(ValueError):  # a bad score raises its error when the sample is run again
                keep(ledger, arm, price, read_eval_log_sample(location, each.id, each.epoch))
        else:
            ledger.add("call", unscored_call(label, log.eval.model, each, price)._asdict())
    usage = log.stats.model_usage.get(log.eval.model)
    logged = (usage and usage.total_cost) or 0.0
    rest = logged - sum(x.cost for x in ledger.calls[ledger.run_start :] if x.arm == label)
    if rest > 1e-9 * logged:
        ledger.add("extra cost", rest)
