"""Ordered classes: the cumulative logit model, P(y ≤ k) = logistic(cutₖ − linear predictor).

A level between two cuts has the probability logistic(upper − η)·logistic(η − lower)·(1 − exp(−gap)), which
keeps its digits in both tails. Solvers and samplers hold an intercept and the gaps between the cuts, and set
a weighted mean of the cuts at 0. The weights make the intercept nearly independent of the gaps.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from bayesreg._numba.compiled import compiled
from bayesreg._util.newton import minimize
from bayesreg._util.types import Floats, Indices
from bayesreg.encoding.columns.cells import label
from bayesreg.encoding.dataset import Dataset, or_one
from bayesreg.encoding.encoder import Encoder
from bayesreg.errors import BayesregError
from bayesreg.families import elementary
from bayesreg.families.base import CURVATURES, SLOPES, VALUES, Family, Intercepts
from bayesreg.families.links import CumulativeLogit
from bayesreg.families.ordered_classes import OrderedClasses
from bayesreg.families.row_likelihood import HeldOutLikelihood, Pairs, RankLikelihood
from bayesreg.priors.hyperpriors import Parameter, Uniform

CUTS = Intercepts("cut", -1.0, "between")

_FAR = 1e300  # the cut beyond the lowest or the highest level


class _Layout(NamedTuple):
    """The parts of theta, which ends with the number of levels. All but the first two are worked out."""

    gaps: Floats
    anchor: Floats  # the cuts' weights
    edges: Floats  # the cuts, with one beyond each end
    by_level: Floats
    by_edge: Floats
    above: Floats  # by row, the probability of a higher level than its own
    below: Floats


@compiled
def _layout(theta: Floats, n: int) -> _Layout:
    levels = int(theta[len(theta) - 1])
    work = theta[2 * levels - 2 :]
    by_row = work[3 * levels + 2 :]
    return _Layout(
        gaps=theta[1 : levels - 1],
        anchor=theta[levels - 1 : 2 * levels - 2],
        edges=work[: levels + 1],
        by_level=work[levels + 1 : 2 * levels + 1],
        by_edge=work[2 * levels + 1 : 3 * levels + 2],
        above=by_row[:n],
        below=by_row[n : 2 * n],
    )


@compiled
def _rows(y: Floats, linear: Floats, weights: Floats, theta: Floats, out: Floats) -> float:
    at, values, slopes, curvatures = _layout(theta, len(y)), out[VALUES], out[SLOPES], out[CURVATURES]
    edges, above, below, center, total = at.edges, at.above, at.below, 0.0, 0.0
    edges[0], edges[1], edges[len(edges) - 1] = -_FAR, 0.0, _FAR
    at.by_level[0] = at.by_level[len(at.by_level) - 1] = 0.0
    for k in range(len(at.gaps)):
        edges[k + 2], at.by_level[k + 1] = edges[k + 1] + at.gaps[k], math.log(-math.expm1(-at.gaps[k]))
        center += at.anchor[k + 1] * edges[k + 2]
    for i in range(len(y)):
        level = np.uintp(np.intp(y[i]))
        above[i] = linear[i] + center - edges[level + np.uintp(1)]
        below[i], values[i] = edges[level] - center - linear[i], at.by_level[level]
    for i in range(len(y)):
        slopes[i] = elementary.exp(-abs(above[i]))
    for i in range(len(y)):
        curvatures[i] = elementary.exp(-abs(below[i]))
    for i in range(len(y)):
        values[i] -= elementary.log((1.0 + slopes[i]) * (1.0 + curvatures[i]))
    for i in range(len(y)):
        values[i] = weights[i] * (values[i] - max(above[i], 0.0) - max(below[i], 0.0))
        total += values[i]
    for i in range(len(y)):
        inverse = 1.0 / ((1.0 + slopes[i]) * (1.0 + curvatures[i]))
        up, down = slopes[i] * (1.0 + curvatures[i]) * inverse, curvatures[i] * (1.0 + slopes[i]) * inverse
        above[i], below[i] = 1.0 - up if above[i] > 0 else up, 1.0 - down if below[i] > 0 else down
        slopes[i] = weights[i] * (below[i] - above[i])
        curvatures[i] = weights[i] * (up * (1.0 - up) + down * (1.0 - down))
    return total


@compiled
def _in_gaps(y: Floats, linear: Floats, weights: Floats, theta: Floats, out: Floats) -> float:
    total, at = _rows(y, linear, weights, theta, out), _layout(theta, len(y))
    for k in range(len(at.by_level)):
        at.by_level[k] = at.by_edge[k] = at.by_edge[k + 1] = 0.0
    for i in range(len(y)):
        level = np.uintp(np.intp(y[i]))
        at.by_level[level] += weights[i]
        at.by_edge[level] -= weights[i] * at.below[i]
        at.by_edge[level + np.uintp(1)] += weights[i] * at.above[i]
    whole, higher, share = 0.0, 0.0, 0.0
    for k in range(len(at.anchor)):
        whole += at.by_edge[k + 1]
    for k in range(len(at.gaps) - 1, -1, -1):
        higher, share = higher + at.by_edge[k + 2], share + at.anchor[k + 1]
        out[SLOPES, k] = higher - share * whole + at.by_level[k + 1] / math.expm1(at.gaps[k])
    return total


@dataclass(frozen=True)
class Ordinal(Family):
    """The proportional odds model for ordered classes, as in R's `polr`.

    P(y ≤ k) = logistic(cutₖ − linear predictor), so a positive coefficient favours the higher levels. The cut
    points take the intercept's place and have a flat prior. They are `cut` in the posterior, and `cuts` in an
    estimate. Wherever a prior involves σ, it is 1. No Python package has this penalised fit, so there is no
    `Fit.penalized`.

    Parameters
    ----------
    levels
        The response's levels, from the lowest. By default they are those of an ordered Categorical, or whole
        numbers in their order. Text needs them to be given. A level that no row has is left out, the limit is
        100 levels, and cross-validation needs two rows of each.
    """

    levels: Any = None
    _held: Mapping[str, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    label = "ordinal"
    purpose = "for ordered classes (cumulative logit)"
    link = CumulativeLogit()
    has_sigma = False
    is_log_concave = True
    intercepts = CUTS
    unit_noise_variance = math.pi**2 / 3
    tail_index = math.inf
    rows = staticmethod(_rows)

    in_gaps = staticmethod(_in_gaps)

    def __post_init__(self) -> None:
        if self.levels is None:
            return
        is_list = isinstance(self.levels, Iterable) and not isinstance(self.levels, str | set | frozenset)
        values = (
            [each.item() if isinstance(each, np.generic) else each for each in self.levels] if is_list else []
        )
        if not 2 <= len(values) == len(set(map(label, values))):
            raise BayesregError(
                f"levels (--levels) must list two or more different levels in order, not {self.levels!r}."
            )
        plain = (each if isinstance(each, str | int | float) else label(each) for each in values)
        object.__setattr__(self, "levels", tuple(plain))

    def __repr__(self) -> str:
        return "Ordinal()" if self.levels is None else f"Ordinal(levels={list(self.levels)!r})"

    @property
    def response(self) -> OrderedClasses:
        return OrderedClasses(self.levels)

    def with_defaults(self, encoder: Encoder) -> Self:
        return type(self)(encoder.classes)

    @property
    def gaps(self) -> dict[str, Parameter]:
        names = (f"gap[{label(each)}]" for each in (self.levels or ())[1:-1])
        return {name: self._held.get(name, Uniform()) for name in names}

    @property
    def coords(self) -> dict[str, list[str]]:
        return {str(CUTS.dim): [f"{label(low)}|{label(high)}" for low, high in pairwise(self.levels)]}

    def holding(self, values: Mapping[str, Any]) -> Self:
        """With its gaps, for fitting. Its array methods need the centred cuts, along their last axis."""
        held, own = copy.copy(self), {CUTS.centered, *self.gaps}
        object.__setattr__(
            held, "_held", {**self._held, **{name: values[name] for name in own & values.keys()}}
        )
        return held

    def given(self, data: Dataset) -> CumulativeLikelihood:
        return CumulativeLikelihood(self, data)

    def log_density(self, y: Floats, linear: Floats, sigma: Any, precisions: Any) -> Floats:
        return _log_probability(self._cut(y - 1), self._cut(y), linear)

    def cdf(self, y: Floats, linear: Floats, sigma: Any, precisions: Any) -> Floats:
        return self.link.inverse(self._cut(y) - linear)

    def draw(self, rng: np.random.Generator, linear: Floats, sigma: Any, precisions: Any) -> Floats:
        latent, cuts = rng.logistic(linear), np.moveaxis(self._held[CUTS.centered], -1, 0)
        return sum((latent > cut for cut in cuts), np.zeros(linear.shape))

    def predicted(self, linear: Floats) -> Floats:
        """Each level's probability, along a new last axis."""
        levels = np.arange(len(self.levels), dtype=float)
        return np.exp(np.stack([self.log_density(k, linear, 1.0, 1.0) for k in levels], axis=-1))

    def working(self, y: Floats, linear: Floats, sigma: float, weights: Floats) -> tuple[Floats, Floats]:
        raise TypeError("The working values depend on the other rows, through the cuts. Use `given`.")

    def peak(self, y: Floats, sigma: float, precisions: Floats, frequencies: Floats) -> tuple[Floats, Floats]:
        """Between the level's cuts, or at its only one."""
        lower, upper = self._cut(np.maximum(y - 1, 0)), self._cut(np.minimum(y, len(self.levels) - 2))
        return (lower + upper) / 2, frequencies / (2 + (upper - lower) ** 2 / 4)

    def observe(self, name: str, linear: Any, sigma: Any, precisions: Any, observed: Any, dims: str) -> Any:
        import pymc as pm

        cuts = self._held[CUTS.centered]
        return pm.OrderedLogistic(name, linear, cuts, compute_p=False, observed=observed, dims=dims)

    def _cut(self, y: Floats) -> Floats:
        """The one above each level, which broadcasts against any draws."""
        edges = _edges(np.asarray(self._held[CUTS.centered]))
        places = np.clip(y + 1, 0, edges.shape[-1] - 1).astype(np.intp)
        return edges.reshape(-1)[np.arange(0, edges.size, edges.shape[-1]).reshape(edges.shape[:-1]) + places]


