"""The command line. Each command is a module with a function `main`."""

from __future__ import annotations

import importlib
import shlex
import sys
import warnings
from collections.abc import Sequence

from toptwo._model.errors import AssumptionWarning, UndecidedWarning
from toptwo._utils.spelling import spelt_as
from toptwo._utils.text import printable

from .arguments import parse
from .output import note, write
from .spelling import Flags


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status.

    The status is 2 for bad input and 130 after Ctrl-C. Otherwise it is 0, unless --require sets it.
    """
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")  # labels may be in any script
    options = parse(argv)
    options.typed = shlex.join(["toptwo", *(sys.argv[1:] if argv is None else argv)])
    try:
        spelling = Flags("run" if options.command == "run" else "analyze")
        with warnings.catch_warnings(), spelt_as(spelling):
            warnings.simplefilter("default", UserWarning)
            for reported in AssumptionWarning, UndecidedWarning:
                warnings.simplefilter("ignore", reported)
            warnings.showwarning = lambda message, *_, **__: note(str(message))
            status: int = importlib.import_module(f".{options.command}", __name__).main(options)
    except (ValueError, OSError, ImportError) as error:
        message = str(error)
        if isinstance(error, OSError) and error.filename:
            message = f"{error.filename}: {error.strerror}"
        lines = [
            *f"toptwo: error: {message}".split("\n"),
            *getattr(error, "output", "").splitlines(),
        ]
        write(sys.stderr, *map(printable, lines))
        return 2
    except KeyboardInterrupt:
        return 130
    return status
