"""The regression on the well-filled columns of a sparse X, which are few enough to search for modes."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from bayesreg._util.matrices import dense
from bayesreg._util.types import Indices
from bayesreg.design.design import Design
from bayesreg.design.sparse_columns import filled_columns
from bayesreg.encoding.encoder import Encoder
from bayesreg.model import Regression
from bayesreg.model.block import BlockPrior
from bayesreg.model.normal_approximation import NormalApproximation
from bayesreg.priors.horseshoe import Horseshoe
from bayesreg.priors.laplace import ParkCasella

_MOST_COLUMNS = 100


def filled_part(regression: Regression, first: NormalApproximation) -> tuple[Regression, Indices] | None:
    """And the places of its columns among `regression.columns`. Its offset is the rest of `first`'s fit.

    That includes the clusters' effects if any are slopes.
    """
    design, flats = regression.design, regression.flats
    filled = flats + filled_columns(regression.penalized_columns)[:_MOST_COLUMNS]
    if len(filled) == 0 or flats + len(filled) > design.n / 2:
        return None
    places, rest = np.append(np.arange(flats), np.sort(filled)), first.stacked(regression)
    rest[places] = 0.0
    own, data, whole = places[int(design.intercept) :], design.dataset, design.encoder
    offset = regression.linear(rest, first.effects if whole.has_slopes else None) + (data.y - data.net_y)
    clusterings, effects = ((), ()) if whole.has_slopes else (whole.clusterings, regression.effect_blocks)
    names = tuple(zip(map(str, own)))
    encoder = Encoder(whole.outcome, names, whole.classes, design.intercept, clusterings=clusterings)
    clusters = data.clusters if clusterings else None
    data = replace(
        data, X=dense(regression.columns[own]).T, encoder=encoder, offset=offset, clusters=clusters
    )
    part = Design.of(data, standardize=None, intercept=design.intercept, penalty_factor=1.0 * (own >= flats))
    prior = Horseshoe() if regression.favors_sparsity else ParkCasella()
    found = Regression(part, (BlockPrior(prior), *effects), regression.sigma, regression.family)
    return found.with_rest(prior), places
