"""The estimators, through each way of giving them results, and `simulate`."""

import random
from functools import partial

import numpy as np
from steps import digest, saved_forms
from tables import draw, labels_of, levels_of, table_of

import toptwo
from toptwo import envs, families, goals

ARMS = labels_of(3).tolist()
PRICES = {"A": 1.0, "B": 2.0, "C": 4.0}
FAMILIES = {
    "bernoulli": families.Bernoulli(),
    "bounded": families.Bounded(0, 10),
    "clipped": families.Bounded(0, 10, clip=True),
    "gaussian": families.Gaussian(),
    "sigma": families.Gaussian(3.5),
    "poisson": families.Poisson(),
    "exponential": families.Exponential(),
    "median": families.Quantile(0.5),
    "quantile": families.Quantile(0.8),
}
IDENTIFIERS = {
    "toptwo": toptwo.TopTwoIdentifier,
    "thompson": partial(toptwo.TopTwoIdentifier, "TS", "TC", beta=0.5),
    "resampled": partial(toptwo.TopTwoIdentifier, "UCB", "RS", tracking=True),
    "glr": partial(toptwo.TopTwoIdentifier, stopping="glr"),
    "gk16": partial(toptwo.TopTwoIdentifier, stopping="gk16", beta="ids"),
    "uniform": toptwo.UniformIdentifier,
    "fixed": partial(toptwo.FixedAllocationIdentifier, [0.2, 0.3, 0.5]),
    "lucb": toptwo.LUCBIdentifier,
    "dkm": toptwo.DKMIdentifier,
    "tracking": toptwo.TrackAndStopIdentifier,
    "custom": partial(toptwo.CustomIdentifier, lambda state, rng: rng.integers(3)),
}
ESTIMATORS = IDENTIFIERS | {
    "sequential": toptwo.SequentialTest,
    "paired": partial(toptwo.PairedRace, population="infinite"),
    "finite": partial(toptwo.PairedRace, population="finite"),
    "periods": toptwo.PeriodRace,
    "votes": toptwo.PreferenceRace,
}
RACES = "paired", "finite"
# A fixed list keeps the record the same when an estimator gains an attribute.
ATTRIBUTES = (
    "arms_ counts_ means_ estimates_ pending_ best_arm_ answer_ accepted_ stopped_ n_samples_ "
    "spent_ statistic_ threshold_ p_value_ candidates_ n_calls_ allocation_"
)


def note(steps, label, estimator):
    """Record all that the estimator shows. Each method has its own step, since some refuse."""
    with steps.step(f"{label}, attributes") as results:
        results |= {name: getattr(estimator, name, "absent") for name in ATTRIBUTES.split()}
    for method in "confidence_intervals", "difference_intervals", "rank_intervals":
        with steps.step(f"{label}, {method}") as results:
            results[method] = getattr(estimator, method)()
    with steps.step(f"{label}, lifts") as results:
        results["lifts"] = estimator.difference_intervals("A", relative=True)
    with steps.step(f"{label}, forecast") as results:
        found, names = estimator.forecast(), ("low", "median", "high", "epsilon", "cost", "note")
        results["forecast"] = {name: getattr(found, name) for name in names}
    with steps.step(f"{label}, report") as results:
        results["report"] = str(estimator.report())


