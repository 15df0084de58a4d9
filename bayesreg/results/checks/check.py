"""What a check reads, and what it gives."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesreg._util.types import Floats
from bayesreg.encoding.dataset import Dataset
from bayesreg.estimates.mode.columns import training_predictor
from bayesreg.model import Regression
from bayesreg.results import points
from bayesreg.results.posterior import Posterior

FALSE_ALARMS = 1e-4  # the share of sound models that one check may fail by chance


@dataclass(frozen=True)
class Check:
    """`finding` is a sentence that states the `figure`.

    If the check failed, `cure` tells the analyst what to do, and `in_plain_words` tells a report's reader
    what follows. One that passes with a remark may have those too.
    """

    name: str
    figure: float
    passed: bool
    finding: str
    cure: str = ""
    in_plain_words: str = ""

    @property
    def message(self) -> str:
        return f"{self.finding} {self.cure}".strip()


@dataclass(frozen=True, eq=False)
class Fitted:
    """The model at its posterior mean. It is worked out once for all the checks."""

    posterior: Posterior

    @property
    def data(self) -> Dataset | None:
        return self.posterior.design.data

    @cached_property
    def regression(self) -> Regression:
        """With any dispersion and cluster scales at their medians."""
        return self.posterior.regression.holding(points.held(self.posterior))

    @cached_property
    def sigma(self) -> float:
        return self.posterior.medians["sigma"]

    @cached_property
    def linear(self) -> Floats:
        """The linear predictor of `regression.y`."""
        mean = points.estimate(self.posterior, self.posterior.mean, "posterior mean")
        return self.regression.row_likelihood.leveled(training_predictor(self.regression, mean._coefficients))

    @cached_property
    def working(self) -> tuple[Floats, Floats]:
        """Each row's weight and residual in the least squares that approximates the likelihood."""
        weights, y = self.regression.row_likelihood.working(self.linear, self.sigma)
        return np.asarray(weights, float), y - self.linear
