"""Fitting some of the columns to the posterior's fitted values, for each kind of response."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import linalg

from bayesreg._util.newton import minimize
from bayesreg._util.types import Floats, Indices
from bayesreg.design.design import Design
from bayesreg.design.moments import compress
from bayesreg.results.posterior import Posterior

_LAST_STEP = 1e-8  # the change in a linear predictor that ends Newton's method


def reference_of(posterior: Posterior, design: Design) -> _LinearReference | _LinkReference:
    regression, is_additive = posterior.regression, posterior.family.is_additive
    has_baseline = posterior.family.response.has_baseline  # and so no mean, to project on
    if not regression.has_clusters:
        return (_LinearReference if is_additive or has_baseline else _LinkReference)(posterior, design)
    if has_baseline:
        return _ClusteredReference(posterior, design, regression.working(regression.null_linear(), 1.0)[0])
    if is_additive:
        return _ClusteredReference(posterior, design, regression.row_weights)
    return _ClusteredLinkReference(posterior, design)


class _Submodel(NamedTuple):
    scaled: Floats  # the coefficients of its own columns
    centered_intercept: float
    divergence: float
    effects: Floats | None = None  # of the clusters


class _LinearReference:
    """With no link, projection is least squares on the linear predictor, and needs no rows.

    The divergence is half the weighted sum of squared differences, over σ². That is Kullback–Leibler's for
    Gaussian noise. For other noise it is only a distance, whose scale does not affect the choice.
    """

    def __init__(self, posterior: Posterior, design: Design) -> None:
        self.Z = self._root(posterior, design) / posterior.medians["sigma"]
        self.target = self.Z @ design.scaling.to_scaled(posterior.mean)
        self.intercept = float(posterior.centered_intercept.mean())
        self.divergences = posterior.squared_distances(self.Z * design.scaling.scale, self.target) / 2

    def fit(self, columns: Indices) -> _Submodel:
        basis, factor = linalg.qr(self.Z[:, columns], mode="economic")
        inside = basis.T @ self.target
        divergence = np.sum((self.target - basis @ inside) ** 2) / 2
        return _Submodel(linalg.solve_triangular(factor, inside), self.intercept, divergence)

    def _root(self, posterior: Posterior, design: Design) -> Floats:
        return design.root[0]


class _ClusteredReference(_LinearReference):
    """The same by generalised least squares: the effects are integrated out, with their sds at the medians.

    So the intercept and the effects take over what they can of a column that is dropped.
    """

    def __init__(self, posterior: Posterior, design: Design, weights: Floats) -> None:
        self.posterior, self.design, self.weights = posterior, design, weights
        self.clusters, self.effects = posterior.regression.clusters, posterior.effects.mean(axis=0)
        self.scaled = design.scaled(design.dataset.X)
        self.scales = np.median(posterior["cluster_sd"], axis=0) / posterior.medians["sigma"]
        super().__init__(posterior, design)

    def fit(self, columns: Indices) -> _Submodel:
        submodel, lost = super().fit(columns), self.design.scaling.to_scaled(self.posterior.mean).copy()
        lost[columns] -= submodel.scaled
        shift = float(self.means @ lost)
        rest = self.scaled @ lost - shift
        taken = self.clusters.fitted(rest, self.weights, self.scales)
        return submodel._replace(centered_intercept=self.intercept + shift, effects=self.effects + taken)

    def _root(self, posterior: Posterior, design: Design) -> Floats:
        table = np.column_stack([np.ones(design.n), self.scaled])
        table = self.clusters.whitened(table, self.weights, self.scales)
        ones, columns = table[:, 0], table[:, 1:]
        self.means = design.intercept * (ones @ columns) / (ones @ ones)
        return compress(columns - np.outer(ones, self.means))


class _MeanResponses:
    """The posterior's mean of each row's response, and how far a linear predictor is from giving those.

    A dispersion is held at its median. `net` is a linear predictor less the offset.
    """

    def __init__(self, posterior: Posterior, design: Design) -> None:
        self.family, data = posterior.family.holding(posterior.medians), design.rows("Projection")
        self.weights = posterior.regression.row_weights
        self.offset = np.zeros(design.n) if data.offset is None else data.offset
        mean = np.concatenate(
            list(posterior.likelihood.map_mean(lambda _, each: each.mean(axis=1), "Projection"))
        )
        self.linear = self.family.link(mean)
        self.mean = self.family.mean(self.linear)
        self.net, self.best = self.linear - self.offset, self._expected(self.mean, self.linear)

    @property
    def term_sizes(self) -> float:
        """A divergence is a small difference of terms about so large."""
        return float(self.weights @ (1 + np.abs(self.best)))

    def divergence(self, net: Floats) -> float:
        """Kullback–Leibler, from the reference to this linear predictor."""
        return float(self.weights @ (self.best - self._expected(self.mean, net + self.offset)))

    def divergences_of_draws(self, rows: slice, drawn: Floats) -> Floats:
        """From each draw to the mean. The other way, one sure but wrong row could dominate."""
        each = self.family.mean(drawn)
        return self.weights[rows] @ (
            self._expected(each, drawn) - self._expected(each, self.linear[rows, None])
        )

    def derivatives(self, net: Floats) -> tuple[Floats, Floats]:
        """The divergence's slope and its working curvature, in each row's linear predictor."""
        linear = net + self.offset
        curvature, working_y = self.family.working(self.mean, linear, 1.0, self.weights)
        return curvature * (linear - working_y), curvature

    def _expected(self, mean: Floats, linear: Floats) -> Floats:
        """Less a constant. In an exponential family the log density is linear in y, so the mean will do."""
        return self.family.log_density(mean, linear, 1.0, 1.0)


class _LinkReference:
    """Under a link, projection is the family's own regression on the mean fitted values.

    The search runs on that regression's quadratic approximation, `Z` and `target`.
    """

    def __init__(self, posterior: Posterior, design: Design) -> None:
        self.responses = responses = _MeanResponses(posterior, design)
        self.scaled, self.has_intercept = design.scaled(design.dataset.X), design.intercept
        parts = posterior.map_linear(responses.divergences_of_draws, design.dataset.predictors)
        self.divergences = sum(parts, np.zeros(posterior.count))
        _, weights = responses.derivatives(responses.net)
        table = np.column_stack([self.scaled, responses.net])
        table -= design.intercept * np.average(table, axis=0, weights=weights)
        table *= np.sqrt(weights)[:, None]
        self.Z, self.target = table[:, :-1], table[:, -1]

    def fit(self, columns: Indices) -> _Submodel:
        ones = np.ones((len(self.scaled), int(self.has_intercept)))
        basis, factor = linalg.qr(np.hstack([ones, self.scaled[:, columns]]), mode="economic")
        inside = self._minimize(basis) if basis.size else np.zeros(0)
        solution = linalg.solve_triangular(factor, inside)
        intercept = float(solution[0]) if self.has_intercept else 0.0
        return _Submodel(solution[ones.shape[1] :], intercept, self.responses.divergence(basis @ inside))

    def _minimize(self, basis: Floats) -> Floats:
        """The coordinates, in an orthonormal basis, of the linear predictor of least divergence."""

        def propose(inside: Floats) -> Floats:
            slope, curvature = self.responses.derivatives(basis @ inside)
            roots = np.sqrt(curvature)
            return inside - np.linalg.lstsq(roots[:, None] * basis, slope / roots)[0]

        return minimize(
            objective=lambda inside: self.responses.divergence(basis @ inside),
            propose=propose,
            error=lambda inside, proposal: np.abs(basis @ (proposal - inside)).max(),
            start=self.responses.net @ basis,
            tolerance=_LAST_STEP,
            term_sizes=lambda _: self.responses.term_sizes,
        ).point


class _ClusteredLinkReference(_ClusteredReference):
    """Under a link and with clusters, the effects can move too, at the cost that their prior sets.

    The search runs on the quadratic approximation, which is generalised least squares with the working
    weights. So do the draws' divergences, which are then corrected for the link's curve.
    """

    def __init__(self, posterior: Posterior, design: Design) -> None:
        self.responses = _MeanResponses(posterior, design)
        super().__init__(posterior, design, self.responses.derivatives(self.responses.net)[1])

        def exact_and_quadratic(rows: slice, drawn: Floats) -> Floats:
            squares = (drawn - drawn.mean(axis=1, keepdims=True)) ** 2
            return np.array(
                [self.responses.divergences_of_draws(rows, drawn), self.weights[rows] @ squares / 2]
            )

        # Given its effects, a draw's divergence is known both ways. The quadratic is far too large for a draw
        # that is only surer of rows that are sure already.
        parts = posterior.map_linear(exact_and_quadratic, design.dataset.predictors)
        exact, quadratic = sum(parts, np.zeros((2, posterior.count)))
        self.divergences *= np.divide(exact, quadratic, out=np.ones_like(exact), where=quadratic > 0)

        # A mean of probabilities or rates is not one of the model's own, so the best multiple of all the
        # coefficients still has some divergence. No column is to blame for that.
        whole = self.scaled @ design.scaling.to_scaled(posterior.mean)
        start = _Submodel(np.ones(1), self.intercept, 0.0, self.effects)
        self.floor = self._minimize(whole[:, None], start).divergence

    def fit(self, columns: Indices) -> _Submodel:
        found = self._minimize(self.scaled[:, columns], super().fit(columns))
        return found._replace(divergence=found.divergence - self.floor)

    def _minimize(self, Z: Floats, start: _Submodel) -> _Submodel:
        """By Newton's method. A point is any intercept, Z's coefficients, and the changes in the effects."""
        assert start.effects is not None
        clusters, flats = self.clusters, int(self.design.intercept)
        table = np.hstack([np.ones((len(Z), flats)), Z])
        width, known = table.shape[1], clusters.of_rows(self.effects)

        def net(point: Floats) -> Floats:
            return known + table @ point[:width] + clusters.of_rows(point[width:])

        def loss(point: Floats) -> float:
            standardized = point[width:] / clusters.by_effect(self.scales)
            return self.responses.divergence(net(point)) + float(standardized @ standardized) / 2

        def distance(point: Floats, proposal: Floats) -> float:
            return float(np.abs(net(proposal) - net(point)).max())

        def newton(point: Floats) -> Floats:
            slope, weights = self.responses.derivatives(net(point))
            working = net(point) - known - slope / weights
            whitened = clusters.whitened(np.column_stack([table, working]), weights, self.scales)
            coefficients = np.linalg.lstsq(whitened[:, :-1], whitened[:, -1])[0]
            return np.append(
                coefficients, clusters.fitted(working - table @ coefficients, weights, self.scales)
            )

        point = np.concatenate(
            [[start.centered_intercept] * flats, start.scaled, start.effects - self.effects]
        )
        point, least, _ = minimize(
            loss, newton, distance, point, _LAST_STEP, lambda _: self.responses.term_sizes
        )
        return _Submodel(point[flats:width], float(point[:flats].sum()), least, self.effects + point[width:])
