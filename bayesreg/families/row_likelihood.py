"""A family's likelihood of given rows, as a function of their linear predictor. All fitting reads this."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy import sparse

from bayesreg._util.matrices import Matrix, dense, extremes
from bayesreg._util.types import Floats, Indices
from bayesreg.design.sparse_columns import Columns, column_extremes, without_shifts
from bayesreg.encoding.dataset import Dataset, or_one

if TYPE_CHECKING:
    from bayesreg.families.base import Family

ZERO = -1  # in a pair, it stands for a linear predictor of 0


class Pairs(NamedTuple):
    """Of rows. The likelihood never falls along a direction that raises no `lower` more than its `higher`."""

    higher: Indices
    lower: Indices

    def differences(self, values: Floats) -> Floats:
        """The rows run along the last axis."""
        higher, lower = (np.where(rows == ZERO, 0.0, values[..., rows]) for rows in self)
        return higher - lower

    def matrix(self, rows: int) -> Matrix:
        """The sparse one whose product with the rows' values is their `differences`."""
        places, pairs = np.concatenate(self), np.tile(np.arange(len(self.higher)), 2)
        signs = np.repeat([1.0, -1.0], len(self.higher)) * (places != ZERO)
        return sparse.csr_array((signs, (pairs, places.clip(0))), (len(self.higher), rows))


class HeldOutLikelihood(NamedTuple):
    """`at(linear, trained)` is by held-out row. It calls `trained` if it needs the other rows' predictor."""

    at: Callable[[Floats, Callable[[], Floats]], Floats]
    saturated: float


