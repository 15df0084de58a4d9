"""Whether the data contradict a prior of one width for all the coefficients, and whether that matters."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np
from scipy import linalg

from bayesreg._util.names import listing
from bayesreg._util.text import number
from bayesreg.design.least_squares import ReducedProblem
from bayesreg.model.one_width import ALLOWANCE, DECISIVE, LARGEST_SHIFT, FewWide, few_wide, few_wide_alone
from bayesreg.results.checks.check import Check, Fitted

_NAME = "prior against the data"
_FEWEST_COLUMNS = 4
_ALLOWANCE_OF_CLASSES = 1.7  # since a least squares makes less of them than their likelihood does


def prior_width(fitted: Fitted) -> Check | None:
    """It fails if a few coefficients are decisively wider than the rest, and one width changes the fit."""
    found, design = wide_effects(fitted), fitted.regression.design
    if found is None:
        return None
    log_factor, shifts = found.log_bayes_factor, found.shifts
    figure, columns = log_factor / math.log(10), design.penalized[found.places]
    odds = f"the log₁₀ odds that a few effects are far larger than the rest are {number(figure, 2)}"
    if not log_factor > DECISIVE:
        return Check(_NAME, figure, True, f"One width may suit all the coefficients: {odds}.")
    if not found.matters:
        return Check(_NAME, figure, True, f"One width changes the fit little, although {odds}.")
    is_moved = shifts > LARGEST_SHIFT
    names = listing(design.names_of(columns[is_moved] if is_moved.any() else columns), 5)
    harm = (
        f"A width of their own would move {names} by up to {number(shifts.max(), 2)} posterior sds."
        if is_moved.any()
        else f"A width that suits {names} leaves the other coefficients free to fit the noise."
    )
    return Check(
        _NAME,
        figure,
        False,
        f"The data contradict a prior of one width: {odds}. {harm}",
        "Use prior=AdaptiveLasso() (--prior adaptive-lasso), which gives each column its own width.",
        f"A few effects, such as that of {names}, are far larger than the rest. This model shrinks them all "
        "alike, which blurs the difference.",
    )


def wide_effects(fitted: Fitted) -> FewWide | None:
    """Among the last block, on a least squares that stands for the likelihood.

    Classes that the fit all but separates have next to no weight there. So theirs is taken at the overall
    rate, with a learned σ, and is not on the scale of the draws.
    """
    regression, design = fitted.regression, fitted.regression.design
    block = regression.blocks[-1]
    prior, others = block.prior, block.span.start
    has_many_widths = prior.has_point_mass or prior.has_local_scales or math.isfinite(prior.tail_index)
    if has_many_widths or not (prior.is_scaled and block.groups.are_single):
        return None
    if len(block.columns) < _FEWEST_COLUMNS or others > design.counted_dof / 2:
        return None
    is_bounded = regression.family.response.is_bounded
    reduced = _least_squares(fitted)
    reduced, taken = (reduced, 0) if design.is_sparse else _beside(reduced, others)
    if not reduced.y.any():
        return None
    sigma = None if is_bounded or regression.family.has_sigma else 1.0
    allowance = _ALLOWANCE_OF_CLASSES if is_bounded else ALLOWANCE
    found: FewWide | None
    if design.is_sparse:
        found = few_wide_alone(reduced, regression.unit_sd, design.counted_dof, sigma, block.span)
    else:
        found = few_wide(
            reduced, regression.unit_sd[block.span], design.counted_dof - taken, sigma, allowance
        )
    found = found and found._replace(places=found.places + others)
    if found is None or is_bounded or not found.is_hinted:
        return found
    draws = design.penalized_draws(fitted.posterior.chains, design.penalized[found.places])
    return found._replace(shifts=np.abs(found.estimates - draws.mean(axis=(0, 1))) / draws.std(axis=(0, 1)))


def _least_squares(fitted: Fitted) -> ReducedProblem:
    """A proportion adds the squares that its single trials would have about it."""
    regression, design = fitted.regression, fitted.regression.design
    is_bounded = regression.family.response.is_bounded
    is_plain = is_bounded and regression.offset is None and not regression.has_clusters
    if is_plain or regression.is_least_squares or regression.is_wide_with_clusters:
        reduced, linear = design.reduced, None
    else:
        linear = regression.null_linear() if is_bounded else fitted.linear
        reduced = regression.linearized(linear, fitted.sigma)
    if not (is_bounded and design.traits.has_fractions):
        return reduced
    weights, y = regression.row_weights, regression.y
    variances = 1.0 if linear is None else regression.working(linear, 1.0)[0] / weights
    return replace(reduced, floor=reduced.floor + float(np.sum(weights * y * (1 - y) / variances)))


def _beside(reduced: ReducedProblem, count: int) -> tuple[ReducedProblem, int]:
    """With the first `count` columns left unpenalised, and the degrees of freedom that they take."""
    if count == 0:
        return reduced, 0
    basis = linalg.orth(reduced.Z[:, :count] / reduced.lengths[:count], rcond=1e-10)
    rest = ReducedProblem.of(reduced.Z[:, count:], basis, reduced.y, [], reduced.lengths[count:])
    return replace(rest, floor=rest.floor + reduced.floor), basis.shape[1]
