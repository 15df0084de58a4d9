"""What a prior is, and what it does to one estimate. No data is needed."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bayesreg._util.checks import positive
from bayesreg._util.names import listing
from bayesreg._util.types import Floats
from bayesreg.design.by_column import key_parts
from bayesreg.errors import BayesregError
from bayesreg.plots._figure import Figure, finish, panels
from bayesreg.plots._point_mass import STEMS, draw_stem
from bayesreg.plots._style import BLUE, COLORS, DASHES, FAINT, GREEN, RED, styled
from bayesreg.priors.base import Prior
from bayesreg.priors.informative import Flat
from bayesreg.priors.laplace import Laplace
from bayesreg.priors.normal import Normal


@styled()
def priors(
    priors: Prior | Flat | Sequence[Prior | Flat] | Mapping[Any, Prior | Flat] | None = None,
    *,
    sigma: float = 1.0,
    width: float = 7.0,
) -> Figure:
    """Prior densities, beside the penalties that they equal.

    Parameters
    ----------
    priors
        Priors whose parameters are numbers, in a list or by name as `fit.map().prior` has them. By default,
        a Laplace and a Normal of variance 1.
    sigma
        The noise sd.
    width
        In inches.
    """
    given = _by_label([Laplace(math.sqrt(0.5)), Normal(1.0)] if priors is None else priors)
    if not given:
        raise BayesregError("There are no priors to show. Give one such as br.Laplace(1).")
    sigma = positive("sigma", sigma)
    proper = [_fixed(each) for _, each in given if not isinstance(each, Flat)]
    reach = max((abs(each.location) + 3 * _sd_of_curve(each, sigma) for each in proper), default=3 * sigma)
    figure, (left, right) = panels(2, width, least=3, height=2.7)
    notes = []
    for position, (label, prior) in enumerate(given):
        line: dict[str, Any] = {"color": COLORS[position % len(COLORS)], "ls": DASHES[position % len(DASHES)]}
        b = np.linspace(-reach, reach, 601)
        if isinstance(prior, Flat):
            left.plot(b, np.full(len(b), 0.5 / reach), label=label, **line)
            right.plot(b, 0 * b, **line)
            notes.append("Flat is improper, so its height is arbitrary.")
            continue
        if not prior.is_scaled:  # it may be far narrower than the others
            b = np.union1d(b, prior.location + np.linspace(-3, 3, 121) * _sd_of_curve(prior, sigma))
            notes.append(f"{type(prior).__name__} is in the data's units.")
        left.plot(b, _density(prior, sigma, b), label=label, **line)
        if prior.has_point_mass:
            draw_stem(left, 1 - prior.shape, gid="at zero", **line)
            notes += [f"{type(prior).__name__} equals no penalty.", STEMS]
        elif not _is_a_penalty(prior):
            reason = "is infinite at zero and equals no" if _has_pole(prior) else "equals no L1 or L2"
            notes.append(f"{type(prior).__name__} {reason} penalty.")
        else:
            penalty = prior.penalty(sigma=sigma)
            if penalty.grouped:
                notes.append(f"{type(prior).__name__} is drawn for a group of one.")
            right.plot(b, penalty.l1 * np.abs(b) + penalty.l2 * (b - prior.location) ** 2 / 2, **line)
    left.set(title="Prior", xlabel="Coefficient b", ylabel="Density", ylim=(0, None))
    right.set(title="Penalty", xlabel="Coefficient b", ylabel="Added to ½·RSS", ylim=(0, None))
    return finish(
        figure, f"The penalty is −σ²·log(density) plus a constant, at σ = {sigma:.4g}.", *dict.fromkeys(notes)
    )


@styled()
def thresholding(
    prior: Prior | None = None, *, sigma: float = 1.0, width: float = 4.2, ax: Axes | None = None
) -> Figure:
    """The MAP and the posterior mean of one coefficient, as functions of its least-squares estimate.

    The column has unit length. Under a Laplace prior the MAP is a soft threshold, and the mean is smooth.

    Parameters
    ----------
    prior
        A prior whose parameters are numbers. By default, `Laplace(1)`.
    sigma
        The noise sd.
    width
        In inches.
    ax
        Your own axes to draw on, in place of a new figure.
    """
    prior, sigma = _fixed(Laplace(1.0) if prior is None else prior), positive("sigma", sigma)
    penalty = prior.penalty(sigma=sigma) if _is_a_penalty(prior) else None
    threshold = 0.0 if penalty is None else penalty.l1
    if threshold > 20 * sigma:
        raise BayesregError(
            f"{prior} zeroes every estimate within 20 σ, which leaves nothing to see. Weaken it."
        )
    reach = threshold + abs(prior.location) + (6 if penalty is None else 3) * sigma
    x = np.unique([*np.linspace(-reach, reach, 201), -threshold, threshold])
    figure, (axes,) = panels(1, width, least=3, height=3.4, ax=ax)
    axes.axhline(0, color=FAINT, lw=0.6)
    axes.plot(x, x, color=GREEN, ls=":", lw=1.2, label="least squares")
    axes.plot(x, posterior_mean(prior, sigma, x), color=BLUE, label="posterior mean", gid="mean")
    if penalty is not None:
        mode = np.sign(x) * np.maximum(np.abs(x) - penalty.l1, 0)
        mode = (mode + penalty.l2 * prior.location) / (1 + penalty.l2)
        axes.plot(x, mode, color=RED, ls="--", label="MAP", gid="map")
    axes.set(xlabel="Least-squares estimate", ylabel="Estimate", xlim=(-reach, reach), ylim=(-reach, reach))
    no_mode = "Its MAP is no lasso or ridge fit, and is not shown."
    if prior.has_point_mass or _has_pole(prior):
        no_mode = "It has no MAP."
    return finish(
        figure, f"{prior}, σ = {sigma:.4g}, one column of unit length.", "" if penalty else no_mode, ax=ax
    )


def posterior_mean(prior: Prior, sigma: float, x: Floats) -> Floats:
    """E[b | x] for x ~ Normal(b, σ²), by the midpoint rule on a grid that crowds around the prior's peak."""
    core = 1e-4 * min(sigma, _spread(prior, sigma))
    edges = np.linspace(-1, 1, 8001) * math.asinh((np.abs(x - prior.location).max() + 10 * sigma) / core)
    middles = (edges[1:] + edges[:-1]) / 2
    b = prior.location + core * np.sinh(middles)
    weights = np.exp(-0.5 * ((x[:, None] - b) / sigma) ** 2) * _density(prior, sigma, b) * np.cosh(middles)
    weights *= core * (edges[1] - edges[0])
    at_zero = (1 - prior.shape) * np.exp(-0.5 * (x / sigma) ** 2) if prior.has_point_mass else 0.0
    return weights @ b / (weights.sum(axis=1) + at_zero)