class Trial:
    """An estimator, with a seeded world that answers what it asks for."""

    def __init__(self, kind, family, goal, steps, rng):
        self.kind, self.family, self.steps, self.rng = kind, family, steps, rng
        self.scale = 1 if family == "bernoulli" or kind == "votes" else 10
        self.levels = dict(zip(ARMS, levels_of(3, "clear"), strict=True)) | {"D": 0.85}
        self.parameters = {"delta": 0.05, "random_state": 1, "max_samples": 1500}
        if kind != "votes":
            self.parameters["family"] = FAMILIES[family]
        self.parameters |= {
            "best": {},
            "minimize": {"direction": "minimize"},
            "percent": {"epsilon": "10%"},
            "expect": {"expect": (0.4 * self.scale, 0.6 * self.scale)},
            "top": {"goal": goals.TopK(2)},
            "control": {"goal": goals.BeatControl("A")},
            "within": {"goal": goals.BeatControl("B", 0.1 * self.scale)},
            "beat": {"goal": goals.BeatValue(0.4 * self.scale)},
            "cheapest": {"goal": goals.Cheapest(0.1 * self.scale), "prices": PRICES},
        }[goal]

    def make(self, **more):
        self.estimator = ESTIMATORS[self.kind](**self.parameters | more)
        return self.estimator

    def start(self, **more):
        return self.make(**more).start(ARMS, *[400] * (self.kind in RACES))

    def results(self, arms):
        return draw(self.rng, self.family, np.array([self.levels[arm] for arm in arms]))

    def votes(self, firsts, seconds):
        leads = [self.levels[a] - self.levels[b] for a, b in zip(firsts, seconds, strict=True)]
        return draw(self.rng, "bernoulli", 0.5 + 0.8 * np.array(leads))

    def ask(self, size):
        if self.kind == "periods":
            return self.rng.choice(self.estimator.arms_, 5 * size, p=self.estimator.allocation_)
        if self.kind == "sequential":
            return self.rng.choice(self.estimator.arms_, size)
        return self.estimator.ask(size)

    def tell(self, asked):
        if self.kind == "periods":
            self.estimator.partial_fit(asked, self.results(asked))
        elif self.kind in (*RACES, "votes"):
            arms, others = map(list, zip(*asked, strict=True))
            scores = self.votes(arms, others) if self.kind == "votes" else self.results(arms)
            self.estimator.tell(arms, others, scores)
        else:
            self.estimator.tell(asked, self.results(asked))

    def go_on(self, label, n_batches=200, size=8):
        with self.steps.step(label) as results:
            history = []
            for _ in range(n_batches):
                if self.estimator.stopped_ or not len(asked := self.ask(size)):
                    break
                history.extend(asked)
                self.tell(asked)
                results["asked"] = digest(history)
        self.note(label)

    def note(self, label):
        note(self.steps, label, self.estimator)

    def environment(self):
        """Return one that runs in the compiled loop."""
        levels = {arm: self.levels[arm] for arm in ARMS}
        if self.kind == "votes":
            return envs.PreferenceFunction(lambda a, b: self.votes([a], [b])[0], ARMS)
        samples = {arm: self.results([arm] * 300) for arm in ARMS}
        if self.kind in RACES:
            return envs.ScoreTable(samples, bounds=(-20, 200) if self.scale > 1 else (0, 1))
        means = {arm: self.scale * level for arm, level in levels.items()}
        return {
            "bernoulli": lambda: envs.BernoulliArms(means),
            "bounded": lambda: envs.EmpiricalArms(samples, (0, 10)),
            "sigma": lambda: envs.GaussianArms(means, 3.5),
            "poisson": lambda: envs.PoissonArms(means),
            "exponential": lambda: envs.ExponentialArms(means),
        }.get(self.family, self.function)()

    def function(self):
        """Return an environment that calls Python for each result, and says what it cost."""
        if self.kind == "votes":
            return envs.PreferenceFunction(
                lambda a, b: envs.Result(self.votes([a], [b])[0], 0.5), ARMS
            )

        def result(arm, item_or_rng):
            return envs.Result(self.results([arm])[0], 0.9 * PRICES[arm])

        if self.kind in RACES:
            return envs.ScoreFunction(result, ARMS, 300, bounds=(0, self.scale))
        return envs.FunctionArms(result, ARMS)


def fit(trial):
    design = {"paired": "items gaps", "finite": "finite", "periods": "periods", "votes": "votes"}
    rows, _ = table_of(trial.rng, design.get(trial.kind, "rows"), [], trial.family, 3, "marginal")
    if trial.kind == "votes":
        trial.make().fit(rows["left"], rows["right"], trial.votes(rows["left"], rows["right"]))
    else:
        names = {"question": "items", "day": "periods"}
        more = {keyword: rows[name] for name, keyword in names.items() if name in rows}
        trial.make().fit(rows["arm"], rows["reward"], **more)
    trial.note("fitted")
    with trial.steps.step("saved report") as results:
        results |= saved_forms(trial.estimator.report())
    if trial.kind == "paired":
        trial.estimator.add_items(range(1000, 1050))
    trial.go_on("went on", 5)


def partial_fit(trial):
    estimator = trial.make()
    for label in "first", "second":
        arms = ARMS * 40
        estimator.partial_fit(arms, trial.results(arms), repeats=trial.rng.integers(1, 3, 120))
        trial.note(label)


