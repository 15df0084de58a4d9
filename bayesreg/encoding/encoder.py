"""From a table's columns to a matrix's: learned once, saved with the fit and reused in prediction."""

from __future__ import annotations

import bisect
import functools
import itertools
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from bayesreg._util.matrices import Matrix, dense, is_sparse
from bayesreg._util.names import counted, listing, quoted, require_distinct, suggestion
from bayesreg._util.resources import BATCH_CELLS
from bayesreg._util.types import Floats, Indices, Mask
from bayesreg.encoding import offsets
from bayesreg.encoding.columns.categories import MISSING_LEVEL, Category
from bayesreg.encoding.columns.cells import Cells, as_labels, has_sparse_columns, label, where
from bayesreg.encoding.columns.cluster_levels import Clustering
from bayesreg.encoding.columns.sparse import interaction
from bayesreg.encoding.dependence import with_index_as_id
from bayesreg.encoding.formula.expressions import Expression, all_columns_of, columns_of, values_of
from bayesreg.encoding.formula.labels import response_cells
from bayesreg.encoding.imputation.joint_normal import JointNormal
from bayesreg.encoding.limits import MAX_ADDED_CELLS, MAX_ADDED_COLUMNS, MAX_DENSE_LEVELS, MAX_SPARSE_COLUMNS
from bayesreg.encoding.plan import Term
from bayesreg.encoding.tables import as_array, as_table, has_names
from bayesreg.errors import BayesregError


class Predictors(NamedTuple):
    """All that the linear predictor of some rows is made from."""

    X: Matrix
    offset: Floats | None = None
    clusters: Indices | None = None  # by row and clustering: a level's place, or −1 − k for the kth new one
    unknown: Mask | None = None  # the entries of X that are only the means of missing values

    @property
    def height(self) -> int:
        return self.X.shape[0]

    def take(self, rows: Any) -> Predictors:
        return Predictors(self.X[rows], *(_rows_of(each, rows) for each in self[1:]))


