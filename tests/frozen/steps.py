"""Notes what each step of a case returns, warns of or raises."""

import contextlib
import dis
import hashlib
import warnings
from pathlib import Path

import numpy as np

FORMATS = {"markdown": "report.md", "html": "report.html", "csv": "report.csv"}


class Steps:
    def __init__(self):
        self.found = {}

    @contextlib.contextmanager
    def step(self, label):
        """Yield a dict for the step's results. An error ends the step, and the case goes on."""
        results = {}
        with warnings.catch_warnings(record=True, action="always") as caught:
            try:
                yield results
            except Exception as error:
                ending = "refusal" if is_deliberate(error) else "exception"
                results[ending] = f"{type(error).__name__}: {error}"
        # The other categories depend on what was imported or collected during the step.
        kept = [x for x in caught if issubclass(x.category, UserWarning | RuntimeWarning)]
        results["warnings"] = [f"{x.category.__name__}: {x.message}" for x in kept]
        assert label not in self.found, f"Two steps are called {label!r}."
        self.found[label] = plain(results)


def is_deliberate(error):
    """Tell whether toptwo itself raised the error, as opposed to tripping over something."""
    last = error.__traceback__
    while last.tb_next:
        last = last.tb_next
    frame = last.tb_frame
    if frame.f_code.co_filename.endswith(".pyx"):
        return isinstance(error, ValueError)
    is_own = frame.f_globals.get("__name__", "").startswith("toptwo")
    is_raised = is_own and dis.opname[frame.f_code.co_code[last.tb_lasti]] == "RAISE_VARARGS"
    return is_raised and not isinstance(error, AssertionError | NotImplementedError)


def plain(value):
    """Return the value in the types that JSON has."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    return value if value is None or isinstance(value, str | int | float) else repr(value)


def digest(values):
    """Return a short stand-in for a long sequence of labels."""
    return f"{len(values)}, {hashlib.sha256(repr(plain(values)).encode()).hexdigest()[:16]}"


def saved_forms(report):
    for path in FORMATS.values():
        report.save(path)
    return {name: Path(path).read_text(encoding="utf-8") for name, path in FORMATS.items()}
