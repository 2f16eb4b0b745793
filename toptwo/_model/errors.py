"""The exceptions and warnings of our own."""

from typing import NoReturn


class ExperimentFinished(RuntimeError):
    """Raised by ``ask`` once the rule has stopped, or has reached ``max_samples`` or ``budget``.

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
    """Raised when results are told or read before ``start``, ``fit`` or ``fit_stream``.

    It has the same bases as scikit-learn's ``NotFittedError``.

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
    """A run has reached its limit on samples, money or items with no verdict.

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
    """The data seem to break an assumption that the guarantee rests on. See :doc:`/trust`.

    Parameters
    ----------
    message : str
        What was seen, and what to do about it.
    kind : str
        The assumption, such as ``"split"`` or ``"ties"``. It is an attribute too.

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
    """End a call of `ask` that can pay for nothing."""
    raise ExperimentFinished(
        f"The next result would take the spending past budget={budget:,g}, undecided."
    )
