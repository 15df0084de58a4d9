"""What becomes of the gaps in the rows that a model is fitted to."""

from __future__ import annotations

import math
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from bayesreg._util.resources import require_memory
from bayesreg._util.types import Floats, Mask
from bayesreg.encoding.dataset import Dataset
from bayesreg.encoding.imputation.chained import completed_tables
from bayesreg.encoding.imputation.joint_normal import JointNormal

TABLES = 20
FEW_ROWS = 10  # a column that differs from its usual value in fewer is rare

_SMALL, _FEW_COLUMNS = 100_000, 10  # cells, and columns with gaps, that can afford twice the tables
_MOST_CHAINED = 100  # columns with gaps. More are scattered, as in a matrix of markers.
_MOST_IF_IT_MATTERS, _LARGE_SHARE = 400, 0.05  # with an unpenalised column, or with this share of gaps
_LEFT_OF_START = 0.025
_LARGEST_SCATTER = 0.2  # the share of a column that may be missing, and yet get one value


def impute(data: Dataset, unpenalized: Collection[int], tables: int | None = None) -> Dataset:
    """With its completed tables, and with an encoder that has learned to impute new rows.

    X then has each gap's mean given the rest of its row, and not given the response, as a new row does.
    """
    if data.X.size == 0:
        return data
    if (unknown := data.unknown) is None:
        return _with_model(data, data, imputations=0)
    data = replace(data, X=_with_known_means(data.X, unknown), imputed=None)
    drawn, averaged = _drawn_and_averaged(data, unpenalized)
    if averaged or not drawn:
        data = _averaged(data, unknown)
    if not drawn:
        return data
    count = tables or TABLES * (2 if data.X.size <= _SMALL and len(drawn) <= _FEW_COLUMNS else 1)
    require_memory(
        2.0 * count * np.count_nonzero(unknown.any(axis=1)) * data.X.shape[1],
        f"Imputing {count} tables",
        'Leave out the columns with the most gaps, or pass missing="drop" (--missing drop).',
    )
    # A column that is constant where it is known stays so, and so is constant in every table or in none.
    is_fixed, fixed = (np.ptp(data.X, axis=0) == 0) & ~unknown.all(axis=0), data.X[0]
    completed = completed_tables(data, drawn, unpenalized, count)
    data = replace(data, imputed=np.array([np.where(is_fixed, fixed, X)[unknown] for X in completed]))
    return _with_model(data, data.stacked, imputations=count)


def _averaged(data: Dataset, unknown: Mask) -> Dataset:
    """Means weaken the correlations by the share that is missing, and each round of draws by less."""
    rng, share = np.random.default_rng(0), np.clip(unknown.mean(), 1e-9, 0.5)
    data = _with_model(data, data, imputations=1)
    for _ in range(math.ceil(math.log(_LEFT_OF_START, share)) - 1):
        assert data.encoder.joint is not None
        data = _with_model(
            data, replace(data, X=data.encoder.joint.completed(data.X, unknown, rng)), imputations=1
        )
    return data


def _drawn_and_averaged(data: Dataset, unpenalized: Collection[int]) -> tuple[list[str], list[str]]:
    """The source columns that get many imputations, and those that get one."""
    assert data.unfilled is not None
    shares = {name: gaps.mean() for name, gaps in data.unfilled.missing().items() if not gaps.all()}
    matters = len(unpenalized) > 0 or sum(shares.values()) > _LARGE_SHARE * len(shares)
    if len(shares) <= (_MOST_IF_IT_MATTERS if matters else _MOST_CHAINED):
        return list(shares), []
    kept = {name for j in unpenalized for name in data.encoder.sources[j]}
    kept |= {name for name, share in shares.items() if share > _LARGEST_SCATTER}
    return [name for name in shares if name in kept], [name for name in shares if name not in kept]


def _with_known_means(X: Floats, unknown: Mask) -> Floats:
    """Each about a known entry, so that a constant column stays exactly so."""
    origin = X[np.argmin(unknown, axis=0), np.arange(X.shape[1])].astype(float)
    sums = np.sum(X - origin, axis=0, where=~unknown)
    return np.where(unknown, origin + sums / np.maximum(np.sum(~unknown, axis=0), 1), X)


def _with_model(data: Dataset, completed: Dataset, imputations: int) -> Dataset:
    shares = np.ones(len(completed.y)) if completed.frequencies is None else completed.frequencies
    shares, root = shares / shares.sum(), np.subtract(completed.X, completed.X[0], dtype=float)
    center = shares @ root
    root -= center
    root *= np.sqrt(shares)[:, None]
    if len(root) > 2 * root.shape[1] > 0:
        root = np.linalg.qr(root, mode="r")
    joint = JointNormal.of(root, completed.X[0] + center, len(data.y), are_rare(data.X, data.unknown))
    return replace(
        data,
        X=data.X if data.unknown is None else joint.completed(data.X, data.unknown),
        encoder=replace(data.encoder, joint=joint),
        usage=replace(data.usage, imputations=imputations),
    )


def are_rare(X: Floats, unknown: Mask | None = None) -> Mask:
    """By the known entries that differ from zero, or from either extreme."""
    known = True if unknown is None else ~unknown
    usual = (0, X.min(axis=0, where=known, initial=X.max()), X.max(axis=0, where=known, initial=X.min()))
    return np.min([np.sum((each != X) & known, axis=0) for each in usual], axis=0) < FEW_ROWS
