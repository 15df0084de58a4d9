"""The marginal likelihood of σ and the spread under a Normal prior, with the coefficients integrated out."""

from __future__ import annotations

import math

import numpy as np

from bayesreg._util.types import Floats
from bayesreg.design.least_squares import Spectrum
from bayesreg.model.regression import Regression

_LARGEST_LOG = 300.0  # of a number that is then squared


class NormalEvidence:
    """With ρ = spread/σ, y has variance σ²·(1 + ρ²d²) along a direction of singular value d, and else σ².

    `spectrum` is that of Z times the prior sds at a spread of 1.
    """

    def __init__(self, spectrum: Spectrum, dof: int) -> None:
        self.singular, self.dof, self._spectrum, floor = spectrum.singular, dof, spectrum, spectrum.floor
        self.y_length = math.hypot(math.sqrt(floor), *spectrum.response)
        unit = self.y_length or 1.0  # shares of y's sum of squares cannot underflow, whatever its units are
        self._shares, self._floor_share = (spectrum.response / unit) ** 2, (math.sqrt(floor) / unit) ** 2

    @classmethod
    def of(cls, regression: Regression) -> NormalEvidence:
        """For Gaussian noise."""
        return cls(regression.design.reduced.spectrum(regression.unit_sd), regression.design.dof)

    def log_density(self, log_sigma: Floats, log_ratio: Floats) -> Floats:
        """log p(y | σ, ρ) = −ν·log σ − ½·Σ log(1 + ρ²d²) − misfit²/2σ², up to a constant."""
        variances = self._variances(log_ratio)
        with np.errstate(over="ignore"):
            squares = (self._misfit(variances) * np.exp(-log_sigma)) ** 2
        return -self.dof * log_sigma - 0.5 * (self._spectrum.log_determinants(log_ratio) + squares)

    def best_log_sigma(self, log_ratio: Floats, prior_squares: float = 0.0) -> Floats:
        """The likeliest at each ρ. An inverse-gamma prior on σ² adds `prior_squares` to misfit²."""
        length = np.hypot(self._misfit(self._variances(log_ratio)), math.sqrt(prior_squares))
        return np.log(length / math.sqrt(self.dof))

    def _variances(self, log_ratio: Floats) -> Floats:
        """1 + ρ²d², with a row for each ρ."""
        return 1 + np.exp(np.minimum(log_ratio[:, None] + np.log(self.singular), _LARGEST_LOG)) ** 2

    def _misfit(self, variances: Floats) -> Floats:
        """The length of y, once each direction is divided by its sd over σ."""
        return self.y_length * np.sqrt(self._floor_share + (1 / variances) @ self._shares)


def rough_sigma(regression: Regression) -> float:
    """σ if it is fixed, and otherwise a quick estimate from ridge regression, for laying out grids."""
    if isinstance(regression.sigma, float):
        return regression.sigma
    evidence = NormalEvidence.of(regression)
    if evidence.y_length == 0 or len(evidence.singular) == 0:
        return regression.design.y_sd or 1.0
    # Where Z can fit any y, the likelihood may rise all the way to σ = 0.
    weakest = 1e8 if regression.design.reduced.rank < evidence.dof else 1.0
    log_ratio = np.log(np.geomspace(0.01 / evidence.singular[0], weakest / evidence.singular[-1], 100))
    log_sigma = evidence.best_log_sigma(log_ratio)
    return math.exp(log_sigma[np.argmax(evidence.log_density(log_sigma, log_ratio))])
