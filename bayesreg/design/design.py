"""The scaled design Z that the prior sits on, and the way back to the data's units."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from bayesreg._util.matrices import Matrix, dense, is_sparse
from bayesreg._util.names import listing
from bayesreg._util.resources import require_memory, single_blas_thread
from bayesreg._util.types import Floats, Indices, Mask
from bayesreg.design.by_column import penalty_factors
from bayesreg.design.groups import Groups
from bayesreg.design.implicit import ImplicitProblem
from bayesreg.design.least_squares import ReducedProblem, dependent_columns, in_range
from bayesreg.design.margins import Margins, Traits
from bayesreg.design.moments import ColumnSums, Moments
from bayesreg.design.scaling import Basis, Scaling
from bayesreg.design.sparse_columns import SparseColumns, root_of_disjoint
from bayesreg.design.tables import RowTables, SummedTables, column_sums
from bayesreg.design.treatment import TreatmentRidge
from bayesreg.encoding.dask.statistics import encode_partitions
from bayesreg.encoding.dataset import Dataset, Encoder, Usage, or_one
from bayesreg.encoding.imputation.joint_normal import JointNormal
from bayesreg.encoding.imputation.training import FEW_ROWS, impute
from bayesreg.encoding.limits import MAX_DENSE_LEVELS
from bayesreg.errors import BayesregError, refuse

type Standardize = Literal["sd", "l2"] | None

_ROUNDING = 8 * np.finfo(float).eps


@dataclass(frozen=True, eq=False)
class Design:
    """Predictors and response, with their centring, scaling and penalty factors.

    The *scaled* coefficients b, of the columns Z that `scaling` makes, have one entry for each column of X.
    Entries are `penalized`, `unpenalized` (factor 0) or left out, and 0. Those left out are of `constant`
    columns, and of columns that the rest of their group spans, whose coefficients in X need not be 0.
    A `treatment` adds unpenalised entries after those, for its fitted values.

    Under multiple imputation there is a design for each completed `table`, which is what is sampled, and one
    for all of them `stacked`, which is what is minimised. They share the scaling of the second.

    Without groups, nothing is factorised until `moments`, `root` or `reduced` is first read.
    """

    statistics: ColumnSums | Moments | Margins  # with the rows at hand, with their sums, or with neither
    encoder: Encoder
    usage: Usage
    data: Dataset | None  # None if the rows were too many to keep, or were left out of a saved fit
    standardize: Standardize
    intercept: bool
    factors: Floats
    redundant: tuple[int, ...] = ()  # unpenalised columns that a fold's rows cannot tell from the others
    labels: Indices | None = None  # of each column's group, if a prior takes columns together
    blocks: Indices | None = None  # each column's, if there are several
    unscaled: tuple[int, ...] = ()  # columns whose block leaves them in the data's units
    treatment: tuple[int, ...] = ()  # unpenalised columns whose effects are to be told from the others'
    signs: Floats | None = None  # 1, −1 or 0 for each column, if any is held to one side of zero
    tables: RowTables | SummedTables | None = None  # of a multiple imputation
    given_scaling: Scaling | None = None  # if it was learned from other rows than these

    @classmethod
    def of(
        cls,
        data: Dataset,
        *,
        standardize: Standardize = "sd",
        intercept: bool = True,
        penalty_factor: Any = None,
    ) -> Design:
        factors = penalty_factors(penalty_factor, data.encoder)
        return cls(column_sums(data), data.encoder, data.usage, data, standardize, intercept, factors)

    def __post_init__(self) -> None:
        if not (
            self.standardize is None
            or (isinstance(self.standardize, str) and self.standardize in ("sd", "l2"))
        ):
            raise BayesregError(f'standardize must be "sd", "l2" or None, not {self.standardize!r}.')
        if not isinstance(self.intercept, bool | np.bool_):
            raise BayesregError(f"intercept must be True or False, not {self.intercept!r}.")
        sds = self._sds
        extreme = ~((sds == 0) | in_range(sds))
        if extreme.any():
            name = (*self.names, self.encoder.response)[int(np.argmax(extreme))]
            raise BayesregError(f"The spread of {name!r} is outside 1e-140 to 1e140. Change its units.")
        for members in [] if self.labels is None else Groups.of(self.labels).members:
            if len(members) > 1 and np.ptp(self.factors[members]) > 0:
                raise BayesregError(
                    f"{listing(map(repr, self.names_of(members)))} are one group, so they need the same "
                    "penalty_factor= (--penalty-factor). Give them one, or part them with groups= (--groups)."
                )

    def arranged(
        self, labels: Indices | None = None, blocks: Indices | None = None, unscaled: tuple[int, ...] = ()
    ) -> Design:
        """With these fields. If they are its own already, it keeps its factorisations."""
        own, given = (self.labels, self.blocks, self.unscaled), (labels, blocks, unscaled)
        if all(map(np.array_equal, own, given)):  # type: ignore[arg-type]
            return self
        return replace(self, labels=labels, blocks=blocks, unscaled=unscaled, given_scaling=None)

    def take(self, rows: Indices, repeats: Floats | None = None, tables: int | None = None) -> Design:
        """The same design learned again, scaling and imputed values included, from some of the rows."""
        data = self.rows("Cross-validation").take(rows, repeats=repeats)
        part = replace(
            self,
            statistics=column_sums(data),
            encoder=data.encoder,
            data=data,
            usage=data.usage,
            redundant=(),
            tables=None,
            given_scaling=None,
        )
        part = part if data.unfilled is None else part.imputed(tables)
        if len(part._flat_columns) == 0:
            return part
        # Without the rows of its baseline, a category's other levels add up to the intercept. Searching from
        # the last column makes the next level the baseline, as it would be in a fit of these rows alone.
        columns = part._flat_columns[::-1]
        redundant = columns[dependent_columns(part._root_of(columns))]
        return replace(part, redundant=tuple(redundant.tolist())) if len(redundant) else part

    def imputed(self, tables: int | None = None) -> Design:
        """With so many completed tables, and with an encoder that can impute new rows, if it is meant to."""
        if self.encoder.fills is None:
            return self
        with single_blas_thread():
            if self.data is None:
                return replace(self, encoder=replace(self.encoder, joint=self._joint_of_sums()))
            data = impute(self.data, np.flatnonzero(self.factors == 0).tolist(), tables)
        return replace(
            self,
            statistics=column_sums(data),
            encoder=data.encoder,
            usage=data.usage,
            data=data,
            tables=RowTables(data) or None,
        )

    @property
    def imputations(self) -> int:
        """How many completed tables there are, if there are several."""
        return len(self.tables or ())

    def table(self, number: int) -> Design:
        """A completed table. A treatment has that table's own fitted values."""
        assert self.tables is not None
        shared = Scaling(self.scaling.scale, self.scaling.bases)
        table = replace(self, **self.tables[number]._asdict(), tables=None, given_scaling=shared)
        if not self.treatment:
            return table
        own = table._fitted_treatment()
        is_alike = own.shape == self.scaling.combinations.shape
        return replace(table, given_scaling=replace(shared, combinations=own) if is_alike else self.scaling)

    @cached_property
    def stacked(self) -> Design:
        """The completed tables together, each with its share of every row's weight."""
        return replace(self, **self.tables.stacked._asdict(), tables=None) if self.tables else self

    @property
    def stacked_mean(self) -> Floats:
        """Of [X y] in the completed tables together, whose gaps have seen the response."""
        statistics = self.stacked.statistics
        return statistics.stacked_mean if isinstance(statistics, Margins) else statistics.mean

    def at_means(self) -> Design:
        """As one table, in which each gap has its mean given the row's other predictors."""
        if self.tables is None:
            return self
        usage = replace(self.usage, imputations=1)
        data = self.data and replace(self.data, imputed=None, usage=usage)
        return replace(self, data=data, usage=usage, tables=None, given_scaling=self.scaling)

    def narrowed(self, encoder: Encoder) -> Design:
        """The design of an encoder that has only some of these columns."""
        if encoder is self.encoder:
            return self
        kept_and_y = self.encoder.positions_of(encoder)
        kept = kept_and_y[:-1]
        data = self.data and replace(self.data, X=self.data.X[:, kept], encoder=encoder)
        statistics = self.moments.select(kept_and_y) if data is None else column_sums(data)
        tables = None
        if isinstance(self.tables, SummedTables):  # rows are imputed only afterwards
            tables = SummedTables(tuple(each.select(kept_and_y) for each in self.tables.moments))
        factors = self.factors[kept]
        return replace(
            self, statistics=statistics, encoder=encoder, data=data, factors=factors, tables=tables
        )

    def rows(self, purpose: str) -> Dataset:
        """The rows, or a refusal that names what the user wanted them for."""
        refuse(self.rows_obstacle(purpose))
        return self.dataset

    def rows_obstacle(self, purpose: str) -> str | None:
        if self.data is not None or self.traits.is_weighted is not None:  # it has had them
            return self.sums_obstacle(purpose)
        return (
            f"{purpose} needs the rows, and this fit keeps only their sufficient statistics. "
            "Fit a sample of the rows that fits in memory."
        )

    def sums_obstacle(self, purpose: str) -> str | None:
        """To what the rows' cross-products would serve for."""
        if not isinstance(self.statistics, Margins):
            return None
        return (
            f"{purpose} needs the training rows, and this fit was saved without them. Give their table "
            "again, as in br.load(path, data=table) (--data), or save it with rows=True (--save-rows)."
        )

    @property
    def dataset(self) -> Dataset:
        """The rows, for a caller that has no words of its own for what it wants them for."""
        if self.data is None:
            raise BayesregError(self.rows_obstacle("This"))
        return self.data

    @cached_property
    def traits(self) -> Traits:
        if isinstance(self.statistics, Margins):
            return self.statistics.traits
        return Traits() if self.data is None else Traits.of(self.data)

    @property
    def has_weighted_loss(self) -> bool:
        """Whether the rows that an estimate is fitted to are known to have weights."""
        return bool(self.traits.is_weighted) or (
            self.usage.imputations > 1 and self.traits.is_weighted is False
        )

    @property
    def is_sparse(self) -> bool:
        """Then X is only ever multiplied by vectors, and `moments` and `root` must not be read."""
        return self.data is not None and is_sparse(self.data.X)

    @property
    def has_short_root(self) -> bool:
        """Whether `root` is the quickest way through the rows."""
        return self.data is None or (self.n > len(self.names) and not self.is_sparse)

    def densified(self, purpose: str) -> Design:
        """For what cannot do without all of X written out."""
        if not self.is_sparse:
            return self
        way_out = (
            f"It cannot use a sparse matrix as it is, so give it fewer than {len(self.names):,} columns."
        )
        require_memory(6.0 * self.n * len(self.names), purpose, way_out)
        data = replace(self.dataset, X=dense(self.dataset.X))
        return replace(self, data=data, statistics=column_sums(data), given_scaling=self.scaling)

    @property
    def names(self) -> tuple[str, ...]:
        return self.encoder.names

    def names_of(self, columns: Indices) -> list[str]:
        """Of scaled columns. Those past the columns of X are a treatment's fitted values."""
        width = len(self.names)
        return [self.names[j] if j < width else f"(fitted treatment {j - width + 1})" for j in columns]

    @property
    def width(self) -> int:
        """How many scaled columns there are."""
        return len(self.names) + len(self.scaling.combinations)

    @property
    def n(self) -> int:
        return self.statistics.rows

    @property
    def total_weight(self) -> float:
        """The sum of the weights, which is n if there are none."""
        return self.statistics.weight

    @property
    def mean_weight(self) -> float:
        """σ² over this is a typical row's noise variance, which does not depend on the weights' units."""
        return self.total_weight / self.n

    @property
    def dof(self) -> int:
        """Degrees of freedom left when the flat coefficients are integrated out."""
        return self.n - int(self.intercept) - len(self.unpenalized)

    @property
    def counted_rows(self) -> int:
        """n, if each row were written out once for each of its trials, and as often as its frequency says."""
        counted = self.total_weight if self.encoder.companions else self.traits.total_frequency
        return max(self.usage.rows_used, round(counted or 0))

    @property
    def counted_dof(self) -> int:
        return self.dof - self.n + self.counted_rows

    @cached_property
    def constant(self) -> Mask:
        constant = self._sds[:-1] == 0
        constant[list(self.redundant)] = True
        return constant

    @cached_property
    def penalized(self) -> Indices:
        """The columns of b, one block after another."""
        has_coefficient = self.is_shrunk.copy()
        for basis in self.scaling.bases:
            has_coefficient[basis.columns] = np.isin(basis.columns, basis.kept)
        columns = np.flatnonzero(has_coefficient)
        return columns if self.blocks is None else columns[np.argsort(self.blocks[columns], kind="stable")]

    @cached_property
    def penalizes_all_in_order(self) -> bool:
        """Whether b is simply the scaled coefficients."""
        return np.array_equal(self.penalized, np.arange(len(self.names)))

    def places_in_b(self, columns: Indices) -> Indices:
        """Of these penalised columns."""
        order = np.argsort(self.penalized)
        return order[np.searchsorted(self.penalized, columns, sorter=order)]

    @property
    def column_signs(self) -> Floats:
        return np.zeros(len(self.names)) if self.signs is None else self.signs

    @property
    def is_shrunk(self) -> Mask:
        """Whether the prior acts on each coefficient of X. Without groups, these are the `penalized`."""
        return ~self.constant & (self.factors > 0)

    @cached_property
    def groups(self) -> Groups:
        """Of the penalised scaled coefficients."""
        if self.labels is None:
            return Groups.singles(len(self.penalized))
        return Groups.of(self.labels[self.penalized])

    @cached_property
    def column_groups(self) -> Indices:
        """Each column's place among the `groups`, or −1 if it is not shrunk."""
        labels = np.arange(len(self.names)) if self.labels is None else self.labels
        by_label = np.full(labels.max(initial=0) + 1, -1)
        by_label[labels[self.penalized]] = self.groups.index
        return np.where(self.is_shrunk, by_label[labels], -1)

    @cached_property
    def unpenalized(self) -> Indices:
        return np.append(self._flat_columns, np.arange(len(self.names), self.width))

    @cached_property
    def varies(self) -> Mask:
        """By scaled column."""
        return np.append(~self.constant, np.ones(self.width - len(self.names), dtype=bool))

    @cached_property
    def unadjusted(self) -> Design:
        """Without the fitted values of any treatment, which stays unpenalised."""
        if not self.treatment:
            return self
        given = self.given_scaling and Scaling(self.given_scaling.scale, self.given_scaling.bases)
        return replace(self, treatment=(), given_scaling=given)

    @cached_property
    def controls(self) -> Design:
        """As `unadjusted`, and without the penalised columns that are made from the treatment."""
        return self.unadjusted.without_terms_of(self.treatment)

    def without_terms_of(self, columns: Sequence[int]) -> Design:
        """Less the penalised columns that are made from any source of these."""
        sources = self.encoder.sources
        names = {name for j in columns for name in sources[j]}
        made = [j for j in np.flatnonzero(self.is_shrunk).tolist() if not names.isdisjoint(sources[j])]
        if not made:
            return self
        given = self.given_scaling if self.labels is None else None  # a basis would keep its columns
        return replace(self, redundant=(*self.redundant, *made), given_scaling=given)

    @cached_property
    def center(self) -> Floats:
        return self.statistics.mean[:-1] * self.intercept

    @property
    def y_center(self) -> float:
        return float(self.statistics.mean[-1]) * self.intercept

    @property
    def x_sd(self) -> Floats:
        """Each column's sd with divisor n, or its root mean square when there is no intercept."""
        return self._sds[:-1]

    @property
    def y_sd(self) -> float:
        return float(self._sds[-1])

    @property
    def are_indicators(self) -> Mask:
        """A column of 0 and 1 with a mean of m has a variance of m(1 − m), which shows it with no rows."""
        mean, lengths = self.stacked_mean[:-1], self.stacked.statistics.lengths[:-1]
        inside = np.where((mean > 0) & (mean < 1), mean, np.nan)
        return np.isclose(lengths / np.sqrt(self.total_weight), np.sqrt(inside * (1 - inside)), 1e-9, 0)

    @property
    def z_sd(self) -> Floats:
        """As `x_sd`, of the scaled columns."""
        return np.append(self.x_sd / self.scaling.scale, np.ones(self.width - len(self.names)))

    @cached_property
    def scaling(self) -> Scaling:
        if self.given_scaling or self.tables:
            return self.given_scaling or self.stacked.scaling
        if self.treatment:
            return replace(self.unadjusted.scaling, combinations=self._fitted_treatment())
        if self.standardize is None:
            return Scaling(np.ones(len(self.names)))
        length = np.sqrt(self.total_weight) if self.standardize == "l2" else 1.0
        scale = np.where(self.constant, 1.0, self.x_sd * length)
        scale[list(self.unscaled)] = 1.0
        return Scaling(scale, self._bases())

    @property
    def moments(self) -> Moments:
        if isinstance(self.statistics, Margins):
            raise BayesregError(self.sums_obstacle("This"))
        assert not self.is_sparse
        with single_blas_thread():
            return self.statistics if isinstance(self.statistics, Moments) else self.statistics.moments

    def term_root(self, columns: slice) -> Any:
        """A square matrix whose cross-products are the covariance of one term's columns."""
        if columns in map(self.encoder.term_columns, self.encoder.long_terms):
            sums = self.stacked.statistics
            return root_of_disjoint(self.stacked_mean[columns], sums.lengths[columns] / np.sqrt(sums.weight))
        if isinstance(self.statistics, Margins):
            return self.statistics.term_roots[columns.start]
        design, width = self.stacked, columns.stop - columns.start
        with single_blas_thread():
            if (data := design.data) is None:
                moments = design.moments.select(np.r_[columns, -1])
            else:  # the moments of all the columns can be as large as X
                moments = Moments.of(data.X[:, columns], data.y, data.weights)
            root = np.linalg.qr(np.vstack([moments.root[:, :-1], np.zeros((width, width))]), mode="r")
        return root / np.sqrt(moments.weight)

    @cached_property
    def root(self) -> tuple[Floats, Floats]:
        """Z and the centred y in few rows: least squares on these is weighted least squares on the data."""
        root = self._unscaled_root()
        Z = self.scaling.apply(root[:, :-1])
        Z[:, ~self.varies] = 0.0
        return Z, root[:, -1] * (self.y_sd > 0)

    @cached_property
    def reduced(self) -> ReducedProblem:
        """The least-squares problem in the penalised coefficients alone."""
        count = len(self.names)
        refuse(self.sums_obstacle("This"))
        if self.is_sparse:
            return self._implicit_problem()
        require_memory(3.5 * min(self.n, count) * count, "Factoring the design", "Use fewer columns.")
        root = self._unscaled_root()
        penalized, flat = (self.scaling.columns(root, each) for each in (self.penalized, self.unpenalized))
        y = root[:, -1] * (self.y_sd > 0)
        del root  # for wide data it is as large as X
        with single_blas_thread():
            return ReducedProblem.of(penalized, flat, y, self.names_of(self.unpenalized))

    @property
    def fits_exactly(self) -> bool:
        """Whether least squares leaves nothing of y but its own rounding error."""
        noise = np.sqrt(self.reduced.least_rss / self.total_weight)
        return bool(noise <= 1e-13 * self.y_sd + _ROUNDING * abs(self.y_center))

    def scaled(self, X: Matrix) -> Any:
        """Rows of Z. Those of a sparse X can only be multiplied."""
        if is_sparse(X):
            T = self.scaling.matrix() * self.varies
            return SparseColumns.of(X, T, self.center).T
        return self.scaling.apply(X - self.center) * self.varies

    def centered_columns(self, columns: Indices) -> Floats:
        """A few columns of X, in the data's units."""
        return dense(self.dataset.X[:, columns]) - self.center[columns]

    def scaled_columns(self, columns: Indices) -> Floats:
        """These columns of Z, none of them left out, in the order that coordinate descent reads them."""
        if self.is_sparse:
            require_memory(
                4.0 * self.n * len(columns), f"Writing out {len(columns):,} columns", "Penalise more."
            )
            return self.sparse_columns[columns].toarray().T
        return self.scaling.columns(self.dataset.X, columns, self.center)

    @cached_property
    def sparse_columns(self) -> SparseColumns:
        """All of Z."""
        return self.scaled(self.dataset.X).T

    def assemble(self, penalized: Floats, unpenalized: Floats) -> Floats:
        """Scaled coefficients of every column, along the last axis."""
        if self.penalizes_all_in_order:
            return penalized
        scaled = np.zeros((*penalized.shape[:-1], self.width))
        scaled[..., self.penalized], scaled[..., self.unpenalized] = penalized, unpenalized
        return scaled

    def to_data_units(self, scaled: Floats, centered_intercept: Floats | float) -> tuple[Floats, Any]:
        """Coefficients and intercept for X, from those for Z."""
        beta = self.scaling.to_data(scaled)
        return beta, centered_intercept - beta @ self.center

    def reads_draws_of(self, variable: object) -> bool:
        """`beta_scaled` may be worked out whenever it is read, and is seldom needed."""
        return variable != "beta_scaled" or bool(self.treatment)

    def penalized_draws(self, posterior: Mapping[str, Floats], columns: Indices) -> Floats:
        """These columns' part of b. With a treatment, `beta` does not settle it."""
        if self.treatment:
            return posterior["beta_scaled"][..., self.places_in_b(columns)]
        return self.scaling.to_scaled(posterior["beta"], columns)

    @cached_property
    def _flat_columns(self) -> Indices:
        """The `unpenalized` that are columns of X."""
        return np.flatnonzero(~self.constant & (self.factors == 0))

    def _implicit_problem(self) -> ImplicitProblem:
        roots = np.sqrt(or_one(self.dataset.weights) * np.ones(self.n))
        y = (self.dataset.net_y - self.y_center) * (self.y_sd > 0)
        flat, penalized = self.scaled_columns(self.unpenalized), self.sparse_columns[self.penalized]
        with single_blas_thread():
            problem = ImplicitProblem.weighted(penalized, flat, y, self.names_of(self.unpenalized), roots)
        return replace(problem, is_centered=self.intercept)

    def _fitted_treatment(self) -> Floats:
        """By row, the coefficients in X of fitted values with an sd of 1."""
        controls = self.controls
        places = np.flatnonzero(np.isin(controls.unpenalized, self.treatment))
        if not (len(places) and len(controls.penalized)):
            return np.zeros((0, len(self.names)))
        with single_blas_thread():
            b = TreatmentRidge(controls.reduced, controls.counted_dof, places).fitted_columns()
        scaled = controls.assemble(b, np.zeros(len(controls.unpenalized)))
        return controls.scaling.to_data(scaled) * np.sqrt(self.total_weight)

    def _joint_of_sums(self) -> JointNormal:
        """Without the rows, only an indicator can be seen to be rare."""
        mean, root = self.moments.mean[:-1], self.moments.root[:, :-1] / np.sqrt(self.total_weight)
        is_rare = self.are_indicators & (np.minimum(mean, 1 - mean) * self.n < FEW_ROWS)
        return JointNormal.of(root, mean, self.n, is_rare)

    def _bases(self) -> tuple[Basis, ...]:
        if self.labels is None:
            return ()
        shrunk = np.setdiff1d(np.flatnonzero(self.is_shrunk), self.unscaled).astype(np.intp)
        groups = Groups.of(self.labels[shrunk])
        if groups.are_single:
            return ()
        several = [shrunk[each] for each in groups.members if len(each) > 1]
        with single_blas_thread():
            if self.is_sparse or self.encoder.long_terms:  # so many levels are all but orthogonal already
                small = (columns for columns in several if len(columns) <= MAX_DENSE_LEVELS)
                return tuple(Basis.of(columns, self._root_of(columns)) for columns in small)
            root = self._unscaled_root()
            return tuple(Basis.of(columns, root[:, columns]) for columns in several)

    def _root_of(self, columns: Indices) -> Floats:
        """As `_unscaled_root`, of a few columns."""
        if not self.is_sparse:
            return self._unscaled_root()[:, columns]
        data = self.dataset
        return self._unscaled_root(Moments.of(data.X[:, columns], data.y, data.weights))[:, :-1]

    def _unscaled_root(self, moments: Moments | None = None) -> Floats:
        moments = moments or self.moments
        return (
            moments.root
            if self.intercept
            else np.vstack([moments.root, np.sqrt(moments.weight) * moments.mean])
        )

    @cached_property
    def _sds(self) -> Floats:
        """Of each column of [X y]. One that is only the rounding of its mean is 0."""
        statistics = self.tables.stacked.statistics if self.tables else self.statistics
        sds = statistics.lengths / np.sqrt(self.total_weight)
        if not self.intercept:
            sds = np.hypot(sds, statistics.mean)
        return np.where(sds <= _ROUNDING * np.abs(statistics.mean), 0.0, sds)


def summarize_partitions(
    X: Any, y: Any, *, weights: Any = None, missing: str = "raise", intercept: bool = True
) -> tuple[ColumnSums | Moments, Encoder, Usage, SummedTables | None]:
    """The sufficient statistics of a Dask data frame. The arguments are those of `make_dataset`."""
    each, encoder, usage = encode_partitions(
        X, y, Moments.of, weights=weights, missing=missing, intercept=intercept
    )
    tables = SummedTables(each) if each[1:] else None
    return tables.stacked.statistics if tables else each[0], encoder, usage, tables