def _by_label(priors: Any) -> list[tuple[str, Any]]:
    if isinstance(priors, Mapping):
        return [(f"{listing(key_parts(key), 3)}: {prior}", prior) for key, prior in priors.items()]
    return [(str(prior), prior) for prior in (priors if isinstance(priors, Sequence) else [priors])]


def _density(prior: Prior, sigma: float, b: Floats) -> Floats:
    spread = _spread(prior, sigma)
    return prior.unit_density((b - prior.location) / spread, 1.0, prior.shape) / spread


def _spread(prior: Prior, sigma: float) -> float:
    return prior.spread(sigma, prior.strength)


def _sd_of_curve(prior: Prior, sigma: float) -> float:
    """Without any point mass."""
    share = prior.shape if prior.has_point_mass else 1.0
    return _spread(prior, sigma) * math.sqrt(prior.unit_variance(np.ones(1))[0] / share)


def _is_a_penalty(prior: Prior) -> bool:
    """An adaptive lasso is one only given its local rates, which need data."""
    return prior.unit_penalty(prior.shape) is not None and not prior.has_local_rates


def _has_pole(prior: Prior) -> bool:
    with np.errstate(all="ignore"):
        return not np.isfinite(prior.unit_density(np.zeros(1), 1.0, prior.shape)).all()


def _fixed(prior: Prior) -> Prior:
    """The prior, if it is one and its parameters are numbers."""
    if not isinstance(prior, Prior):
        raise BayesregError(f"Give a prior such as br.Laplace(1), not {type(prior).__name__}.")
    if unfixed := [name for name in prior.parameter_names if not isinstance(getattr(prior, name), float)]:
        source = "fit.map().prior" if prior.unit_penalty(1.0) else "its median in fit.summary()"
        raise BayesregError(f"This plot needs a number for {unfixed[0]}. For a learned one, use {source}.")
    return prior
