"""The cells of a column as numbers, days or labels. A cell that does not fit is an error that names it."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from bayesreg._util.matrices import Matrix, dense_column, is_sparse
from bayesreg._util.names import counted
from bayesreg._util.types import Floats, Mask
from bayesreg.encoding.columns.sparse import ColumnsByName, has_implicit_zeros, joined
from bayesreg.errors import BayesregError
from bayesreg.files.labels import label
from bayesreg.files.numerals import TRUTHS

ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d?:\d\d.*)?")
_DAY = pd.Timedelta(days=1)


@dataclass(frozen=True, eq=False)
class Cells:
    """Some columns of a table: the numeric ones as one matrix, with NaN for a missing value."""

    index: pd.Index
    columns: tuple[str, ...]
    numbers: Matrix  # if it is sparse, it is stored by column
    labels: dict[str, pd.Categorical]

    @classmethod
    def read(
        cls,
        table: pd.DataFrame,
        numeric: Sequence[str] = (),
        labeled: Sequence[str] = (),
        dates: Collection[str] = (),
        *,
        borrow: bool = False,
        may_be_sparse: bool = False,
    ) -> Cells:
        """With `borrow` the matrix may be the table's own memory, and must only be read."""
        labels = {name: as_labels(table[name]) for name in labeled}
        if may_be_sparse and has_sparse_columns(table, numeric):
            return cls(table.index, tuple(numeric), _sparse_matrix(table, numeric, dates), labels)
        return cls(table.index, tuple(numeric), _matrix(table, numeric, dates, borrow), labels)

    def missing(self) -> dict[str, Mask]:
        """The rows with missing values, for each column that has any. Infinity is refused on the way."""
        found = {}
        with np.errstate(over="ignore", invalid="ignore"):
            suspects = np.flatnonzero(~np.isfinite(self.numbers.sum(axis=0)))
        for j in suspects:
            name, values = self.columns[j], dense_column(self.numbers, j)
            if (infinite := np.isinf(values)).any():
                raise BayesregError(
                    f"Column {name!r} is infinite {where(self.index, infinite)}. Correct the value, or make "
                    "it missing (NaN)."
                )
            found[name] = np.isnan(values)
        found |= {name: labels.codes < 0 for name, labels in self.labels.items()}
        return {name: mask for name, mask in found.items() if mask.any()}

    def keep(self, rows: Mask) -> Cells:
        labels = {name: labels[rows] for name, labels in self.labels.items()}
        return replace(self, index=self.index[rows], numbers=self.numbers[rows], labels=labels)

    def by_name(self) -> Mapping[str, Floats]:
        if is_sparse(self.numbers):
            return ColumnsByName(self.columns, self.numbers)
        return dict(zip(self.columns, self.numbers.T, strict=True))


def where(index: pd.Index, rows: Mask) -> str:
    """'in row 7 (and in 2 other rows)', by the table's own row labels."""
    others = int(rows.sum()) - 1
    first = f"in row {index[rows][:1].tolist()[0]!r}"
    remarks = ["counting from 0"] if isinstance(index, pd.RangeIndex) and index.start == 0 else []
    remarks += [f"and in {counted(others, 'other row')}"] if others else []
    return f"{first} ({'; '.join(remarks)})" if remarks else first


def is_numeric(dtype: Any) -> bool:
    return dtype.kind in "fiub"


def as_labels(column: pd.Series) -> pd.Categorical:
    """Each cell's label. A blank is missing."""
    try:
        codes, values = pd.factorize(column)
    except (TypeError, NotImplementedError) as error:
        raise BayesregError(
            f"Column {column.name!r} holds lists or other compound values. Keep one value in each cell."
        ) from error
    return _merged(codes, [label(value) or None for value in values.tolist()])


def relabeled(labels: pd.Categorical, names: Mapping[str, str]) -> pd.Categorical:
    """The same cells, with other names for some of their labels."""
    return _merged(labels.codes, [names.get(text, text) for text in labels.categories.tolist()])


def _merged(codes: np.ndarray, labels: list[str | None]) -> pd.Categorical:
    merged, distinct = pd.factorize(np.array(labels, dtype=object))
    return pd.Categorical.from_codes(np.append(merged, -1)[codes], pd.Index(distinct, dtype=object))


def tally(labels: pd.Categorical) -> dict[str, int]:
    """How often each label occurs, for those that do."""
    counts = np.bincount(labels.codes[labels.codes >= 0], minlength=len(labels.categories))
    return {str(name): n for name, n in zip(labels.categories.tolist(), counts.tolist(), strict=True) if n}


def parse_number(text: str) -> float | None:
    try:
        return None if "_" in text else float(text)  # Python would read the code 1_2 as twelve
    except ValueError:
        return TRUTHS.get(text.lower())


