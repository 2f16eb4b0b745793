"""The command line."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Sequence

from toptwo._utils.text import printable

from .arguments import make_parser
from .commands import analyze, run
from .report import note


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. The status is 0 for any result, 2 for bad input and 130 after Ctrl-C."""
    options = make_parser().parse_args(argv)
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")  # labels may be in any script
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", UserWarning)  # they may be about the guarantee
            warnings.showwarning = lambda message, *_, **__: note(str(message))
            status = run(options) if options.command == "run" else analyze(options)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or exit would flush again
        return 1
    except (ValueError, OSError, ImportError) as error:
        message = str(error)
        if isinstance(error, OSError) and error.filename:
            message = f"{error.filename}: {error.strerror}"
        print(f"toptwo: error: {printable(message)}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return status
