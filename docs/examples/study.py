"""What the reproductions of the paper's figures share."""

import argparse
from pathlib import Path

import numpy as np

import toptwo
from toptwo.envs import BernoulliArms

DELTA = 0.01


def parse_arguments(description, takes_file=False):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--full", action="store_true", help="the paper's numbers of runs")
    parser.add_argument("--images", type=Path, metavar="FOLDER", help="save box plots here")
    if takes_file:
        parser.add_argument(
            "file", nargs="?", help="a table of yields, with columns arm and reward"
        )
        parser.add_argument("--bounds", nargs=2, type=float, default=(0, 10_000))
    return parser.parse_args()


def rules(env=None, resampling=False, **params):
    """Return the paper's algorithms. The fixed one, an oracle, needs the environment."""
    pairs = ["EB-TC", "EB-TCI", "TS-TC", "TS-TCI"] + ["EB-RS", "TS-RS"] * resampling
    found = {name: toptwo.TopTwoIdentifier(*name.split("-"), **params) for name in pairs}
    found["Kinf-DKM"] = toptwo.DKMIdentifier(**params)
    found["KL-LUCB"] = toptwo.LUCBIdentifier("kl", **params)
    if env is not None:
        found["fixed"] = oracle(env, **params)
    found["uniform"] = toptwo.UniformIdentifier(**params)
    return found


def oracle(env, **params):
    return toptwo.FixedAllocationIdentifier(toptwo.optimal_allocation(env).weights, **params)


def random_bernoulli(n_arms):
    """Return a maker of instances with one mean of 0.6, and the rest on [0.2, 0.5], 0.01 apart."""

    def instance(rng):
        # Spreading sorted uniforms by the gap has the same law as rejecting the close ones.
        slack = 0.3 - 0.01 * (n_arms - 2)
        means = 0.2 + np.sort(rng.uniform(0, slack, n_arms - 1)) + 0.01 * np.arange(n_arms - 1)
        return BernoulliArms([0.6, *rng.permutation(means)])

    return instance


def report(title, identifiers, env, n_runs, options, image=None):
    """Compare the identifiers, print their summary, and return the results."""
    results = toptwo.compare(identifiers, env, n_runs, n_jobs=-1, random_state=0)
    print(f"{title}\n{results}\n", flush=True)
    if options.images and image:
        from toptwo import plot

        ax = plot.sample_sizes(results)
        # A stalled run would flatten every box.
        top = 1.3 * max(np.quantile(runs.n_samples, 0.85) for runs in results.values())
        ax.set(title=title, ylim=(0, top))
        ax.figure.savefig(options.images / f"{image}.png", dpi=80)
    return results


def report_oracle(instance, n_runs, **params):
    """Print the fixed rule's samples on random instances, each with weights of its own."""
    rng = np.random.default_rng(0)
    envs = [instance(rng) for _ in range(n_runs)]
    samples = [oracle(env, random_state=rng, **params).fit_stream(env).n_samples_ for env in envs]
    error = np.std(samples, ddof=1) / np.sqrt(n_runs)
    print(f"fixed, on {n_runs:,} other instances: {np.mean(samples):,.0f} ({error:,.0f})\n")
