"""Coefficients that the data bound on one side only. No curvature spans one, so its prior proposes it."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bayesreg._numba.compiled import compiled
from bayesreg._util.types import Floats, Indices
from bayesreg.model import Regression
from bayesreg.model.separation import one_sided_columns
from bayesreg.sampling.gibbs.likelihood import Likelihood, log_likelihood
from bayesreg.sampling.gibbs.linalg.blas import copy
from bayesreg.sampling.gibbs.linalg.columns import add_column
from bayesreg.sampling.gibbs.state import State, prior_precision
from bayesreg.sampling.gibbs.truncated_normal import draw_beyond

_MOST_REDRAWS = 32  # in a sweep


class OneSided(NamedTuple):
    columns: Indices
    pivots: Floats
    signs: Floats  # of all the penalised coefficients
    bounds: Floats

    @classmethod
    def of(cls, regression: Regression) -> OneSided:
        return cls(*one_sided_columns(regression), regression.signs, regression.bounds)


@compiled
def redraw_one_sided(rng: np.random.Generator, state: State, data: Likelihood, one_sided: OneSided) -> None:
    count = len(one_sided.columns)
    current = log_likelihood(state, data, data.linear) if count else 0.0
    for place in range(count):
        j, pivot = one_sided.columns[place], one_sided.pivots[place]
        if not state.b[j] or rng.random() * count > _MOST_REDRAWS:  # at a point mass, it must stay
            continue
        sd = 1 / math.sqrt(prior_precision(state, j))
        step = draw_beyond(rng, 0.0, sd, one_sided.signs[j], one_sided.bounds[j]) - state.b[j]
        copy(data.trial, data.linear)
        add_column(data.columns, len(state.flat) + j, pivot, step, data.trial)
        proposed = log_likelihood(state, data, data.trial)
        if proposed >= current - rng.standard_exponential():
            copy(data.linear, data.trial)
            current = proposed
            state.b[j] += step
            if pivot:
                state.flat[0] -= step * pivot
