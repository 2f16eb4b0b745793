"""A folder of Inspect's logs, which may be those of a race."""

from __future__ import annotations

import os
import re

RACE_FILE = "race.toptwo"  # the checkpoint that a race keeps beside its logs
RACE_MARK = "toptwo_race"  # the key in a log's metadata that names its arm in a race
RACE_SUFFIX = "-partial-race"  # ends a raced task's name, in the viewer and in its logs' names

# Inspect's own rule for the name of a log. Its folders also hold other JSON, such as logs.json.
_LOG = re.compile(r".*\.eval|\d{4}-\d\d-\d\dT\d\d[:-]\d\d[:-]\d\d.*\.json")


def with_folders_opened(paths: list[str], takes_checkpoint: bool) -> list[str]:
    """Return the paths, with each folder replaced by the logs in it.

    There is one exception. If `takes_checkpoint` is set, and the only path is a folder whose logs
    are all from a race, return the race's checkpoint.
    """
    found = []
    for path in paths:
        if not os.path.isdir(path):
            found.append(path)
            continue
        names = sorted(filter(_LOG.fullmatch, os.listdir(path)))
        checkpoint = os.path.join(path, RACE_FILE)
        is_one_race = os.path.isfile(checkpoint) and all(RACE_SUFFIX in name for name in names)
        if is_one_race and takes_checkpoint and len(paths) == 1:
            return [checkpoint]
        if not names:
            raise ValueError(
                f"{path} is a folder with no logs of Inspect's directly in it. Name the folder "
                "that holds the logs, or name the files themselves."
            )
        found += [os.path.join(path, name) for name in names]
    return found
