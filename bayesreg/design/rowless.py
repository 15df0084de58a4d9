"""Leaving a design's rows out, and taking them back from the table that they came from."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from bayesreg._util.matrices import dense, is_sparse
from bayesreg._util.names import listing
from bayesreg._util.resources import single_blas_thread
from bayesreg.design.design import Design
from bayesreg.design.least_squares import panels
from bayesreg.design.margins import Margins, rooted_terms
from bayesreg.design.scaling import Basis
from bayesreg.design.tables import RowTables, column_sums
from bayesreg.encoding.dataset import Dataset
from bayesreg.encoding.imputation.training import are_rare, impute
from bayesreg.errors import BayesregError

_ROUNDING = 1e-9  # in sds. A table that went through a text file may differ in its last digits.


def without_rows(design: Design) -> Design:
    if isinstance(design.statistics, Margins):
        return design
    data = design.data
    margins = Margins(
        rows=design.n,
        weight=design.total_weight,
        mean=(design if design.intercept else design.stacked).statistics.mean,
        stacked_mean=design.stacked_mean,
        lengths=design.stacked.statistics.lengths,
        term_roots={each.start: design.term_root(each) for each in rooted_terms(design.encoder)},
        traits=design.traits,
        checksum=_checksum(data, design) if data else None,
        folds=data.folds if data else None,
        dates=tuple(data.dates) if data else (),
        forwards_by=data.forwards_by if data else None,
    )
    ids = design.encoder.repeating_ids
    clusterings = tuple(each.hashed() if each.name in ids else each for each in design.encoder.clusterings)
    quoting = tuple(f"Column {name!r} has " for name in ids)
    notes = tuple(note for note in design.usage.notes if not note.startswith(quoting))
    return replace(
        design,
        statistics=margins,
        encoder=replace(design.encoder, clusterings=clusterings) if ids else design.encoder,
        usage=replace(design.usage, dropped_rows=(), notes=notes),
        data=None,
        tables=None,
        given_scaling=replace(
            design.scaling, bases=tuple(_safe(each, design) for each in design.scaling.bases)
        ),
    )


def _safe(basis: Basis, design: Design) -> Basis:
    """A group's basis has its columns' products. If those would show a row, it is taken as uncorrelated."""
    terms, data = set(map(design.encoder.term_of, basis.columns)), design.data
    is_rare = (
        design.are_indicators[basis.columns] if data is None else are_rare(dense(data.X[:, basis.columns]))
    )
    if len(terms) == 1 or not (is_rare.any() or 2 * len(basis.columns) > design.n):
        return basis
    kept = (basis.kept[:, None] == basis.columns).astype(float)
    return basis._replace(forward=kept, backward=kept.T)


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
    if absent := [repr(name) for name in margins.dates if name not in data.dates]:
        raise _other_table(f"it lacks the dates in {listing(absent)}")
    data = replace(data, dates={name: data.dates[name] for name in margins.dates})
    if data.unknown is not None and (joint := design.encoder.joint):
        data = replace(data, X=joint.completed(data.X, data.unknown))
    statistics, cells = column_sums(data), len(data.y) * (len(design.names) + 1)
    if not math.isclose(_checksum(data, design), margins.checksum, abs_tol=_ROUNDING * math.sqrt(cells)):
        sds = margins.lengths / math.sqrt(margins.weight)
        moved = ~np.isclose(statistics.mean, margins.mean, 1e-14, _ROUNDING * sds)
        names = listing(map(repr, np.array([*design.names, design.encoder.response])[moved].tolist()), 5)
        raise _other_table(
            f"it differs in {names}" if moved.any() else "its rows are in another order, or edited"
        )
    data = replace(data, folds=margins.folds, forwards_by=margins.forwards_by)
    if design.usage.imputations > 1:
        with single_blas_thread():
            data = replace(data, imputed=impute(data, np.flatnonzero(design.factors == 0).tolist()).imputed)
    tables = RowTables(data) or None
    return replace(
        design,
        statistics=statistics,
        encoder=data.encoder,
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
    if is_sparse(data.X):
        products.append((of_rows @ data.X - of_rows.sum() * design.center) / sds)
    for part in () if is_sparse(data.X) else panels(data.X):
        centered = data.X[:, part] - design.center[part]
        products.append(of_rows @ (centered if unknown is None else ~unknown[:, part] * centered) / sds[part])
    weights = (np.log(each) for each in (data.precisions, data.frequencies) if each is not None)
    others = [
        (data.net_y - design.y_center) / (design.y_sd or 1.0),
        data.link_offset,
        data.clusters,
        None if data.spells is None else data.spells / [design.y_sd or 1.0, 1.0, 1.0],
        *weights,
    ]
    products += [of_rows @ each for each in others if each is not None]
    products += [of_rows @ ranks / len(ranks) for ranks in data.dates.values()]
    flat = np.hstack(products)
    return float(flat @ rng.standard_normal(len(flat)))
