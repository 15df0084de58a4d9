"""The training rows as settings and arrays, and back."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from bayesreg._util.checks import whole
from bayesreg._util.matrices import Matrix, dense_column, is_sparse
from bayesreg._util.types import Floats, Indices
from bayesreg.encoding.columns.cells import Cells
from bayesreg.encoding.dataset import Dataset, Encoder, Usage, or_one
from bayesreg.encoding.roles import Roles, are_usable
from bayesreg.families import Family
from bayesreg.storage.arrays import Record, numbers

_WEIGHTS = ("precisions", "frequencies")


def rows_to_record(data: Dataset) -> Record:
    settings, arrays = folds_to_record(data.folds)
    settings |= {"dates": list(data.dates), "forwards_by": data.forwards_by}
    settings["additive"] = data.is_additive  # which a user's own likelihood does not say
    index = data.index.to_flat_index()
    is_whole = isinstance(index.dtype, np.dtype) and index.dtype.kind in "iu"
    arrays["label"] = ("obs", index.to_numpy() if is_whole else np.array(list(map(str, index)), dtype=object))
    arrays |= _matrix_to_arrays(data.X) | {"y": ("obs", data.y)}
    arrays |= {name: ("obs", each) for name in _WEIGHTS if (each := getattr(data, name)) is not None}
    if data.offset is not None:
        arrays["row_offset"] = ("obs", data.offset)
    if data.clusters is not None:
        arrays["clusters"] = (("obs", "clustering"), data.clusters)
    if data.spells is not None:
        arrays["spells"] = (("obs", "spell"), data.spells)
    if data.dates:
        arrays["date_rank"] = (("date", "obs"), np.array(list(data.dates.values())))
    if data.kept is not None:
        arrays["kept"] = ("table_row", data.kept.astype(np.int8))
    if data.unfilled is not None:
        arrays["unfilled"] = (("obs", "source"), _cells_to_numbers(data.unfilled, data.encoder))
    if data.unencoded is not None:
        arrays |= _matrix_to_arrays(data.unencoded, "unencoded", ("unencoded_source", "unencoded_nonzero"))
    if data.imputed is not None:
        arrays["imputed"] = (("table", "gap"), data.imputed)
    return settings, arrays


def folds_to_record(folds: int | Roles | None) -> Record:
    if isinstance(folds, np.ndarray):
        return {}, {"folds": (("obs", "fold"), folds)}
    return {} if folds is None else {"folds": folds}, {}


def rows_from_record(
    settings: dict[str, Any], arrays: xr.Dataset, encoder: Encoder, usage: Usage, family: Family
) -> Dataset:
    n = int(settings["rows"])
    X, y = _matrix_from_arrays(arrays, (n, len(encoder.names))), numbers(arrays["y"], (n,))
    weights = {name: numbers(arrays[name], (n,)) for name in _WEIGHTS if name in arrays}
    if any(np.any(each <= 0) for each in weights.values()):
        raise ValueError("a weight is not positive")
    index = pd.Index(arrays["label"].to_numpy())
    unfilled = _cells_from_numbers(arrays["unfilled"], encoder, index) if "unfilled" in arrays else None
    if ("row_offset" in arrays, "clusters" in arrays) != (encoder.has_offset, bool(encoder.clusterings)):
        raise ValueError("the rows' offset or clusters are not the model's")
    offset = numbers(arrays["row_offset"], (n,)) if encoder.has_offset else None
    clusters = _clusters(arrays["clusters"].to_numpy(), n, encoder) if encoder.clusterings else None
    if family.is_built_in:
        _check_response(y, weights.get("precisions"), index, encoder, family)
    is_additive = family.is_additive if family.is_built_in else bool(settings["additive"])
    folds = folds_from_record(settings, arrays, n)
    kept = arrays["kept"].to_numpy() != 0 if "kept" in arrays else None
    if kept is not None and (kept.shape != (usage.rows_given,) or kept.sum() != n):
        raise ValueError("the rows that were kept are not those of the account")
    data = Dataset(
        X=X,
        y=y,
        index=index,
        encoder=encoder,
        usage=usage,
        precisions=weights.get("precisions"),
        frequencies=weights.get("frequencies"),
        unfilled=unfilled,
        unencoded=_unencoded(arrays, n, encoder),
        offset=offset,
        clusters=clusters,
        spells=numbers(arrays["spells"], (n, 3)) if family.is_partial else None,
        is_additive=is_additive,
        family=family,
        folds=folds,
        kept=kept,
        dates=_dates(settings, arrays, n),
        forwards_by=settings["forwards_by"],
    )
    if data.spells is not None:
        _check_spells(data)
    if usage.imputations <= 1:
        return data
    if data.unknown is None:
        raise ValueError("there are imputations, and no missing values")
    return replace(data, imputed=numbers(arrays["imputed"], (usage.imputations, int(data.unknown.sum()))))


def _matrix_to_arrays(
    X: Matrix, name: str = "X", dims: tuple[str, str] = ("coef", "nonzero")
) -> dict[str, Any]:
    if not is_sparse(X):
        # In the order that it has in memory, which decides how a product is rounded.
        return {name: ((dims[0], "obs"), X.T) if np.isfortran(X) else (("obs", dims[0]), X)}
    return {
        f"{name}_value": (dims[1], X.data),
        f"{name}_column": (dims[1], X.indices),
        f"{name}_start": ("obs_edge", X.indptr),
    }


def _matrix_from_arrays(arrays: xr.Dataset, shape: tuple[int, int], name: str = "X") -> Matrix:
    if name in arrays:
        return numbers(arrays[name].transpose("obs", ...), shape, np.int8)
    columns, starts = arrays[f"{name}_column"].to_numpy(), arrays[f"{name}_start"].to_numpy()
    if columns.dtype.kind != "i" or starts.dtype.kind != "i":
        raise ValueError(f"the places of {name}'s non-zeros are not whole numbers")
    X = sparse.csr_array((numbers(arrays[f"{name}_value"], columns.shape), columns, starts), shape)
    X.check_format()
    X.sum_duplicates()
    return X


def _unencoded(arrays: xr.Dataset, n: int, encoder: Encoder) -> Matrix | None:
    """Earlier files have none. Only a dense one can have gaps."""
    shape = (n, len(encoder.unencoded))
    if "unencoded" in arrays:
        by_row = arrays["unencoded"].transpose("obs", ...)
        numbers(by_row.fillna(0), shape, np.int8)
        values = by_row.to_numpy()
    elif "unencoded_value" in arrays:
        values = _matrix_from_arrays(arrays, shape, "unencoded")
    else:
        return None
    for j, name in enumerate(encoder.unencoded):
        places = np.arange(len(encoder.categories[name].levels)) if name in encoder.categories else None
        if places is not None and not np.isin(np.nan_to_num(dense_column(values, j)), places).all():
            raise ValueError("a row's level is not among its category's")
    return values


def _check_response(
    y: Floats, precisions: Floats | None, index: pd.Index, encoder: Encoder, family: Family
) -> None:
    """It must be what the family would read again."""
    response = family.response
    if response.reads_labels != (encoder.classes is not None):
        raise ValueError("the family does not suit the response")
    observed = response.observed(y, or_one(precisions)).astype(float)
    if not np.array_equal(response.coded(observed, precisions, encoder.response, index), y):
        raise ValueError(f"the response is not a {response.noun}")


def _check_spells(data: Dataset) -> None:
    stop, start, event, stratum = data.outcomes.T
    strata = np.arange(len(data.encoder.strata.levels) if data.encoder.strata else 1)
    if not (
        np.all(start < stop)
        and np.isin(event, (0, 1)).all()
        and event.any()
        and np.isin(stratum, strata).all()
    ):
        raise ValueError("the rows' starts, events or strata are not those of survival times")


def folds_from_record(settings: dict[str, Any], arrays: xr.Dataset, n: int) -> int | Roles | None:
    if "folds" not in arrays:
        return whole("folds", settings["folds"], 2) if "folds" in settings else None
    roles = arrays["folds"].to_numpy()
    fits = roles.dtype == np.int8 and roles.ndim == 2 and len(roles) == n and roles.size
    if not (fits and are_usable(roles).all()):
        raise ValueError("a fold has no rows to train on, or none to hold out")
    return roles


def _dates(settings: dict[str, Any], arrays: xr.Dataset, n: int) -> dict[str, Indices]:
    names = list(map(str, settings["dates"]))
    ranks = arrays["date_rank"].to_numpy() if names else np.zeros((0, n), np.intp)
    fits = (
        ranks.shape == (len(names), n)
        and ranks.dtype.kind == "i"
        and settings["forwards_by"] in (None, *names)
    )
    if not (fits and np.all((ranks >= -1) & (ranks < settings["usage"]["rows_given"]))):
        raise ValueError("the dates are not those of the rows")
    return dict(zip(names, ranks.astype(np.intp), strict=True))


def _clusters(positions: np.ndarray, n: int, encoder: Encoder) -> Indices:
    counts = [len(each.levels) for each in encoder.clusterings]
    fits = positions.shape == (n, len(counts)) and positions.dtype.kind == "i"
    if not (fits and np.all((positions >= 0) & (positions < counts))):
        raise ValueError("a row's cluster is not among the levels")
    return positions.astype(np.intp)


def _levels(encoder: Encoder) -> dict[str, tuple[str, ...]]:
    return {category.column: category.levels for category in encoder.categories.values()}


def _cells_to_numbers(cells: Cells, encoder: Encoder) -> Floats:
    """The numeric columns, with NaN for a gap; then each category's position in its levels, or −1."""
    columns = cells.by_name()
    codes = (cells.labels[name].set_categories(levels).codes for name, levels in _levels(encoder).items())
    return np.column_stack([*(columns[name] for name in encoder.numeric_columns), *codes])


def _cells_from_numbers(array: xr.DataArray, encoder: Encoder, index: pd.Index) -> Cells:
    values, levels, count = array.to_numpy(), _levels(encoder), len(encoder.numeric_columns)
    if encoder.fills is None:
        raise ValueError("there are missing values, and nothing to fill them with")
    numbers(array.fillna(0.0), (len(index), count + len(levels)))
    labels = {
        name: pd.Categorical.from_codes(codes.astype(int), pd.Index(levels[name], dtype=object))
        for name, codes in zip(levels, np.nan_to_num(values[:, count:].T, nan=-1), strict=True)
    }
    return Cells(index, encoder.numeric_columns, values[:, :count], labels)
