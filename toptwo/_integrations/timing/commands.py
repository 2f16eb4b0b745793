"""Running one command, and ending the child processes that it leaves behind."""

from __future__ import annotations

import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

from toptwo._utils.validation import show

_OUTPUT_SHOWN = 4000  # bytes, from the end
_QUOTED = re.compile(r"""'[^']*'|"(?:\\.|[^"\\])*"|\\.""")
ENDING_SIGNALS = [
    getattr(signal, name)
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT")
    if hasattr(signal, name)
]


class CommandFailed(ValueError):
    """A command did not succeed, so its time means nothing."""

    def __init__(self, message: str, may_have_output: bool = False) -> None:
        super().__init__(message)
        self.may_have_output, self.output = may_have_output, ""


class Command:
    """A command to run.

    Its child processes are ended when it ends, unless `keeps_children` is set. That is for a
    command that starts something which the other commands need, such as a server.
    """

    def __init__(
        self, text: str, in_shell: bool, timeout: float | None, keeps_children: bool = False
    ) -> None:
        self.text, self.in_shell, self.timeout = text, in_shell, timeout
        self.keeps_children, self.parents = keeps_children, list[subprocess.Popen[bytes]]()
        if not text.strip():
            raise ValueError("A command is empty.")
        if not in_shell and re.search(r"[|<>;&]", _QUOTED.sub("", text)):
            raise ValueError(f"The command {show(text)} needs a shell, so add --shell.")
        try:
            self.arguments = text if in_shell or sys.platform == "win32" else shlex.split(text)
        except ValueError as error:
            raise ValueError(f"The command {show(text)} cannot be read: {error}.") from None

    def run(self) -> float:
        """Return the seconds that it took. Its output is dropped, since keeping it takes time."""
        return self._run(subprocess.DEVNULL)

    def run_untimed(self) -> None:
        """Run it, and if it fails, raise an error that has the end of its output."""
        with tempfile.TemporaryFile(buffering=0) as output:
            try:
                self._run(output)
            except CommandFailed as failure:
                output.seek(max(output.seek(0, os.SEEK_END) - _OUTPUT_SHOWN, 0))
                failure.output = output.read().decode(errors="replace")
                raise

    def output_when_run_again(self, prepare: Command | None) -> str:
        """Run a command that has failed once more, and return a message with what it printed."""
        try:
            for command in filter(None, [prepare, self]):
                command.run_untimed()
        except CommandFailed as failure:
            return (
                failure.output
                and f"When it was run again to see its output, it printed:\n{failure.output}"
            )
        return "When it was run again to see its output, it did not fail."

    def end_children(self) -> None:
        """End every process that its runs have left."""
        while self.parents:
            _end(self.parents.pop())

    def _run(self, output: int | IO[bytes]) -> float:
        # Waiting with a timeout would poll, and so round the time up.
        alarm = threading.Timer(min(self.timeout or 0, threading.TIMEOUT_MAX), self._end_latest)
        try:
            with _interrupts_held_back():  # or Ctrl-C could come before we can end the process
                start = time.perf_counter()
                process = subprocess.Popen(
                    self.arguments,
                    shell=self.in_shell,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,  # so that all its children can be ended together
                )
                self.parents.append(process)
                if self.timeout is not None:
                    alarm.start()
            status, seconds = process.wait(), time.perf_counter() - start
        except OSError as error:
            raise CommandFailed(
                f"The command {show(self.text)} cannot start: {error.strerror}."
            ) from None
        finally:
            alarm.cancel()
            if not self.keeps_children:
                self.end_children()
        # Forget the process groups that are now empty, since the system may reuse their ids.
        self.parents = list(filter(_has_children, self.parents))
        if self.timeout is not None and seconds >= self.timeout:
            raise CommandFailed(
                f"The command {show(self.text)} ran for longer than the timeout of "
                f"{self.timeout:g} seconds."
            )
        if status:
            raise CommandFailed(f"The command {show(self.text)} failed with status {status}.", True)
        return seconds

    def _end_latest(self) -> None:
        for process in self.parents[-1:]:
            _end(process)


@contextmanager
def _interrupts_held_back() -> Iterator[None]:
    """Put off the handlers of Ctrl-C and its like until the end of the block."""
    caught: list[int] = []
    handlers = {}
    if threading.current_thread() is threading.main_thread():  # no other thread is interrupted
        for kind in ENDING_SIGNALS:
            if callable(signal.getsignal(kind)):
                handlers[kind] = signal.signal(kind, lambda number, _: caught.append(number))
    try:
        yield
    finally:
        for kind, handler in handlers.items():
            signal.signal(kind, handler)
        if caught:
            signal.raise_signal(caught[0])


def _has_children(process: subprocess.Popen[bytes]) -> bool:
    with suppress(OSError):
        if sys.platform != "win32":
            os.killpg(process.pid, 0)
            return True
    return False


def _end(process: subprocess.Popen[bytes]) -> None:
    with suppress(OSError):
        if sys.platform == "win32":
            if process.returncode is not None:  # Windows finds children only by a live parent
                return
            subprocess.run(
                ["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True, check=False
            )
        else:
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()
