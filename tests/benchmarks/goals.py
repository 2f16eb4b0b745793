"""A goal's time and memory, beside the best arm's: python tests/benchmarks/goals.py DATA."""

import resource
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from toptwo import PairedRace, SequentialTest
from toptwo.envs import ScoreTable
from toptwo.goals import BeatControl, BeatValue, TopK

from timing import ratio, seconds, whole_runs


def many_arms(spread, count):
    """Compare TopK(1000) with the best arm, on 2,000 synthetic rates."""
    wins = np.random.default_rng(0).binomial(count, np.linspace(0.5 - spread, 0.5 + spread, 2000))

    def forecast(goal):
        test = SequentialTest(goal=goal).fit_summary(
            range(2000), wins / count, counts=[count] * 2000
        )
        return seconds(test.forecast)

    with tempfile.TemporaryDirectory() as folder:
        rows = "".join(f"a{arm},{each},{count}\n" for arm, each in enumerate(wins))
        (path := Path(folder, "rates.csv")).write_text("arm,won,n\n" + rows)

        def analyze(*flags):
            command = [sys.executable, "-m", "toptwo", "analyze", path, *flags]
            command += "--successes", "won", "--trials", "n"
            return seconds(lambda: subprocess.run(command, check=True, capture_output=True))

        commands = ratio(partial(analyze, "--top", "1000"), analyze, 3)
    forecasts = ratio(partial(forecast, TopK(1000)), partial(forecast, None), 3)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1000
    print(
        f"rates .5 +- {spread}, n={count:,}: forecast {forecasts[0]:.2f} ({forecasts[1]:.2f} s), "
        f"analyze {commands[0]:.2f} ({commands[1]:.2f} s), {peak:.0f} MB"
    )


def main(folder):
    for spread, count in (0, 100), (0.3, 100), (0.1, 10_000), (0.3, 10_000), (0.3, 10**7):
        many_arms(spread, count)
    for name in "mmlu_pro", "alpaca_eval_2":
        scores = np.genfromtxt(Path(folder, f"{name}_matrix.csv"), delimiter=",")[1:, 1:]
        env = ScoreTable(scores)
        sixth = int(np.argsort(-env.means)[5])
        for goal in TopK(5), BeatControl(sixth), BeatValue(0.5):
            times = (whole_runs(env, 5, PairedRace, goal=each) for each in (goal, None))
            print(f"{name}, {goal}: a score takes {ratio(*times)[0]:.2f} of the best arm's")


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