def as_numbers(column: pd.Series) -> Floats:
    if is_numeric(column.dtype):
        return column.to_numpy(np.float64, na_value=np.nan)
    if column.dtype.kind == "c":
        raise BayesregError(
            f"Column {column.name!r} is complex. Pass its real and imaginary parts as separate columns."
        )
    if column.dtype.kind == "m":
        return (column / _DAY).to_numpy(np.float64, na_value=np.nan)
    if isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.categories.dtype.kind == "O":
        raise BayesregError(
            f"Column {column.name!r} is a category of labels, and numbers are needed. For the codes behind a "
            "file's value labels, name it in text= (--text). If the labels are the numbers, convert it with "
            "astype(float)."
        )
    labels = as_labels(column)
    values = [parse_number(text) for text in labels.categories.tolist()]
    if None in values:
        _refuse(
            column,
            np.array([value is None for value in values] + [False])[labels.codes],
            "a number. Correct it, or leave the cell empty. To say how a file writes numbers and missing "
            "values, give read_table missing_marks= (--missing-marks), decimal= (--decimal) or thousands= "
            "(--thousands). If the values are categories, say so with C(...) in a formula (--formula), or in "
            "Python with the category dtype",
        )
    return np.array([*values, np.nan])[labels.codes]


def as_days(column: pd.Series) -> Floats:
    """Days since 1970 began. A time with no zone is taken to be UTC."""
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.start_time
    if column.dtype.kind == "M":
        moments = pd.to_datetime(column, utc=True)
    else:
        text = pd.Series(as_labels(column), dtype="str")
        dated = text.where(text.str.fullmatch(ISO_DATE.pattern))
        moments = pd.to_datetime(dated, format="ISO8601", utc=True, errors="coerce")
        if (wrong := (moments.isna() & text.notna()).to_numpy()).any():
            _refuse(
                column,
                wrong,
                "a date written like 2024-01-31. Correct it. In Python, read_table knows other ways to "
                "write dates",
            )
    instants = pd.DatetimeIndex(moments).tz_localize(None).to_numpy()
    return (instants - np.datetime64(0, "s")) / np.timedelta64(1, "D")


def _refuse(column: pd.Series, rows: Mask, wanted: str) -> NoReturn:
    value = label(column[rows].iloc[0])[:80]
    raise BayesregError(
        f"Column {column.name!r} has {value!r} {where(column.index, rows)}, which is not {wanted}."
    )


def has_sparse_columns(table: pd.DataFrame, names: Sequence[str]) -> bool:
    kinds = [dtype for dtype in table.dtypes.unique() if has_implicit_zeros(dtype)]
    return bool(kinds) and any(dtype in kinds for dtype in table.dtypes[list(names)].unique())


def _sparse_matrix(table: pd.DataFrame, names: Sequence[str], dates: Collection[str]) -> Matrix:
    def values(name: str, column: pd.Series) -> Any:
        if has_implicit_zeros(column.dtype):
            return column.array
        return as_days(column) if name in dates else as_numbers(column)

    return joined([values(name, table[name]) for name in names], len(table))


def _matrix(table: pd.DataFrame, names: Sequence[str], dates: Collection[str], borrow: bool) -> Floats:
    """One copy at most, and no work for each column unless some are not yet numbers."""
    if not names:
        return np.empty((len(table), 0))
    pieces = _pieces(table, list(names))
    dtypes = {dtype for piece in pieces for dtype in piece.dtypes.unique()}
    if not dates and all(isinstance(dtype, np.dtype) and is_numeric(dtype) for dtype in dtypes):
        arrays = [piece.to_numpy(np.float64) for piece in pieces]
        return arrays[0] if borrow and len(arrays) == 1 else np.concatenate(arrays, axis=1)
    matrix = np.empty((len(table), len(names)), order="F")
    for j, (name, column) in enumerate(item for piece in pieces for item in piece.items()):
        matrix[:, j] = as_days(column) if name in dates else as_numbers(column)
    return matrix


def _pieces(table: pd.DataFrame, names: list[str]) -> list[pd.DataFrame]:
    """The named columns as a few slices where that can be done, since a list of names makes pandas copy."""
    columns = table.columns.to_numpy(object).tolist()  # many times faster than Index.tolist
    if names == columns:
        return [table]
    position = dict(zip(columns, range(len(columns)), strict=True))
    positions = np.array([position[name] for name in names], dtype=np.intp)
    runs = np.split(positions, np.flatnonzero(np.diff(positions) != 1) + 1)
    if len(runs) > 4:
        return [table.iloc[:, positions]]
    return [table.iloc[:, run[0] : run[-1] + 1] for run in runs]
