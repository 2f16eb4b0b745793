"""Ways to time work, so that only ratios within one run are reported."""

import statistics
import time
import warnings

import numpy as np

from toptwo import TopTwoIdentifier


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def ratio(numerator, denominator, repeats=5):
    """Return the median ratio of two timings taken in turn, and each one's median."""
    numerator(), denominator()  # so that both are warm
    pairs = [(numerator(), denominator()) for _ in range(repeats)]
    first, second = map(statistics.median, zip(*pairs, strict=True))
    return statistics.median(a / b for a, b in pairs), first, second


def yardstick():
    """Return the seconds of one draw of Generator.standard_normal(out=...)."""
    rng, out = np.random.default_rng(0), np.zeros(10_000)
    rng.standard_normal(out=out)
    return seconds(lambda: [rng.standard_normal(out=out) for _ in range(300)]) / (300 * len(out))


def whole_runs(env, n_runs, cls=TopTwoIdentifier, per="round", **params):
    """Return a timing of whole runs from seeds 0, 1, ..., set-up included, a round or a run."""

    def timing():
        identifiers = [cls(random_state=seed, **params) for seed in range(n_runs)]
        total = seconds(lambda: [identifier.fit_stream(env) for identifier in identifiers])
        return total / (sum(each.n_samples_ for each in identifiers) if per == "round" else n_runs)

    return timing


def rounds_between(env, start, end, n_runs=1, **params):
    """Return a timing of a round of EB-TCI between two numbers of samples, with no stop."""

    def timing():
        total = 0.0
        for seed in range(n_runs):
            identifier = TopTwoIdentifier(
                **{"stopping": "glr"} | params, delta=1e-300, random_state=seed
            )
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Reached max_samples")
                identifier.set_params(max_samples=max(start, 1)).fit_stream(env)
                identifier.set_params(max_samples=end)
                total += seconds(lambda each=identifier: each.fit_stream(env, resume=True))
            if identifier.n_samples_ != end:
                raise RuntimeError("The run stopped early.")
        return total / (n_runs * (end - start))

    return timing
