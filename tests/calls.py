"""Functions for other processes to import."""

import os


def grade(arm, item):
    return item % 10 < {"a": 5, "b": 8, "c": 6}[arm]


def crash(arm, item):
    os._exit(1)


def fail_once(folder, arm, item):
    if not (mark := folder / f"{arm}{item}").exists():
        mark.touch()
        raise OSError("The server is busy.")
    return grade(arm, item)


def leave_a_mark(folder, arm, item):
    (folder / os.urandom(8).hex()).touch()
    return 0.5
