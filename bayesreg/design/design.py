"""The scaled design Z that the prior sits on, and the way back to the data's units."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from bayesreg._util.names import listing
from bayesreg._util.resources import require_memory, single_blas_thread
from bayesreg._util.types import Floats, Indices, Mask
from bayesreg.design.by_column import penalty_factors
from bayesreg.design.groups import Groups
from bayesreg.design.least_squares import ReducedProblem, dependent_columns, in_range
from bayesreg.design.moments import ColumnSums, Moments
from bayesreg.design.scaling import Basis, Scaling
from bayesreg.design.treatment import TreatmentRidge
from bayesreg.encoding.dask.statistics import encode_partitions
from bayesreg.encoding.dataset import Dataset, Encoder, Usage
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

    Without groups, nothing is factorised until `moments`, `root` or `reduced` is first read.
    """

    statistics: ColumnSums | Moments  # the first where the rows are at hand
    encoder: Encoder
    usage: Usage
    data: Dataset | None  # None when the rows were too many to keep
    standardize: Standardize
    intercept: bool
    factors: Floats
    redundant: tuple[int, ...] = ()  # unpenalised columns that a fold's rows cannot tell from the others
    labels: Indices | None = None  # of each column's group, if a prior takes columns together
    blocks: Indices | None = None  # each column's, if there are several
    unscaled: tuple[int, ...] = ()  # columns whose block leaves them in the data's units
    treatment: tuple[int, ...] = ()  # unpenalised columns whose effects are to be told from the others'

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
        return replace(self, labels=labels, blocks=blocks, unscaled=unscaled)

    def take(self, rows: Indices, repeats: Floats | None = None) -> Design:
        """The same design learned again, scaling and imputed values included, from some of the rows."""
        data = self.rows("Cross-validation").take(rows, repeats=repeats)
        part = replace(
            self,
            statistics=column_sums(data),
            encoder=data.encoder,
            data=data,
            usage=data.usage,
            redundant=(),
        )
        if len(part._flat_columns) == 0:
            return part
        # Without the rows of its baseline, a category's other levels add up to the intercept. Searching from
        # the last column makes the next level the baseline, as it would be in a fit of these rows alone.
        columns = part._flat_columns[::-1]
        redundant = columns[dependent_columns(part._unscaled_root()[:, columns])]
        return replace(part, redundant=tuple(redundant.tolist())) if len(redundant) else part

    def narrowed(self, encoder: Encoder) -> Design:
        """The design of an encoder that has only some of these columns."""
        if encoder is self.encoder:
            return self
        kept_and_y = self.encoder.positions_of(encoder)
        kept = kept_and_y[:-1]
        data = self.data and replace(self.data, X=self.data.X[:, kept], encoder=encoder)
        statistics = self.moments.select(kept_and_y) if data is None else column_sums(data)
        return replace(self, statistics=statistics, encoder=encoder, data=data, factors=self.factors[kept])

    def rows(self, purpose: str) -> Dataset:
        """The rows, or a refusal that names what the user wanted them for."""
        refuse(self.rows_obstacle(purpose))
        return self.dataset

    def rows_obstacle(self, purpose: str) -> str | None:
        return needs_rows(purpose) if self.data is None else None

    @property
    def dataset(self) -> Dataset:
        """The rows, for a caller that knows that they were kept, as they are for all but least squares."""
        assert self.data is not None
        return self.data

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
        return replace(self, treatment=()) if self.treatment else self

    @cached_property
    def controls(self) -> Design:
        """As `unadjusted`, and without the penalised columns that are made from the treatment."""
        sources = self.encoder.sources
        treated = {name for j in self.treatment for name in sources[j]}
        made = [j for j in np.flatnonzero(self.is_shrunk).tolist() if not treated.isdisjoint(sources[j])]
        return replace(self, treatment=(), redundant=(*self.redundant, *made)) if made else self.unadjusted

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
    def z_sd(self) -> Floats:
        """As `x_sd`, of the scaled columns."""
        return np.append(self.x_sd / self.scaling.scale, np.ones(self.width - len(self.names)))

    @cached_property
    def scaling(self) -> Scaling:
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
        if isinstance(self.statistics, Moments):
            return self.statistics
        with single_blas_thread():
            return self.statistics.moments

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
        noise = np.sqrt(self.reduced.floor / self.total_weight)
        return bool(noise <= 1e-13 * self.y_sd + _ROUNDING * abs(self.y_center))

    def scaled(self, X: Floats) -> Floats:
        return self.scaling.apply(X - self.center) * self.varies

    def scaled_columns(self, columns: Indices) -> Floats:
        """These columns of Z, none of them left out, in the order that coordinate descent reads them."""
        return self.scaling.columns(self.dataset.X, columns, self.center)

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

    def penalized_draws(self, posterior: Mapping[str, Floats], columns: Indices) -> Floats:
        """These columns' part of b, from draws of `beta` and of any `beta_unpenalized`."""
        beta, combinations = posterior["beta"], self.scaling.combinations
        if len(combinations):
            beta = beta - posterior["beta_unpenalized"][..., -len(combinations) :] @ combinations
        return self.scaling.to_scaled(beta, columns)

    @cached_property
    def _flat_columns(self) -> Indices:
        """The `unpenalized` that are columns of X."""
        return np.flatnonzero(~self.constant & (self.factors == 0))

    def _fitted_treatment(self) -> Floats:
        """By row, the coefficients in X of fitted values with an sd of 1."""
        controls = self.controls
        places = np.flatnonzero(np.isin(controls.unpenalized, self.treatment))
        if not (len(places) and len(controls.penalized)):
            return np.zeros((0, len(self.names)))
        with single_blas_thread():
            b = TreatmentRidge(controls.reduced, controls.dof, places).fitted_columns()
        scaled = controls.assemble(b, np.zeros(len(controls.unpenalized)))
        return controls.scaling.to_data(scaled) * np.sqrt(self.total_weight)

    def _bases(self) -> tuple[Basis, ...]:
        if self.labels is None:
            return ()
        shrunk = np.setdiff1d(np.flatnonzero(self.is_shrunk), self.unscaled).astype(np.intp)
        groups = Groups.of(self.labels[shrunk])
        if groups.are_single:
            return ()
        root, several = self._unscaled_root(), (shrunk[each] for each in groups.members if len(each) > 1)
        with single_blas_thread():
            return tuple(Basis.of(columns, root[:, columns]) for columns in several)

    def _unscaled_root(self) -> Floats:
        moments = self.moments
        return (
            moments.root
            if self.intercept
            else np.vstack([moments.root, np.sqrt(moments.weight) * moments.mean])
        )

    @cached_property
    def _sds(self) -> Floats:
        """Of each column of [X y]. One that is only the rounding of its mean is 0."""
        sds = self.statistics.lengths / np.sqrt(self.total_weight)
        if not self.intercept:
            sds = np.hypot(sds, self.statistics.mean)
        return np.where(sds <= _ROUNDING * np.abs(self.statistics.mean), 0.0, sds)


def column_sums(data: Dataset) -> ColumnSums:
    with single_blas_thread():
        return ColumnSums.of(data.X, data.net_y, data.weights)


def summarize_partitions(
    X: Any, y: Any, *, weights: Any = None, missing: str = "raise", intercept: bool = True
) -> tuple[Moments, Encoder, Usage]:
    """The sufficient statistics of a Dask data frame. The arguments are those of `make_dataset`."""
    return encode_partitions(X, y, Moments.of, weights=weights, missing=missing, intercept=intercept)


def needs_rows(purpose: str) -> str:
    return (
        f"{purpose} needs the rows, and this fit keeps only their sufficient statistics. "
        "Fit a sample of the rows that fits in memory."
    )
