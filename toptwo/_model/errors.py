"""The exceptions and warnings that toptwo defines."""

from typing import NoReturn


class ExperimentFinished(RuntimeError):
    """Raised by ``ask`` when there is nothing more to ask for.

    That is so if the experiment has stopped, has reached ``max_samples`` or ``budget``, or has run
    out of items, or if a doubt withholds its certificate.

    Examples
    --------
    >>> from toptwo import ExperimentFinished, UniformIdentifier
    >>> trial = UniformIdentifier(max_samples=2).start(["a", "b"])
    >>> trial.ask(2)
    ['a', 'b']
    >>> try:
    ...     trial.ask()
    ... except ExperimentFinished:
    ...     print("finished")
    finished
    """


class NotStartedError(ValueError, AttributeError):
    """Raised when you use an estimator before calling ``start``, ``fit`` or ``fit_stream``.

    Like scikit-learn's ``NotFittedError``, it is both a ``ValueError`` and an ``AttributeError``.

    Examples
    --------
    >>> from toptwo import NotStartedError, TopTwoIdentifier
    >>> try:
    ...     TopTwoIdentifier().ask()
    ... except NotStartedError as error:
    ...     print(error)
    This TopTwoIdentifier has not started. Call start or fit first.
    """


class UndecidedWarning(UserWarning):
    """Warns that a run has used up its samples, money or items without certifying an answer.

    A ``PairedRace`` also gives it if many of your scores cannot be used yet, because the race is
    waiting for one that you have not asked for.

    Examples
    --------
    >>> import warnings
    >>> from toptwo import TopTwoIdentifier, UndecidedWarning
    >>> from toptwo.envs import BernoulliArms
    >>> with warnings.catch_warnings(action="ignore", category=UndecidedWarning):
    ...     TopTwoIdentifier(max_samples=9).fit_stream(BernoulliArms([0.5, 0.5])).stopped_
    False
    """


class AssumptionWarning(UserWarning):
    """Warns that the data seem to contradict an assumption of the guarantee. See :doc:`/trust`.

    Parameters
    ----------
    message : str
        What was seen, and what to do about it.
    kind : str
        The kind of doubt, such as ``"split"`` or ``"ties"``. You can read it from the warning's
        attribute ``kind``.

    Examples
    --------
    >>> import warnings
    >>> from toptwo import SequentialTest
    >>> test = SequentialTest(split={"old": 50, "new": 50})
    >>> with warnings.catch_warnings(record=True, action="always") as caught:
    ...     test.fit_summary(["old", "new"], [0.10, 0.12], counts=[20_000, 16_000]).stopped_
    False
    >>> caught[0].message.kind
    'split'
    """

    def __init__(self, message: str = "", kind: str = "") -> None:
        super().__init__(message)
        self.kind = kind


class NoProof(ValueError):
    """The question cannot be answered with a guarantee, for these results and this family."""


def raise_over_budget(budget: float) -> NoReturn:
    """Raise the error of an `ask` whose budget cannot pay for even one more result."""
    raise ExperimentFinished(
        "The experiment is undecided, and the next result would take the spending past "
        f"budget={budget:,g}."
    )
