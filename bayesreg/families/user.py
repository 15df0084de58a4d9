"""What is known of a likelihood that the user wrote in PyMC, without its code."""

import math
from dataclasses import dataclass
from typing import Any, NoReturn

from bayesreg.errors import BayesregError
from bayesreg.families.base import Family
from bayesreg.families.bernoulli import Bernoulli
from bayesreg.families.links import Link
from bayesreg.families.responses import Counts, Response, TwoClasses

_RESPONSES = {"real": Response(), "class": TwoClasses(), "count": Counts()}


def _refuse(*arguments: Any, **options: Any) -> NoReturn:
    raise BayesregError(
        "This needs one of bayesreg's own families, and the fit is of your own PyMC model. fit.predict, "
        "fit.loo and fit.map use your likelihood."
    )


class _UnknownLink(Link):
    """Its author knows whether exp(coefficient) means anything."""

    __call__ = inverse = _refuse


@dataclass(frozen=True, repr=False)
class UserLikelihood(Family):
    """It stands in a regression for the family. Every formula refuses, so none can answer for another model.

    Parameters
    ----------
    distribution
        In words.
    observed
        The name of the variable that has one value for each row. None if no one variable is the likelihood.
    variables
        The names of those that the user added, which a summary shows.
    values
        What the observed variable holds: "real", "class" or "count".
    has_atoms
        Whether a continuous response has some values of positive probability, as a censored one does.
    terms
        The names of all that the likelihood uses beside the regression, such as a slope added to `mu`.
    beliefs
        The names of the potentials and observed variables that are not of the rows, and so act as priors.
    """

    distribution: str = ""
    observed: str | None = None
    variables: tuple[str, ...] = ()
    values: str = "real"
    has_sigma: bool = True
    unit_noise_variance: float = 1.0
    has_atoms: bool = False
    terms: tuple[str, ...] = ()
    beliefs: tuple[str, ...] = ()

    label = "pymc"
    link = _UnknownLink()
    is_built_in = False
    is_log_concave = False  # as far as is known
    tail_index = math.inf
    rows = staticmethod(_refuse)
    observe = log_density = draw = cdf = quantile = _refuse

    def __post_init__(self) -> None:
        if self.values not in _RESPONSES:
            raise ValueError(f"a response cannot hold {self.values!r}")

    def __repr__(self) -> str:
        return f"{self.distribution}, in your own PyMC model"

    @property
    def purpose(self) -> str:
        return f"with the analyst's own kind of noise ({self.distribution})"

    @property
    def response(self) -> Response:
        return _RESPONSES[self.values]

    @property
    def variance(self) -> Any:
        """That of two classes is the same under any likelihood."""
        return Bernoulli().variance if self.values == "class" else None
