"""Cheap measures of how well chains mix, for thousands of columns at once."""

from collections.abc import Iterator

import numpy as np

from bayesreg._util.types import Floats, Indices, Mask

_BATCH = 20
_PANEL_CELLS = 1 << 17
_RARE, _SETTLED = 0.05, 0.1


def is_rare(values: Floats) -> Mask:
    """Whether each column of (chain, draw, column) values is exactly 0 in over 95% of every chain.

    Its interval is then a point. R-hat and ESS would turn on one or two excursions, so it is not judged.
    """
    return np.count_nonzero(values, axis=1).max(axis=0) < _RARE * values.shape[1]


def is_settled(probabilities: Floats) -> Mask:
    """Whether each column of (chain, draw, column) probabilities is near 0 in every chain, or near 1."""
    means = probabilities.mean(axis=1)
    return (means.max(axis=0) < _SETTLED) | (means.min(axis=0) > 1 - _SETTLED)


def within_tables(values: Floats, tables: Indices | None) -> Floats:
    """Values by chain and draw, as their ranks within their completed table, between −1 and 1.

    Chains are compared within a table, since tables differ in centre, spread and shape. Ranks would tell the
    tables apart by their shares of ties, so those are 0.
    """
    if tables is None:
        return values
    ranks = np.empty(values.shape)
    for table in np.unique(tables):
        own = values[:, tables == table]
        flat = own.reshape(own.shape[0] * own.shape[1], -1)
        order = np.argsort(flat, axis=0)
        steps = np.diff(np.take_along_axis(flat, order, axis=0), axis=0, prepend=-np.inf, append=np.inf)
        places = (2 * np.arange(len(flat))[:, None] + 1) / len(flat) - 1
        found = np.empty(flat.shape)
        np.put_along_axis(found, order, places * (steps[:-1] != 0) * (steps[1:] != 0), axis=0)
        ranks[:, tables == table] = found.reshape(own.shape)
    return ranks


def bounded(chain: Floats) -> Floats:
    """Each column squeezed into (−1, 1), much as the ranks of R-hat and ESS are. 0 stays 0.

    Under a sparse prior, one excursion of a few draws would otherwise be most of a coefficient's variance.
    """
    sizes = np.abs(chain)
    sizes += sizes.mean(axis=0) + np.finfo(float).tiny
    return np.divide(chain, sizes, out=sizes)


def batch_inefficiency(chain: Floats) -> Floats:
    """Draws for each effective draw, by batch means: a row for the values, and one for their spread."""
    batches = len(chain) // _BATCH
    return np.hstack([_between(views, batches) for views in _views(chain[None, : batches * _BATCH])])


def lag_one(chain: Floats) -> Floats:
    """Each column's autocorrelation: a row for the values, and one for their spread."""
    parts = [np.einsum("vdc,vdc->vc", views[:, 0, 1:], views[:, 0, :-1]) for views in _views(chain[None])]
    return np.hstack(parts) / len(chain)


def worst_columns(values: Floats, count: int) -> Indices:
    """Of (chain, draw, column) values, the `count` likeliest to have a high R-hat, and as many for ESS."""
    chains, draws, columns = values.shape
    length = draws - draws % (2 * _BATCH if draws >= 4 * _BATCH else 2)
    if columns <= 2 * count or length < 4:
        return np.arange(min(columns, 2 * count))
    halves, batches = 2 * chains, chains * max(2, length // _BATCH)
    scores = np.hstack(
        [
            [_between(v, halves).max(axis=0), _between(v, batches).max(axis=0)]
            for v in _views(values[:, -length:])
        ]
    )
    return np.unique(np.argsort(-scores, axis=1)[:, :count])


def _views(values: Floats) -> Iterator[Floats]:
    """For each panel of columns, the standardised values and their standardised absolute deviations."""
    width = max(8, _PANEL_CELLS // (values.shape[0] * values.shape[1]))
    for start in range(0, values.shape[2], width):
        panel = values[:, :, start : start + width]
        views = np.empty((2, *panel.shape))
        views[0] = panel
        if not panel[:, 0].all():
            views[0][..., is_rare(panel)] = 0.0
        _standardize(views[0])
        np.abs(views[0], out=views[1])
        _standardize(views[1])
        yield views


def _standardize(panel: Floats) -> None:
    panel -= panel[0, 0].copy()  # a constant column becomes exactly zero, not the mean's rounding error
    panel -= panel.mean(axis=(0, 1))
    sd = np.sqrt(np.einsum("kdc,kdc->c", panel, panel) / (panel.shape[0] * panel.shape[1]))
    panel /= np.where(sd > 0, sd, 1.0)


def _between(views: Floats, parts: int) -> Floats:
    """The variance of the means of equal parts, as a multiple of what independent draws would give."""
    split = views.reshape(2, parts, -1, views.shape[-1])
    return split.shape[2] * np.sum(split.mean(axis=2) ** 2, axis=1) / (parts - 1)
