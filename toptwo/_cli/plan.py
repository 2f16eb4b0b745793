"""`toptwo plan`."""

from __future__ import annotations

import json
import sys
from argparse import Namespace

from toptwo._analysis.options.declared import Options
from toptwo._analysis.planning.functions import USUAL_POWER, plan_test
from toptwo._analysis.question import advice_on

from .arguments import given_options
from .output import note, write


def main(arguments: Namespace) -> int:
    """Say how many samples and days a test will take."""
    for advice in advice_on(options := Options(**given_options(arguments))):
        note(advice)
    planned = plan_test(
        options,
        per_day=arguments.per_day,
        power=USUAL_POWER if arguments.power is None else arguments.power,
        paired=bool(arguments.paired),
        samples=arguments.samples,
        save=arguments.save,
    )
    write(sys.stdout, json.dumps(planned.to_dict()) if arguments.json else str(planned))
    return 0
