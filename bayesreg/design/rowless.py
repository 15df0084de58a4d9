"""Leaving a design's rows out, and taking them back from the table that they came from."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from bayesreg._util.names import listing
from bayesreg._util.resources import single_blas_thread
from bayesreg.design.design import Design
from bayesreg.design.least_squares import panels
from bayesreg.design.margins import Margins
from bayesreg.design.tables import RowTables, column_sums
from bayesreg.encoding.dataset import Dataset
from bayesreg.encoding.imputation.training import impute
from bayesreg.errors import BayesregError

_ROUNDING = 1e-9  # in sds. A table that went through a text file may differ in its last digits.


def without_rows(design: Design) -> Design:
    if isinstance(design.statistics, Margins):
        return design
    data, spans = design.data, map(design.encoder.term_columns, design.encoder.terms)
    margins = Margins(
        rows=design.n,
        weight=design.total_weight,
        mean=design.statistics.mean,
        lengths=design.stacked.statistics.lengths,
        term_roots={each.start: design.term_root(each) for each in spans if each.stop - each.start > 1},
        traits=design.traits,
        checksum=_checksum(data, design) if data else None,
        folds=data.folds if data else None,
        forwards_by=data.forwards_by if data else None,
    )
    usage = replace(design.usage, dropped_rows=())
    return replace(
        design, statistics=margins, usage=usage, data=None, tables=None, given_scaling=design.scaling
    )


def with_rows(design: Design, data: Dataset) -> Design:
    """From a design `without_rows`, and a table in its encoding. Any other table is refused."""
    margins = design.statistics
    assert isinstance(margins, Margins)
    if margins.checksum is None:
        raise BayesregError(
            "A fit of a Dask data frame never held its rows, so data= (--data) cannot restore them. To keep "
            "their sums, save it with rows=True (--save-rows)."
        )
    if len(data.y) != design.n:
        raise _other_table(f"it has {len(data.y):,} usable rows, and the fit had {design.n:,}")
    if data.unknown is not None and (joint := design.encoder.joint):
        data = replace(data, X=joint.completed(data.X, data.unknown))
    statistics, cells = column_sums(data), data.X.size + len(data.y)
    if not math.isclose(_checksum(data, design), margins.checksum, abs_tol=_ROUNDING * math.sqrt(cells)):
        sds = margins.lengths / math.sqrt(margins.weight)
        moved = ~np.isclose(statistics.mean, margins.mean, 1e-14, _ROUNDING * sds)
        names = listing(map(repr, np.array([*design.names, design.encoder.response])[moved].tolist()), 5)
        raise _other_table(
            f"it differs in {names}" if moved.any() else "its rows are in another order, or edited"
        )
    if margins.forwards_by not in (None, *data.dates):
        raise _other_table(f"it lacks the dates in {margins.forwards_by!r}")
    data = replace(data, folds=margins.folds, forwards_by=margins.forwards_by)
    if design.usage.imputations > 1:
        with single_blas_thread():
            data = replace(data, imputed=impute(data, np.flatnonzero(design.factors == 0).tolist()).imputed)
    tables = RowTables(data) or None
    return replace(
        design,
        statistics=statistics,
        usage=data.usage,
        data=data,
        tables=tables,
        given_scaling=design.given_scaling if design.usage.imputations == 1 else None,
    )


def _other_table(how: str) -> BayesregError:
    return BayesregError(
        f"This is not the table that was fitted: {how}. Give the same one as data= (--data)."
    )


def _checksum(data: Dataset, design: Design) -> float:
    """A random combination of every cell, in sds. Unlike a hash, it allows for rounding."""
    rng = np.random.RandomState(0)  # whose stream NumPy never changes
    of_rows, sds = rng.standard_normal(len(data.y)), np.where(design.x_sd > 0, design.x_sd, 1.0)
    unknown, products = data.predictors.unknown, []
    for part in panels(data.X):
        centered = data.X[:, part] - design.center[part]
        products.append(of_rows @ (centered if unknown is None else ~unknown[:, part] * centered) / sds[part])
    weights = (np.log(each) for each in (data.precisions, data.frequencies) if each is not None)
    others = [
        (data.net_y - design.y_center) / (design.y_sd or 1.0),
        data.link_offset,
        data.clusters,
        *weights,
    ]
    products += [of_rows @ each for each in others if each is not None]
    flat = np.hstack(products)
    return float(flat @ rng.standard_normal(len(flat)))
