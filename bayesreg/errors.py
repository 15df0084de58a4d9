"""The package's one error and its warnings."""

import os
import warnings


class BayesregError(ValueError):
    """A refusal. The message names the cause and, where there is one, the way out."""


class ComputationError(BayesregError):
    """What only trying can show, as when memory runs short or a fold cannot be fitted."""


class OutOfMemoryError(ComputationError, MemoryError):
    """A refusal that a handler of either kind catches."""


class BayesregWarning(UserWarning):
    """Something about the data or the result that the user should know."""


class ConvergenceWarning(BayesregWarning):
    """The chains, or an optimiser, cannot be trusted yet."""


def refuse(obstacle: str | None) -> None:
    """An *obstacle* is a sentence on why a result does not exist. There is none if it does."""
    if obstacle:
        raise BayesregError(obstacle)


def warn(message: str, category: type[Warning] = BayesregWarning) -> None:
    """Warn at the user's own line, however deep the call."""
    warnings.warn(message, category, skip_file_prefixes=(os.path.dirname(__file__) + os.sep,))
