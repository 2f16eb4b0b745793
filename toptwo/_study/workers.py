"""Sends work through joblib, and ends the workers if the caller gives up."""

from __future__ import annotations

import os
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

_Result = TypeVar("_Result")


class _LocalFlag:
    """A flag that tells worker threads to end, since joblib cannot end them.

    joblib does kill worker processes, so the copy that a process gets is never set.
    """

    def __init__(self) -> None:
        self._event = threading.Event()
        self.set, self.is_set = self._event.set, self._event.is_set

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return _LocalFlag, ()


class _Poller:
    """Reads the flag at most ten times a second, since on a cluster that is a network call."""

    def __init__(self, flag: Any) -> None:
        self.flag, self.due, self.cancelled = flag, 0.0, False

    def __call__(self) -> bool:
        if not self.cancelled and time.monotonic() >= self.due:
            self.cancelled, self.due = self.flag.is_set(), time.monotonic() + 0.1
        return self.cancelled


def _stop_flag(backend: object) -> Any:
    distributed, client = sys.modules.get("distributed"), getattr(backend, "client", None)
    if distributed and isinstance(client, distributed.Client):
        # Dask cancels only the tasks that have not begun.
        return distributed.Event(f"toptwo-{os.urandom(8).hex()}", client=client)
    return _LocalFlag()


@contextmanager
def dispatch(
    function: Callable[..., _Result],
    jobs: Iterable[tuple[Any, ...]],
    n_jobs: int | None,
    prefer_threads: bool,
) -> Iterator[Iterable[_Result]]:
    """Yield the results of `function(*job, cancelled)`, in order.

    The function should return soon after `cancelled()` becomes true.
    """
    import joblib

    backend, configured = joblib.parallel.get_active_backend()
    if n_jobs is None:
        n_jobs = configured  # joblib itself would drop it on hearing of a preference for threads
    flag = _stop_flag(backend)
    parallel = joblib.Parallel(
        n_jobs,
        prefer="threads" if prefer_threads else None,
        batch_size=1,
        return_as="generator" if backend.supports_return_generator else "list",
    )
    results: Iterable[_Result] = ()
    try:
        results = parallel(joblib.delayed(function)(*job, _Poller(flag)) for job in jobs)
        yield results
    except BaseException:
        with suppress(Exception):  # a lost cluster must not hide the error that we are handling
            flag.set()
        if isinstance(results, Generator):
            results.close()
        raise