def fit_summary(trial):
    rows, _ = table_of(trial.rng, "summaries", [], trial.family, 3, "marginal")
    more = {"periods": np.arange(len(rows["n"])) // 3} if trial.kind == "periods" else {}
    trial.make().fit_summary(
        rows["arm"], rows["average"], counts=rows["n"], sds=rows["spread"], **more
    )
    trial.note("fitted")
    trial.go_on("went on", 5)


def ask_tell(trial):
    trial.start()
    trial.go_on("early", 12, size=1)
    # These are told after the stop. A paired race cannot go past an item that is still pending.
    late = trial.ask(6) if trial.kind not in RACES and not trial.estimator.stopped_ else None
    trial.go_on("to the end")
    with trial.steps.step("late results"):
        trial.tell([("A", 399), ("C", 398)] if late is None and trial.kind in RACES else late)
    trial.note("late")


def stream(trial):
    found = trial.make().fit_stream(trial.environment(), trace=True)
    trial.note("streamed")
    with trial.steps.step("trace") as results:
        results["asked"] = digest(found.trace_.counts)
        results["trace"] = {"statistic": found.trace_.statistic, "means": found.trace_.means[-1]}


def budget(trial):
    prices = {} if trial.kind == "votes" else {"prices": PRICES}
    estimator, env = trial.make(budget=40, **prices), trial.function()
    estimator.fit_stream(env)
    trial.note("spent")
    estimator.set_params(budget=900).fit_stream(env, resume=True)
    trial.note("resumed")


def checkpoint(trial):
    env = trial.function()
    trial.make(max_samples=30).fit_stream(env, checkpoint="run.toptwo")
    trial.make(max_samples=200).fit_stream(env, checkpoint="run.toptwo")
    trial.note("resumed")


def change_arms(trial):
    estimator = trial.start(arm_limit=5)
    trial.go_on("three arms", 8)
    estimator.add_arms(["D"])
    trial.go_on("added", 8)
    estimator.retire("B")
    if trial.kind != "sequential":
        trial.go_on("retired")
    else:
        trial.note("retired")


def raise_epsilon(trial):
    trial.levels |= {"B": 0.72}
    estimator = trial.start()
    trial.go_on("near tie", 20)
    is_percent = "epsilon" in trial.parameters
    estimator.set_params(epsilon="40%" if is_percent else 0.25 * trial.scale)
    trial.note("raised")
    trial.go_on("to the end")


def save_load(trial):
    trial.start()
    trial.go_on("before", 3)
    pending = trial.ask(5)
    trial.estimator.save("trial.toptwo")
    trial.estimator = toptwo.load("trial.toptwo")
    trial.note("loaded")
    trial.tell(pending)
    trial.go_on("to the end")


def simulate(trial):
    more = {"period_size": 60} if trial.kind == "periods" else {}
    if trial.kind in IDENTIFIERS:
        more["batch_size"] = int(trial.rng.choice([1, 10]))
    with trial.steps.step("simulate") as results:
        found = toptwo.simulate(trial.make(), trial.environment(), 5, random_state=2, **more)
        names = "n_samples", "best_arm", "stopped", "correct", "counts", "lower_bound"
        results["simulation"] = {name: getattr(found, name) for name in names}
        results["report"] = str(found)


def weighted_race(kind, steps, rng):
    scores = {arm: rng.beta(1 + place, 2, 400) for place, arm in enumerate(ARMS)}
    env = envs.ScoreTable(scores, weights=rng.uniform(0.3, 1, 400))
    note(steps, "streamed", ESTIMATORS[kind](random_state=1).fit_stream(env))


def table_of_votes(steps, rng):
    env = envs.PreferenceTable([[0, 0.3, 0.5], [0.6, 0, 0.7], [0.4, 0.2, 0]])
    note(steps, "streamed", toptwo.PreferenceRace(random_state=1).fit_stream(env))


COMMON = fit, ask_tell, raise_epsilon, save_load
STREAMED = stream, budget, checkpoint
LOGGED = partial_fit, fit_summary
BOUNDED = ["bernoulli", "bounded", "clipped"]
GOALS = ["best", "minimize", "percent", "top", "control", "within", "beat", "cheapest"]
# Each row has estimators, their uses, families and goals, and how many cases each use gets.
CHOICES = [
    (["toptwo"], (*COMMON, *STREAMED, *LOGGED, change_arms), list(FAMILIES), [*GOALS, "expect"], 6),
    (
        list(IDENTIFIERS)[1:],
        (ask_tell, stream, save_load),
        ["bernoulli", "bounded", "sigma"],
        ["best"],
        1,
    ),
    (["sequential"], (*COMMON, *LOGGED, change_arms), list(FAMILIES), [*GOALS, "expect"], 3),
    (["paired"], (*COMMON, *STREAMED), [*BOUNDED, "gaussian", "median"], GOALS, 4),
    (["finite"], (*COMMON, *STREAMED), BOUNDED, GOALS, 2),
    (["periods"], (*COMMON, *LOGGED), BOUNDED, ["best", "minimize", "top", "control", "expect"], 3),
    (["votes"], (*COMMON, *STREAMED), ["bernoulli"], ["best", "control", "within"], 2),
    (["toptwo", "lucb", "paired", "periods"], [simulate], ["bernoulli", "bounded"], ["best"], 2),
]


def run(use, kind, family, goal, steps, rng):
    use(Trial(kind, family, goal, steps, rng))


def cases():
    for kinds, uses, own_families, own_goals, n_cases in CHOICES:
        pairs = [(family, goal) for family in own_families for goal in own_goals]
        for kind, use in ((kind, use) for kind in kinds for use in uses):
            name = f"live {kind} {use.__name__}"
            for family, goal in random.Random(name).sample(pairs, n_cases):
                yield f"{name} {family} {goal}", partial(run, use, kind, family, goal)
    for kind in RACES:
        yield f"live {kind} stream weight", partial(weighted_race, kind)
    yield "live votes stream table", table_of_votes