class CumulativeLikelihood(RankLikelihood):
    """Unless the family holds the gaps, they are the most likely for each linear predictor."""

    family: Ordinal

    def log_likelihood(self, linear: Floats, sigma: float) -> Floats:
        return np.apply_along_axis(lambda each: self._values(self._cuts(each), each), -1, linear)

    def working(self, linear: Floats, sigma: float) -> tuple[Floats, Floats]:
        sides, curvatures = self._sides(self._cuts(linear), linear)
        return self.family.working_from(linear, sides[0] - sides[1], curvatures.sum(axis=0), self.weights)

    def absorbed(self, columns: Floats, linear: Floats) -> Floats:
        """Gaps that are not held follow the linear predictor."""
        if self._are_held:
            return columns[:, :0]
        cuts, moves = self._cuts(linear), np.pad(self._from_gaps, ((1, 1), (0, 0)))
        lower, upper = self._sides(cuts, linear)[1]
        crossed = lower[:, None] * moves[self._levels] + upper[:, None] * moves[self._levels + 1]
        curvature = self._along(self._from_gaps, self._derivatives(cuts, linear)[1])
        return np.linalg.solve(np.linalg.cholesky(curvature), (columns @ crossed).T).T

    @cached_property
    def saturated(self) -> float:
        return 0.0

    def of_held_out(self, rows: Dataset) -> HeldOutLikelihood:
        def at(linear: Floats, trained: Callable[[], Floats]) -> Floats:
            family = self.family.holding({CUTS.centered: self._cuts(trained())})
            return or_one(rows.frequencies) * family.log_density(rows.y, linear, 1.0, 1.0)

        return HeldOutLikelihood(at, 0.0)

    def leveled(self, linear: Floats) -> Floats:
        return linear - self._anchor @ self.best_cuts(linear)

    def suggested(self) -> Floats:
        """The middle of each level's share."""
        middles = self.family.link((np.cumsum(self._totals) - self._totals / 2) / self._totals.sum())
        return middles[self._levels] - self._anchor @ self._null_cuts

    def of_single_rows(self, linear: Floats, sigma: float) -> Callable[[Any, Floats], Floats]:
        family = self.family.holding({CUTS.centered: self._cuts(linear)})
        return lambda rows, at: family.log_density(self.data.y[rows, None], at, 1.0, 1.0)

    def theta(self) -> Floats:
        levels, n = len(self._totals), len(self._levels)
        theta = np.append(np.ones(5 * levels + 2 * n), levels)
        _layout(theta, n).anchor[:] = self._anchor
        return theta

    def best_gaps(self, linear: Floats) -> dict[str, float]:
        gaps = np.diff(self._best(linear, self._from_gaps))
        return dict(zip(self.family.gaps, gaps.tolist(), strict=True))

    def gap_curvature(self, linear: Floats) -> Floats:
        cuts = self._cuts(linear)
        moves = self._from_gaps * np.diff(cuts)
        return moves.T @ self._derivatives(cuts, linear)[1] @ moves + np.eye(len(cuts) - 1)

    def centered_intercepts(self, intercept: Floats, gaps: Floats) -> Floats:
        return gaps @ self._from_gaps.T - intercept[:, None]

    def best_cuts(self, linear: Floats) -> Floats:
        mean = np.average(linear, weights=self.weights)
        return mean + self._best(linear - mean, np.eye(len(self._anchor)))

    def intercept_variable(self, name: str) -> Any:
        import pymc as pm

        from bayesreg.priors.improper import Flat

        return Flat(
            name, self.best_cuts(self.offset), transform=pm.distributions.transforms.ordered, dims=CUTS.dim
        )

    @property
    def can_separate(self) -> bool:
        return True

    def pairs(self, linear: Floats) -> Pairs:
        """Each row with the highest of the level below it."""
        highest = np.lexsort([linear, self._levels])[np.cumsum(np.bincount(self._levels)) - 1]
        rows = np.flatnonzero(self._levels)
        return Pairs(rows, highest[self._levels[rows] - 1])

    @cached_property
    def _levels(self) -> Indices:
        return self.data.y.astype(np.intp)

    @cached_property
    def _totals(self) -> Floats:
        if lack := self.family.response.lack(self.data.y):
            raise BayesregError(f"The cut points need {lack}. Merge that level with a neighbour.")
        return np.bincount(self._levels, self.weights)

    @cached_property
    def _null_cuts(self) -> Floats:
        return np.log(np.cumsum(self._totals)[:-1] / np.cumsum(self._totals[::-1])[-2::-1])

    @cached_property
    def _anchor(self) -> Floats:
        """Each cut's part in the curvature of the intercept, with no effects."""
        parts = (self._totals[1:] + self._totals[:-1]) / np.cosh(self._null_cuts / 2) ** 2
        return parts / parts.sum()

    @cached_property
    def _from_gaps(self) -> Floats:
        """The matrix that gives the cuts."""
        sums = np.tri(len(self._anchor), len(self._anchor) - 1, -1)
        return sums - self._anchor @ sums

    @cached_property
    def _are_held(self) -> bool:
        return all(isinstance(each, float) for each in self.family.gaps.values())

    @cached_property
    def _last(self) -> list[tuple[Floats, Floats]]:
        """A linear predictor and its cuts, since a step of Newton's asks for them several times."""
        return [(np.zeros(0), np.zeros(0))]

    def _cuts(self, linear: Floats) -> Floats:
        if self._are_held:
            return self._from_gaps @ np.array(list(self.family.gaps.values()))
        known, cuts = self._last[0]
        if not np.array_equal(known, linear):
            self._last[0] = linear.copy(), (cuts := self._best(linear, self._from_gaps))
        return cuts

    def _along(self, directions: Floats, curvature: Floats) -> Floats:
        """With a little more, since levels that are separated leave a gap with no curvature at all."""
        matrix = directions.T @ curvature @ directions
        return matrix + 1e-12 * np.diag(np.diag(matrix) + self._totals.min())

    def _best(self, linear: Floats, directions: Floats) -> Floats:
        """The most likely cuts that these directions reach, by Newton's method."""

        def objective(cuts: Floats) -> float:
            return -float(self._values(cuts, linear).sum()) if np.all(np.diff(cuts) > 0) else math.inf

        def propose(cuts: Floats) -> Floats:
            slopes, curvature = self._derivatives(cuts, linear)
            return cuts + directions @ np.linalg.solve(
                self._along(directions, curvature), slopes @ directions
            )

        spread = math.sqrt(1 + np.var(linear) / self.family.unit_noise_variance)
        start = self._from_gaps @ np.diff(spread * self._null_cuts)
        return minimize(objective, propose, lambda a, b: np.abs(a - b).max(), start, 1e-7 * spread).point

    def _values(self, cuts: Floats, linear: Floats) -> Floats:
        edges = _edges(cuts)
        return self.weights * _log_probability(edges[self._levels], edges[self._levels + 1], linear)

    def _sides(self, cuts: Floats, linear: Floats) -> tuple[Floats, Floats]:
        """Each row's weighted probabilities of a lower level and of a higher, and their curvatures."""
        edges = _edges(cuts)
        distances = np.array([edges[self._levels] - linear, linear - edges[self._levels + 1]])
        odds = np.exp(-np.minimum(np.abs(distances), 200.0))
        lesser = self.weights * odds / (1 + odds)
        return np.where(distances > 0, self.weights - lesser, lesser), lesser / (1 + odds)

    def _derivatives(self, cuts: Floats, linear: Floats) -> tuple[Floats, Floats]:
        """The slopes in the cuts, and the matrix of curvatures."""
        (below, above), (of_below, of_above) = (
            (np.bincount(self._levels, lower)[1:], np.bincount(self._levels, upper)[:-1])
            for lower, upper in self._sides(cuts, linear)
        )
        differences, tails = np.diff(np.eye(len(cuts)), axis=0), np.exp(-np.diff(cuts))
        widths = -np.expm1(-np.diff(cuts))
        pulls = self._totals[1:-1] * tails / widths
        curvature = np.diag(of_below + of_above) + differences.T * (pulls / widths) @ differences
        return above - below + pulls @ differences, curvature


def _edges(cuts: Floats) -> Floats:
    beyond = np.full((*cuts.shape[:-1], 1), _FAR)
    return np.concatenate([-beyond, cuts, beyond], axis=-1)


def _log_probability(lower: Floats, upper: Floats, linear: Floats) -> Floats:
    above, below = linear - upper, lower - linear
    odds = np.exp(-np.minimum(np.abs(above), 50.0)), np.exp(-np.minimum(np.abs(below), 50.0))
    tails = np.log1p(odds[0] + odds[1] + odds[0] * odds[1]) + np.maximum(above, 0.0) + np.maximum(below, 0.0)
    return np.log(-np.expm1(np.maximum(lower - upper, -50.0))) - tails
