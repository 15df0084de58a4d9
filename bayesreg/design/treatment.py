"""The ridge regression of an unpenalised column on the penalised ones.

Shrinking the controls leaves part of their effect in a treatment that they predict (Hahn, Carvalho, Puelz and
He 2018). Its fitted values, as a further unpenalised column, take that part back.

A reduced problem has the flat columns projected out, so this needs no factorisation of its own. Take the
penalised columns at unit length, with a prior sd of ρ times the noise. Let c be their products with the unit
vector that is left of the treatment beside the other flat columns, S = (I + ρ²·Z'Z)⁻¹, and s = 1 + ρ²·c'Sc.
Then the ridge coefficients are ρ²·Sc/s, and the marginal likelihood is |S|^½·s^(ν/2).
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from bayesreg._util.types import Floats, Indices
from bayesreg.design.least_squares import ReducedProblem, Spectrum, column_norms, dependent_columns

_ODDS = np.geomspace(1e-4, 1e4, 65)  # of the share of the treatment's variance that is explained
_ORTHOGONAL = 1e-8  # the length of c in a balanced design


@dataclass(frozen=True, eq=False)
class TreatmentRidge:
    """For the flat columns at `places` in a reduced problem with `dof` degrees of freedom, one to a row.

    The share that is explained has a uniform prior, as under `R2(1, 1)`.
    """

    reduced: ReducedProblem
    dof: int
    places: Indices

    @cached_property
    def products(self) -> Floats:
        """c."""
        flats = len(system := self.reduced.flat_system)
        directions = linalg.solve_triangular(system[:, :flats], np.eye(flats))[self.places]
        directions /= column_norms(directions.T)[:, None]
        return directions @ system[:, flats:-1] / self.reduced.lengths

    @cached_property
    def log_bayes_factors(self) -> Floats:
        """Against penalised columns that predict nothing."""
        return np.logaddexp.reduce(self._log_posterior, axis=1)

    @property
    def explained(self) -> Floats:
        """The posterior mean of the share."""
        return self._posterior @ (_ODDS / (1 + _ODDS))

    @cached_property
    def coefficients(self) -> Floats:
        """The posterior mean, for columns of unit length, up to a factor."""
        weights = self._posterior * self._variances / self._growth
        taken = self._coordinates * (weights @ (1 - self._shrinkage))
        return weights.sum(axis=1)[:, None] * self.products - self._spectrum.combine(taken)

    def shrunk(self, vectors: Floats, variance: float) -> Floats:
        """S times each row, at ρ² = `variance`."""
        taken = 1 - 1 / (1 + variance * self._spectrum.singular**2)
        return vectors - self._spectrum.combine(self._spectrum.coordinates(vectors) * taken)

    def fitted_columns(self) -> Floats:
        """By row, the combinations of the penalised columns that give fitted values of unit length.

        Any that adds nothing to the flat columns and to those before it is left out.
        """
        reduced = self.reduced
        is_predicted = column_norms(self.products.T) > _ORTHOGONAL
        combinations, flats = self.coefficients[is_predicted] / reduced.lengths, len(reduced.flat_system)
        if not len(combinations):
            return combinations
        fitted = np.vstack([reduced.flat_system[:, flats:-1] @ combinations.T, reduced.Z @ combinations.T])
        is_new = ~dependent_columns(np.hstack([np.eye(len(fitted), flats), fitted]))[flats:]
        return (combinations / column_norms(fitted)[:, None])[is_new]

    @cached_property
    def _spectrum(self) -> Spectrum:
        return self.reduced.spectrum(1 / self.reduced.lengths, towards=self.products)

    @cached_property
    def _coordinates(self) -> Floats:
        return self._spectrum.coordinates(self.products)

    @cached_property
    def _variances(self) -> Floats:
        """ρ² at each of the odds."""
        return _ODDS * (self.dof + 1) / len(self.reduced.lengths)

    @cached_property
    def _shrinkage(self) -> Floats:
        """The eigenvalues of S, by ρ and direction."""
        return 1 / (1 + self._variances[:, None] * self._spectrum.singular**2)

    @cached_property
    def _growth(self) -> Floats:
        """s, by treatment and ρ."""
        squares = self._coordinates**2
        outside = np.maximum(np.sum(self.products**2, axis=1) - squares.sum(axis=1), 0.0)
        return 1 + self._variances * (outside[:, None] + squares @ self._shrinkage.T)

    @cached_property
    def _log_posterior(self) -> Floats:
        prior = _ODDS / (1 + _ODDS) ** 2
        log_determinants = self._spectrum.log_determinants(np.log(self._variances) / 2)
        evidence = (self.dof * np.log(self._growth) - log_determinants) / 2
        return np.log(prior / prior.sum()) + evidence

    @cached_property
    def _posterior(self) -> Floats:
        return np.exp(self._log_posterior - self.log_bayes_factors[:, None])
