"""The exceptions and warnings of our own."""


class ExperimentFinished(RuntimeError):
    """Raised by ``ask`` once the rule has stopped, or ``max_samples`` have been asked for.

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
    """A run has ended with no verdict."""
