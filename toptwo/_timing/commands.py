"""Running one command, and leaving no process behind."""

from __future__ import annotations

import os
import re
import shlex
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

from toptwo._utils.validation import show

_OUTPUT_SHOWN = 4000  # bytes, from the end
_QUOTED = re.compile(r"""'[^']*'|"(?:\\.|[^"\\])*"|\\.""")


class CommandFailed(ValueError):
    """A command did not succeed, so its time means nothing."""

    output = ""


class Command:
    """What it prints goes to a file that is read only if it fails."""

    def __init__(self, text: str, in_shell: bool, output: IO[bytes]) -> None:
        self.text, self.in_shell, self.output = text, in_shell, output
        if not text.strip():
            raise ValueError("A command is empty.")
        if not in_shell and re.search(r"[|<>;&]", _QUOTED.sub("", text)):
            raise ValueError(f"The command {show(text)} needs a shell, so add --shell.")
        try:
            self.arguments = text if in_shell or sys.platform == "win32" else shlex.split(text)
        except ValueError as error:
            raise ValueError(f"The command {show(text)} cannot be read: {error}.") from None

    def run(self) -> float:
        """Return the seconds that it took."""
        self.output.seek(0)
        self.output.truncate()
        process = None
        try:
            with _interrupts_held_back():  # or one could come before we have the process to end
                start = time.perf_counter()
                process = subprocess.Popen(
                    self.arguments,
                    shell=self.in_shell,
                    stdin=subprocess.DEVNULL,
                    stdout=self.output,
                    stderr=self.output,
                    start_new_session=True,  # so that all its children can be ended together
                )
            status, seconds = process.wait(), time.perf_counter() - start
        except OSError as error:
            raise CommandFailed(
                f"The command {show(self.text)} cannot start: {error.strerror}."
            ) from None
        except BaseException:
            if process is not None:
                _end(process)
            raise
        if status:
            failure = CommandFailed(f"The command {show(self.text)} failed with status {status}.")
            self.output.seek(max(self.output.seek(0, os.SEEK_END) - _OUTPUT_SHOWN, 0))
            failure.output = self.output.read().decode(errors="replace")
            raise failure
        return seconds


@contextmanager
def _interrupts_held_back() -> Iterator[None]:
    """Put off the handlers of Ctrl-C and SIGTERM until the end of the block."""
    caught: list[int] = []
    handlers = {}
    if threading.current_thread() is threading.main_thread():  # no other thread is interrupted
        for kind in signal.SIGINT, signal.SIGTERM:
            if callable(signal.getsignal(kind)):
                handlers[kind] = signal.signal(kind, lambda number, _: caught.append(number))
    try:
        yield
    finally:
        for kind, handler in handlers.items():
            signal.signal(kind, handler)
        if caught:
            signal.raise_signal(caught[0])


def _end(process: subprocess.Popen[bytes]) -> None:
    with suppress(OSError):
        if sys.platform == "win32":
            subprocess.run(
                ["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True, check=False
            )
        else:
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()