@dataclass(frozen=True)
class Encoder:
    """How each column of the matrix, and the response, is made from a table.

    A term is a product of variables. A variable is a key of `categories` or `expressions`, or else a numeric
    column. The `offsets` add up.

    `fills` is None if missing values are refused. Otherwise it has a number for each numeric column, with
    which a row that lacks it can be encoded. `joint` then replaces what was made from that number.
    """

    outcome: Expression
    terms: tuple[Term, ...]
    classes: tuple[Any, ...] | None = None
    intercept: bool = True
    categories: Mapping[str, Category] = field(default_factory=dict)
    expressions: Mapping[str, Expression] = field(default_factory=dict)
    dates: frozenset[str] = frozenset()
    fills: Mapping[str, float] | None = None
    clusterings: tuple[Clustering, ...] = ()
    repeating_ids: frozenset[str] = frozenset()  # clusters that no formula named, so new rows may lack them
    offsets: tuple[Expression, ...] = ()
    weights_column: str | None = None  # if the weights were given by name
    companions: Mapping[str, Expression] = field(default_factory=dict)  # of the response, as in `LeftSide`
    strata: Clustering | None = None
    joint: JointNormal | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        if not (self.terms or self.intercept):
            cause = "for the clusters to vary about" if self.clusterings else "to fit"
            raise BayesregError(f"There are no predictors and no intercept, so there is nothing {cause}.")
        if not self._is_plain:
            self._require_within_limits()
        require_distinct(self.names, "coefficient")
        for each in self.clusterings:
            if each.slope and (width := len(self._names_of(each.slope))) != 1:
                raise BayesregError(
                    f"A random slope is of one column, and {':'.join(each.slope)} makes {width}. For each "
                    f"level of a category in each cluster, write (1 | {each.grouping}:category)."
                )

    def _require_within_limits(self) -> None:
        if self.fills is not None:
            self.require_few_levels('With missing="impute" (--missing impute)')
        widths = {term: math.prod(len(self._parts(name, term)) for name in term) for term in self.terms}
        long = {term: widths.pop(term) for term in self.long_terms}
        for own, spare, limit in (
            (widths, len(self.columns), MAX_ADDED_COLUMNS),
            (long, 0, MAX_SPARSE_COLUMNS),
        ):
            if sum(own.values()) - spare > limit:
                widest = max(own, key=own.__getitem__)
                raise BayesregError(
                    f"The predictors expand to {sum(own.values()):,} columns, and the limit is "
                    f"{limit:,} more than the table has. The widest term, {':'.join(widest)}, "
                    f"has {own[widest]:,}. Use fewer interactions, or group rare levels."
                )
        for term in long:
            if any(self.expressions[name].width > 1 for name in term if name in self.expressions):
                raise BayesregError(
                    f"{':'.join(term)} has a curve for each of over {MAX_DENSE_LEVELS:,} levels. Such a "
                    "category can be multiplied only by single columns and by other categories."
                )

    def require_few_levels(self, when: str) -> None:
        """For what factorises the matrix."""
        for each in self.categories.values():
            if each.has_many_levels:
                raise BayesregError(
                    f"Column {each.column!r} has {len(each.levels):,} levels. {when}, the limit is "
                    f"{MAX_DENSE_LEVELS:,}. Group the rare ones, or write (1 | {quoted(each.column)})."
                )

    @cached_property
    def long_terms(self) -> list[Term]:
        """Those with a category of many levels. No row has more than one of such a term's columns."""
        many = {name for name, each in self.categories.items() if each.has_many_levels}
        return [term for term in self.terms if many.intersection(term)] if many else []

    @property
    def response(self) -> str:
        return self.outcome.text

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The name of each column of the matrix."""
        if self._is_plain:
            return tuple(name for (name,) in self.terms)
        return tuple(name for term in self.terms for name in self._names_of(term))

    @cached_property
    def term_names(self) -> tuple[str, ...]:
        """The name of each of `terms`. Backticks tell a column called "a:b" from the product of a and b."""
        plain = [":".join(term) for term in self.terms]
        counts = Counter(plain)
        return tuple(
            name if counts[name] == 1 else ":".join(map(quoted, term))
            for name, term in zip(plain, self.terms, strict=True)
        )

    @cached_property
    def sources(self) -> tuple[tuple[str, ...], ...]:
        """For each of `names`, in order, the table's columns that it is made from."""
        return tuple(self.sources_of(term) for term in self.terms for _ in self._names_of(term))

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The table's columns that the matrix is made from."""
        if self._is_plain:
            return self.names
        return tuple(dict.fromkeys(name for term in self.terms for name in self.sources_of(term)))

    @cached_property
    def columns_by_source(self) -> dict[str, Indices]:
        """For each of `columns`, where those of `names` are that cannot be worked out without its value."""
        found: dict[str, list[int]] = {name: [] for name in self.columns}
        every = ((term, parts) for term in self.terms for parts in self._combinations(term))
        for column, (term, parts) in enumerate(every):
            needed = (name for name, part in zip(term, parts, strict=True) if part != _marker(name))
            for source in self.sources_of(tuple(needed)):
                found[source].append(column)
        return {name: np.array(columns, np.intp) for name, columns in found.items()}

    @cached_property
    def markers(self) -> dict[str, list[int]]:
        """By the table's column, those of `names` that mark its missing levels, alone or in a product."""
        found: dict[str, list[int]] = {}
        for term in self.terms:
            for name in filter(self.categories.__contains__, term):
                for column, parts in enumerate(self._combinations(term), self.term_columns(term).start):
                    if _marker(name) in parts:
                        found.setdefault(self.categories[name].column, []).append(column)
        return found

    @property
    def cluster_columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for each in self.clusterings for name in each.columns))

    @cached_property
    def slope_columns(self) -> Indices:
        """For each clustering, the column that multiplies its effects, or −1 if they are intercepts."""
        starts = [self.term_columns(each.slope).start if each.slope else -1 for each in self.clusterings]
        return np.array(starts, np.intp)

    @property
    def has_slopes(self) -> bool:
        return bool(np.any(self.slope_columns >= 0))

    def multipliers(self, X: Matrix) -> Floats:
        """Of each row's effects, by row and clustering."""
        values, is_slope = np.ones((X.shape[0], len(self.clusterings))), self.slope_columns >= 0
        values[:, is_slope] = dense(X[:, self.slope_columns[is_slope]])
        return values

    @property
    def has_offset(self) -> bool:
        return bool(self.offsets)

    @property
    def offset_columns(self) -> tuple[str, ...]:
        """The table's columns that the offset is made from: none, if it was given as values."""
        return () if offsets.GIVEN in self.offsets else tuple(all_columns_of(self.offsets))

    @cached_property
    def numeric_columns(self) -> tuple[str, ...]:
        variables = (name for term in self.terms for name in term if name not in self.categories)
        return tuple(dict.fromkeys(column for name in variables for column in self.sources_of((name,))))

    @cached_property
    def unencoded(self) -> tuple[str, ...]:
        """The numeric columns and the categories that cannot be read back from the matrix."""
        if self._is_plain and not self.offsets:
            return ()
        names = dict.fromkeys([*self.numeric_columns, *self.categories, *self.offset_columns])
        return tuple(name for name in names if not self.has_own_term(name))

    def has_own_term(self, variable: str) -> bool:
        return (variable,) in self._term_columns

    def term_columns(self, term: Term) -> slice:
        """Where a term's columns are among `names`."""
        return self._term_columns[term]

    def term_of(self, column: int) -> str:
        """The name of the term that one of `names` belongs to."""
        return self.term_names[
            bisect.bisect_right(self.terms, column, key=lambda term: self.term_columns(term).stop)
        ]

    def positions_of(self, narrower: Encoder) -> Indices:
        """Where another encoder's columns, and then the response, are among these in [X y]."""
        position = {name: j for j, name in enumerate(self.names)}
        return np.array([*(position[name] for name in narrower.names), len(position)])

    def omits_baseline(self, name: str) -> bool:
        """Whether some term has no column for this category's baseline."""
        has_baseline = self.categories[name].reference is not None
        return has_baseline and any(self.is_relative(name, term) for term in self.terms if name in term)

    def is_always_relative(self, name: str) -> bool:
        """Whether every term that has this variable is also in the model without it."""
        return all(self.is_relative(name, term) for term in self.terms if name in term)

    def transform(self, new: Any, *, unseen: str = "raise") -> Matrix:
        """The matrix for new data, with one row for each of its rows.

        Parameters
        ----------
        new
            A table, whose columns are matched by name, or an array in the order of `columns`, and then
            `cluster_columns`.
        unseen : {"raise", "average"}
            What a level that training did not see becomes: an error, or the levels' training shares.
        """
        return self._predictors(new, unseen).X

    def _predictors(self, new: Any, unseen: str) -> Predictors:
        if unseen not in ("raise", "average"):
            raise BayesregError(f'unseen must be "raise" or "average", not {unseen!r}.')
        cells = self._cells(self._table(new))
        missing = cells.missing()
        if missing and self.fills is None:
            places = listing(f"{name!r} {where(cells.index, rows)}" for name, rows in missing.items())
            raise BayesregError(
                f"The new data has missing values: {places}. Fill them, leave those rows out, or fit with "
                'missing="impute" (--missing impute).'
            )
        X = (self.encode_with_gaps if missing else self.encode)(cells, unseen=unseen)
        if not missing or self.joint is None:
            return Predictors(X)
        unknown = self.unknown(cells)
        return Predictors(self.joint.completed(X, unknown), unknown=unknown)

    def predictors_in_pieces(
        self, table: pd.DataFrame, *, unseen: str, offset: Floats | None = None
    ) -> Iterator[tuple[int, Predictors]]:
        """Each with the position of its first row. `offset` is from `new_offset`, or is worked out here."""
        if offset is None:
            offset = self.new_offset(None, table, table.index, labeled=True)
        clusters = None
        if self.clusterings:
            table = with_index_as_id(table, self.repeating_ids)
            table = table.assign(**dict.fromkeys(self.repeating_ids.difference(table.columns), np.nan))
            require_columns(self.cluster_columns, table, "For new clusters, give it new or missing labels.")
            clusters = np.column_stack([each.positions(table) for each in self.clusterings])
        for start, stop in itertools.pairwise(self._piece_edges(table)):
            rows = slice(start, stop)
            piece = self._predictors(table.iloc[rows] if stop - start < len(table) else table, unseen)
            yield start, piece._replace(offset=_rows_of(offset, rows), clusters=_rows_of(clusters, rows))

    def _piece_edges(self, table: pd.DataFrame) -> list[int]:
        """Only full rows count towards a piece. In a sparse matrix those are the rows of an unseen level."""
        is_full = np.ones(len(table), dtype=bool)
        if self.long_terms or (self.fills is None and has_sparse_columns(table, self.numeric_columns)):
            is_full[:] = False
            for each in self.categories.values():
                is_full |= ~each.match(table[each.column]).isin(each.levels)
        height = max(1, BATCH_CELLS // max(1, len(self.names)))
        return [0, *np.flatnonzero(is_full)[height::height].tolist(), len(table)]

    def new_offset(
        self, given: Any, table: pd.DataFrame | None, index: pd.Index, labeled: bool
    ) -> Floats | None:
        """The offset of the rows to predict, from `offset=`: None, a number, values or a column's name.

        With no `table` these are the training rows, and None leaves them their own. If `labeled`, a pandas
        object must carry that very `index`.
        """
        if given is None:
            return offsets.of_new_rows(self.offsets, table) if self.offsets and table is not None else None
        if not self.offsets:
            raise BayesregError(
                "The fit has no offset, so its predictions take none. Leave out offset= (--offset)."
            )
        return offsets.of_argument(given, table, index, labeled=labeled)

    def new_companions(self, table: pd.DataFrame) -> dict[str, Floats]:
        """Those of the rows to predict."""
        columns = all_columns_of(self.companions.values())
        cure = (
            f'A new observation needs its {listing(self.companions)}, and kind="mean" (--kind mean) does not.'
        )
        require_columns(columns, table, cure)
        cells = response_cells(self.companions.values(), table)
        for name, rows in cells.missing().items():
            raise BayesregError(f"{name!r} has no value {where(cells.index, rows)}. {cure}")
        return values_of(self.companions, cells)

    def filled(self, cells: Cells) -> Cells:
        """A copy with `fills` in place of missing numbers."""
        assert self.fills is not None
        fills = np.array([self.fills[name] for name in cells.columns])
        return replace(cells, numbers=np.where(np.isnan(cells.numbers), fills, cells.numbers))

    def unknown(self, cells: Cells) -> Mask:
        """The entries of the matrix that depend on a missing value."""
        if self._is_plain and cells.columns == self.names:
            return np.isnan(cells.numbers)
        unknown = np.zeros((len(cells.index), len(self.names)), dtype=bool)
        for name, rows in cells.missing().items():
            unknown[np.ix_(np.flatnonzero(rows), self.columns_by_source[name])] = True
        return unknown

    def encode_with_gaps(self, cells: Cells, *, unseen: str = "raise") -> Floats:
        """The `unknown` entries are only stand-ins."""
        return self.encode(self.filled(cells), unseen=unseen, imputed=cells.missing())

    def encode(self, cells: Cells, *, unseen: str = "raise", imputed: Mapping[str, Mask] = {}) -> Matrix:
        """The matrix for cells with no missing numbers. `imputed` has the rows that were gaps, by column."""
        if self._is_plain and cells.columns == self.names:
            return cells.numbers.tocsr() if is_sparse(cells.numbers) else cells.numbers
        stays_sparse = bool(self.long_terms) or is_sparse(cells.numbers)
        rows = len(cells.index)
        width = len(self.names)
        if rows * (width - len(self.columns)) > MAX_ADDED_CELLS and not stays_sparse:
            raise BayesregError(
                f"The predictors expand to {width:,} columns by {rows:,} rows, and the limit is "
                f"{MAX_ADDED_CELLS:,} added cells at once. Use fewer levels or interactions, or give a Dask "
                "data frame or a folder of Parquet files."
            )
        numbers, places = cells.by_name(), dict(zip(cells.columns, itertools.count()))
        computed = {
            name: each.evaluate(numbers, cells.index, imputed) for name, each in self.expressions.items()
        }

        def values(name: str, term: Term) -> Matrix:
            if category := self.categories.get(name):
                labels, relative = cells.labels[category.column], self.is_relative(name, term)
                drawn = imputed.get(category.column)
                return category.indicators(
                    labels, cells.index, drawn, relative=relative, unseen=unseen, as_sparse=stays_sparse
                )
            return computed[name] if name in computed else cells.numbers[:, places[name] : places[name] + 1]

        def of_term(term: Term) -> Matrix:
            with np.errstate(over="ignore", invalid="ignore"):
                product = functools.reduce(interaction, (values(name, term) for name in term))
            if term[1:] and not np.isfinite(product.data if is_sparse(product) else product).all():
                raise BayesregError(f"{':'.join(term)} overflows. Rescale its columns.")
            return product

        if stays_sparse:
            return sparse.hstack(
                [sparse.csc_array(of_term(term)) for term in self.terms], format="csc"
            ).tocsr()
        matrix = np.empty((rows, width), order="F")
        for term in self.terms:
            matrix[:, self.term_columns(term)] = of_term(term)
        return matrix

    def encode_response(self, cells: Cells) -> Floats:
        if self.classes is None:
            return self.outcome.evaluate(cells.by_name(), cells.index)[:, 0]
        labels = outcome_labels(self.outcome, cells)
        return labels.set_categories(list(map(label, self.classes))).codes.clip(0).astype(np.float64)

    def stratum_of(self, table: pd.DataFrame) -> Indices:
        """Each row's place among the strata, or 0 if there are none."""
        if self.strata is None:
            return np.zeros(len(table), np.intp)
        require_columns(self.strata.columns, table, "Each stratum has its own baseline hazard.")
        if (wrong := (places := self.strata.positions(table)) < 0).any():
            raise BayesregError(
                f"{self.strata.grouping!r} is missing, or is a stratum that the fit has not seen, "
                f"{where(table.index, wrong)}. Only a known stratum has a baseline hazard."
            )
        return places

    @cached_property
    def _is_plain(self) -> bool:
        return not self.categories and not self.expressions and set(map(len, self.terms)) == {1}

    @cached_property
    def _term_sets(self) -> set[frozenset[str]]:
        return set(map(frozenset, self.terms))

    @cached_property
    def _term_columns(self) -> dict[Term, slice]:
        edges = itertools.accumulate((len(self._names_of(term)) for term in self.terms), initial=0)
        return dict(zip(self.terms, itertools.starmap(slice, itertools.pairwise(edges)), strict=True))

    def is_relative(self, name: str, term: Term) -> bool:
        """Whether the model has the term without this variable, which then stands for its baseline."""
        rest = frozenset(term) - {name}
        return rest in self._term_sets if rest else self.intercept

    def _parts(self, name: str, term: Term) -> list[str]:
        if category := self.categories.get(name):
            return [
                f"{name}[{level}]" for level in category.coded_levels(relative=self.is_relative(name, term))
            ]
        suffixes = self.expressions[name].suffixes if name in self.expressions else [""]
        return [name + suffix for suffix in suffixes]

    def _names_of(self, term: Term) -> list[str]:
        return list(map(":".join, self._combinations(term)))

    def _combinations(self, term: Term) -> Iterator[tuple[str, ...]]:
        return itertools.product(*(self._parts(name, term) for name in term))

    def sources_of(self, term: Term) -> tuple[str, ...]:
        """The table's columns that it is made from."""
        found: list[str] = []
        for name in term:
            if name in self.expressions:
                found += columns_of(self.expressions[name].node)
            else:
                found.append(self.categories[name].column if name in self.categories else name)
        return tuple(dict.fromkeys(found))

    def _cells(self, table: pd.DataFrame) -> Cells:
        categories = {each.column: each for each in self.categories.values()}
        cells = Cells.read(table, self.numeric_columns, dates=self.dates, may_be_sparse=self.fills is None)
        return replace(cells, labels={name: each.match(table[name]) for name, each in categories.items()})

    def _table(self, new: Any) -> pd.DataFrame:
        columns = list(dict.fromkeys(self.columns + self.cluster_columns))
        known = [*columns, *self.offset_columns]
        if isinstance(new, pd.Series) and new.name not in known and new.index.isin(known).any():
            new = new.to_frame().T  # one row of a table
        if has_names(new):
            table = as_table(new, "The new data")
            require_columns(self.columns, table)
            return table
        array = new if is_sparse(new) else np.atleast_1d(as_array(new, "X"))
        if not columns:  # only the number of rows matters
            return pd.DataFrame(index=range(array.shape[0]))
        if array.shape[-1] == len(self.columns) and self.repeating_ids.issuperset(self.cluster_columns):
            columns = list(self.columns)
        table = as_table(
            array.reshape(1, -1) if array.ndim == 1 and len(columns) > 1 else array, "The new data"
        )
        if table.shape[1] != len(columns):
            raise BayesregError(
                f"The new data has {counted(table.shape[1], 'column')}, but the fit needs {len(columns):,}: "
                f"{listing(map(repr, columns))}."
            )
        return table.set_axis(columns, axis=1)


def outcome_labels(outcome: Expression, cells: Cells) -> pd.Categorical:
    if isinstance(outcome.node, str):
        return cells.labels[outcome.node]
    return as_labels(pd.Series(outcome.evaluate(cells.by_name(), cells.index)[:, 0]))


def _marker(variable: str) -> str:
    """The name of the column that marks a category's missing values."""
    return f"{variable}[{MISSING_LEVEL}]"


def _rows_of(values: np.ndarray | None, rows: Any) -> np.ndarray | None:
    return None if values is None else values[rows]


def require_columns(
    needed: Sequence[str], table: pd.DataFrame, cure: str = "", what: str = "The new data"
) -> None:
    present = set(table.columns.tolist())
    if absent := [name for name in needed if name not in present]:
        spare = table.columns.difference(needed, sort=False).tolist()
        hint = suggestion(absent[0], spare) if spare else ""
        advice = f"{hint} {cure}".strip()
        raise BayesregError(f"{what} has no column {listing(map(repr, absent))}. {advice}".strip())
