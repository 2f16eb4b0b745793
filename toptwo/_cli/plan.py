"""`toptwo plan`."""

from __future__ import annotations

import sys
from argparse import Namespace

from toptwo._analysis.options.declared import Options
from toptwo._analysis.planning import plan_test
from toptwo._analysis.question import advice_on

from .arguments import given_options
from .output import note, write


def main(arguments: Namespace) -> int:
    """Say how many samples and days a test will take."""
    for advice in advice_on(options := Options(**given_options(arguments))):
        note(advice)
    write(sys.stdout, str(plan_test(options, arguments.per_day, arguments.save)))
    return 0
