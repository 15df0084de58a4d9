"""Penalty factors learned from a first fit, as in the adaptive lasso (Zou 2006)."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from bayesreg._util.resources import single_blas_thread
from bayesreg._util.types import Floats, Indices
from bayesreg.design.design import Design
from bayesreg.errors import BayesregError
from bayesreg.families.base import Family
from bayesreg.model import BlockPrior, Regression
from bayesreg.model.effect_block import effect_blocks
from bayesreg.model.normal_approximation import NormalApproximation
from bayesreg.priors.hyperpriors import Jeffreys
from bayesreg.priors.normal import ConjugateNormal
from bayesreg.sampling.multimodal.starts import find_starts

_LARGEST_FACTOR = 1e3  # a balanced design can give a first estimate of exactly zero


def adapted(design: Design, family: Family) -> Design:
    """The design with each factor inversely proportional to its coefficient in a ridge fit.

    Ridge, unlike least squares, exists for wide, collinear and separable data. The reciprocals have a mean
    square of 1, so the factors have no units, and a Laplace prior keeps its total variance. A group gets one
    factor, from the root mean square of its coefficients. The ridge fit learns its own σ and cluster sds.
    """
    if not design.names:
        return design
    factors = np.ones(len(design.names))
    plain = replace(design, factors=factors, standardize="sd", blocks=None, unscaled=())
    if len(plain.penalized) and plain.y_sd > 0:
        sigma, effects = Jeffreys() if family.has_sigma else 1.0, effect_blocks(None, plain, family)
        pilot = Regression(plain, (BlockPrior(ConjugateNormal()), *effects), sigma, family.with_defaults())
        with single_blas_thread():
            size = plain.groups.magnitudes(_likeliest_ridge(pilot.with_strength(None)).mean)
        if size.max() > 1e-12 * plain.y_sd:
            size /= size.max()
            factors = factors.copy()
            factors[plain.penalized] = 1 / np.maximum(size / np.sqrt(np.mean(size**2)), 1 / _LARGEST_FACTOR)
            if plain.labels is not None:  # a group's columns that have no scaled coefficient share its factor
                by_label = np.ones(plain.labels.max() + 1)
                by_label[plain.labels[plain.penalized]] = factors[plain.penalized]
                factors = by_label[plain.labels]
    # Dividing a coefficient by its own estimate cancels the column's units, just as scaling it does.
    return replace(design, factors=factors, adaptive=True, standardize=design.standardize or "sd")


def _likeliest_ridge(pilot: Regression) -> NormalApproximation:
    """Heavy-tailed noise can give several ridge fits. Take the best by Laplace's approximation."""
    if pilot.is_wide_with_clusters:  # the approximation then leaves them out
        raise BayesregError(
            'penalty_factor="adaptive" (--penalty-factor adaptive) cannot allow for random intercepts unless '
            "the rows outnumber the columns. Give the factors as numbers, or use Horseshoe()."
        )
    if pilot.family.is_log_concave:
        return NormalApproximation.of(pilot)

    def log_evidence(ridge: NormalApproximation) -> float:
        linear = pilot.linear(ridge.coefficients, ridge.effects)
        fit = pilot.holding(ridge.nuisances).log_likelihood(linear, ridge.sigma).sum()
        return float(fit - np.sum((ridge.mean / ridge.spread) ** 2) / 2 + np.log(ridge.shrinkage).sum() / 2)

    return max(find_starts(pilot), key=log_evidence)


def relearned(regression: Regression, rows: Indices, repeats: Floats | None = None) -> Regression:
    """The regression on some of its rows, from which the scaling, fills and adaptive factors now come."""
    design = regression.design.take(rows, repeats)
    return replace(regression, design=adapted(design, regression.family) if design.adaptive else design)
