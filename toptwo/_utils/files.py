"""Writing a file so that a crash leaves the old one whole."""

from __future__ import annotations

import contextlib
import errno
import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

_PAUSES = 0.01, 0.03, 0.1, 0.3, 0.6, 1.0  # seconds


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a file that takes the path's place only once it is whole and on the disk."""
    if os.path.basename(path) in ("", ".", ".."):  # Path would drop a final slash
        raise IsADirectoryError(errno.EISDIR, "This names a folder, not a file", os.fspath(path))
    target = Path(path).resolve()
    partial = target.with_name(f".toptwo-{os.urandom(8).hex()}.partial")
    try:
        with open(partial, "xb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        _replace(partial, target)
    except OSError as error:
        if error.filename == str(partial):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def _replace(source: Path, target: Path) -> None:
    # Windows refuses while a reader, a virus scanner or a sync client has the file open.
    for pause in _PAUSES:
        with contextlib.suppress(PermissionError):
            return os.replace(source, target)
        time.sleep(pause)
    return os.replace(source, target)
