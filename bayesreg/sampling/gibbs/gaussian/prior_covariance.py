"""The prior covariance of the fitted values Z·b, for the kernels that work among the rows."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bayesreg._numba.compiled import compiled
from bayesreg._numba.ziggurat import standard_normal
from bayesreg._util.types import Floats
from bayesreg.sampling.gibbs.linalg.blas import add_outer_products, combine_rows, multiply
from bayesreg.sampling.gibbs.state import State

_PANEL = 256  # columns scaled at a time, so that they are still in the cache when they are multiplied


class PriorCovariance(NamedTuple):
    """With D = diag(1/penalties), b's prior covariance is σ²·D, and that of Z·b is σ²·Z·D·Z'."""

    columns: Floats  # Z'
    covariance: Floats  # Z·D·Z', for the kernel to factorise in place
    prior_draw: Floats  # v ~ Normal(0, D)
    prior_fit: Floats  # Z·v
    sd: Floats  # √D
    panel: Floats  # some rows of √D·Z'
    correction: Floats  # Z' times the dual variables

    @classmethod
    def of(cls, columns: Floats) -> PriorCovariance:
        count, rank = columns.shape
        return cls(
            columns=columns,
            covariance=np.zeros((rank, rank)),
            prior_draw=np.zeros(count),
            prior_fit=np.zeros(rank),
            sd=np.zeros(count),
            panel=np.zeros((min(count, _PANEL), rank)),
            correction=np.zeros(count),
        )


@compiled
def form_covariance(rng: np.random.Generator, state: State, prior: PriorCovariance) -> None:
    """The covariance, and a new prior draw with its fit, in one pass over Z."""
    draw_prior(rng, state, prior)
    form_part(state, prior, 0, len(state.b), prior.covariance, prior.prior_fit)


@compiled
def draw_prior(rng: np.random.Generator, state: State, prior: PriorCovariance) -> None:
    normals, sd = state.latent.normals, prior.sd
    for j in range(len(sd)):
        normals[j] = standard_normal(rng)
    for j in range(len(sd)):
        sd[j] = 1.0 / math.sqrt(state.penalties[j])
        prior.prior_draw[j] = sd[j] * normals[j]


@compiled
def form_part(
    state: State, prior: PriorCovariance, first: int, end: int, covariance: Floats, fit: Floats
) -> None:
    """What a run of the columns adds to the covariance, and to the prior draw's fit."""
    normals, panel = state.latent.normals, prior.panel
    for start in range(first, end, len(panel)):
        stop = min(end, start + len(panel))
        for j in range(start, stop):
            column, scaled, scale = prior.columns[j], panel[j - start], prior.sd[j]
            for i in range(len(column)):
                scaled[i] = scale * column[i]
        keep = 1.0 if start > first else 0.0
        add_outer_products(panel[: stop - start], covariance, keep)
        combine_rows(normals[start:stop], panel[: stop - start], fit, keep=keep)


@compiled
def correct_prior_draw(state: State, prior: PriorCovariance, scale: float, duals: Floats) -> None:
    """b ← scale·v + D·Z'·duals."""
    multiply(prior.columns, duals, prior.correction)
    for j in range(len(state.b)):
        state.b[j] = scale * prior.prior_draw[j] + prior.correction[j] / state.penalties[j]