@dataclass(frozen=True, eq=False)
class RowLikelihood:
    """That of independent rows with a plain intercept. `Family.given` makes it, or a subclass.

    Every linear predictor here has an intercept. A family whose baseline would absorb one ties the two
    together, in a way that leaves the posterior of the rest as it is.
    """

    family: Family
    data: Dataset

    has_exact_curvature = True
    """Whether the working weights are all there is to it. If not, some is `absorbed`."""

    @cached_property
    def weights(self) -> Floats:
        return np.ones(len(self.data.y)) if self.data.weights is None else self.data.weights

    @cached_property
    def offset(self) -> Floats:
        return np.zeros(len(self.data.y)) if self.data.link_offset is None else self.data.link_offset

    def log_likelihood(self, linear: Floats, sigma: float) -> Floats:
        """Of each row, along the last axis of `linear`. The family's parameters must be numbers."""
        data = self.data
        each = self.family.log_density(data.net_y, linear, sigma, or_one(data.precisions))
        return each if data.frequencies is None else data.frequencies * each

    def working(self, linear: Floats, sigma: float) -> tuple[Floats, Floats]:
        """As `Family.working`."""
        data = self.data
        precisions = np.ones(len(data.y)) if data.precisions is None else data.precisions
        weights, working_y = self.family.working(data.net_y, linear, sigma, precisions)
        return weights * or_one(data.frequencies), working_y

    def absorbed(self, columns: Floats, linear: Floats) -> Floats:
        """A row for each column. Their products are what the working weights overstate the curvature by."""
        return columns[:, :0]

    @cached_property
    def saturated(self) -> float:
        """The most that any linear predictor could give."""
        return float(self.log_likelihood(self.family.link(self.data.net_y), 1.0).sum())

    def of_held_out(self, rows: Dataset) -> HeldOutLikelihood:
        """Under a fit of these rows, at σ = 1."""
        other = self.family.given(rows)
        return HeldOutLikelihood(lambda linear, _: other.log_likelihood(linear, 1.0), other.saturated)

    def null_intercept(self) -> float:
        """One that suits the rows about as well as any can with no other terms, to start from."""
        from scipy.optimize import brentq

        data, offset = self.data, self.offset
        start = self.family.null_predictor(data.net_y)
        if self.family.is_additive or (data.link_offset is None and data.weights is None):
            return start

        def excess(intercept: float) -> float:
            return float(self.weights @ (self.family.mean(intercept + offset) - data.net_y))

        return brentq(excess, start - offset.max() - 100, start - offset.min() + 100, xtol=1e-6)

    def leveled(self, linear: Floats) -> Floats:
        """From a posterior's linear predictor, which lacks any intercept that is tied to a baseline."""
        return linear

    # For imputation.

    def suggested(self) -> Floats:
        """A linear predictor at which each row fits well."""
        data = self.data
        return self.family.link(self.family.response.interior(data.net_y, or_one(data.precisions)))

    def of_single_rows(self, linear: Floats, sigma: float) -> Callable[[Any, Floats], Floats]:
        """Of one observation of some rows, at several predictors for each. Any baseline suits `linear`."""
        y, precisions = self.data.net_y, self.data.precisions
        return lambda rows, at: self.family.log_density(
            y[rows, None], at, sigma, or_one(precisions, (rows, None))
        )

    # For the samplers.

    def theta(self) -> Floats:
        """As `Family.rows` takes it. The sampler fills in σ and the parameters."""
        return np.append(np.ones(1 + len(self.family.parameters)), self.family.constants)

    @property
    def level_shares(self) -> Floats:
        """Of a partial likelihood: the rows' shares in the mean that its intercept is tied to."""
        raise NotImplementedError

    def best_gaps(self, linear: Floats) -> dict[str, float]:
        """The most likely values of `Family.gaps`."""
        return {}

    def gap_curvature(self, linear: Floats) -> Floats:
        """Of the log-likelihood in their logarithms, as a matrix."""
        return np.zeros((0, 0))

    def centered_intercepts(self, intercept: Floats, gaps: Floats) -> Floats:
        """Draws of `Family.intercepts`, from a sampler's own."""
        return intercept

    def best_cuts(self, linear: Floats) -> Floats:
        """The most likely cut points, if the family has any."""
        return np.zeros(0)

    # For PyMC. These add variables to the current model.

    def intercept_variable(self, name: str) -> Any:
        """For `Family.intercepts`, if they are not a plain intercept."""
        raise NotImplementedError

    def observe(self, linear: Any, values: Mapping[str, Any]) -> None:
        import pymc as pm

        from bayesreg.families.weighted import Weighted

        data, family = self.data, self.family.holding(values)
        precisions = or_one(data.precisions)
        observed = family.response.observed(data.y, precisions)
        if data.frequencies is None:
            family.observe("y", linear, values["sigma"], precisions, observed, "obs")
        else:
            with pm.Model(coords={"obs": np.arange(len(data.y))}, model=None):
                plain = family.observe("y", linear, values["sigma"], precisions, observed, "obs")
            Weighted("y", plain, data.frequencies, observed=observed.astype(plain.dtype), dims="obs")

    # The directions in which the likelihood never falls, for `model/separation.py`.

    @cached_property
    def pull(self) -> Floats:
        """By row. Its product with such a direction is positive, unless the likelihood is level along it."""
        return self.family.response.unbounded(self.data.net_y)

    @property
    def can_separate(self) -> bool:
        """Whether some linear predictor has every pair strictly in order."""
        return bool(self.pull.all())

    def pairs(self, linear: Floats) -> Pairs:
        """Enough that if these are in order under `linear`, all are."""
        rising, falling = np.flatnonzero(self.pull >= 0), np.flatnonzero(self.pull <= 0)
        return Pairs(
            np.append(rising, np.full(len(falling), ZERO)), np.append(np.full(len(rising), ZERO), falling)
        )

    def one_sided(self, columns: Columns, *, ties: bool, has_intercept: bool) -> tuple[Indices, Floats]:
        """The columns along which, less a pivot, the likelihood never falls; and those pivots.

        On one side of its pivot such a column has only rows that are unbounded upwards, and on the other side
        only rows that are unbounded downwards. With `ties`, any rows may lie on the pivot.
        """
        split, pivots = np.zeros(len(columns), dtype=bool), np.zeros(len(columns))
        rising, falling = (column_extremes(columns, rows) for rows in (self.pull >= 0, self.pull <= 0))
        for sign, bottom, top in ((1, rising[0], falling[1]), (-1, -rising[1], -falling[0])):
            gap = bottom - top if has_intercept else np.minimum(bottom, -top)
            found = gap >= 0 if ties else gap > 0
            split |= found
            if has_intercept:
                pivots[found] = sign * np.nan_to_num((bottom + top)[found] / 2, posinf=0, neginf=0)
        return np.flatnonzero(split), pivots[split]


class RankLikelihood(RowLikelihood):
    """One that reads only the order of the responses. Its baseline would absorb any intercept."""

    has_exact_curvature = False

    def null_intercept(self) -> float:
        return float(np.mean(self.leveled(self.offset) - self.offset))

    @cached_property
    def pull(self) -> Floats:
        """The slopes at no effects, which are a positive combination of all the pairs."""
        linear = self.leveled(np.zeros(len(self.data.y)))
        weights, working_y = self.working(linear, 1.0)
        return weights * (working_y - linear)

    def one_sided(self, columns: Columns, *, ties: bool, has_intercept: bool) -> tuple[Indices, Floats]:
        """Any pivot will do, and a column's usual value disturbs the baseline least."""

        def are_in_order(least: Any) -> Any:
            return least >= 0 if ties else least > 0

        some, pivots = self.pairs(self.pull), {}
        lowest, highest = extremes(without_shifts(columns) @ some.matrix(len(self.pull)).T)
        for sign, least in ((1, lowest), (-1, -highest)):
            for j in np.flatnonzero(are_in_order(least)):
                (column,) = dense(columns[j : j + 1])
                if are_in_order(self.pairs(sign * column).differences(sign * column).min(initial=np.inf)):
                    pivots[j] = np.median(column[some.higher])
        return np.array(sorted(pivots), np.intp), np.array([pivots[j] for j in sorted(pivots)], float)
