"""From the arguments of `fit`, and of the functions like it, to a `Regression`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayesreg._util.names import find_column
from bayesreg._util.types import Floats, Mask
from bayesreg.design.by_column import column_signs, penalty_factors, treatment_columns
from bayesreg.design.design import Design, Standardize, summarize_partitions
from bayesreg.encoding.columns.baselines import with_baselines
from bayesreg.encoding.columns.suspicious import warn_of_distant_slopes, warn_of_single_rows
from bayesreg.encoding.dask.statistics import NO_OFFSET, is_partitioned
from bayesreg.encoding.dataset import Dataset, make_dataset
from bayesreg.encoding.inputs import Arguments
from bayesreg.encoding.tables import as_table
from bayesreg.errors import BayesregError
from bayesreg.families import FAMILIES, Family, Gaussian
from bayesreg.families.default import default_family
from bayesreg.model import Regression
from bayesreg.model.by_term import Priors, PriorsByTerm
from bayesreg.priors.hyperpriors import Parameter
from bayesreg.validation.argument import read_folds

type Signs = int | Mapping[str, int] | None
type Treatment = str | Sequence[str] | None
type ClusterScale = Parameter | Mapping[str, Parameter] | None


@dataclass(frozen=True, kw_only=True, eq=False)
class ModelOptions:
    """The arguments of `fit` that say what the model is. The other functions of `api` share them."""

    prior: Priors = None
    sigma: Parameter | None = None
    family: Family | None = None
    standardize: Standardize = "sd"
    intercept: bool = True
    weights: Any = None
    offset: Any = None
    cluster_scale: ClusterScale = None
    penalty_factor: Any = None
    signs: Signs = None
    treatment: Treatment = None
    missing: str = "raise"
    folds: Any = None

    def __post_init__(self) -> None:
        PriorsByTerm.of(self.prior)
        if not (self.family is None or (isinstance(self.family, Family) and self.family.is_built_in)):
            *others, last = (f"br.{kind.__name__}()" for kind in FAMILIES.values())
            raise BayesregError(f"family must be {', '.join(others)} or {last}, not {self.family!r}.")
        if not isinstance(self.intercept, bool | np.bool_):
            raise BayesregError(f"intercept must be True or False, not {self.intercept!r}.")

    def regression(self, X: Any, y: Any) -> Regression:
        """The model of these data, with every default filled in."""
        priors = PriorsByTerm.of(self.prior)
        family = self.family or (Gaussian() if isinstance(X, Dataset) else default_family(Arguments.of(X, y)))
        design_of = self._design_of_partitions if is_partitioned(X, y) else self._design_of_rows
        design = design_of(X, y, family, self.penalty_factor)
        if (is_flat := priors.flat(design.encoder)).any():
            design = replace(design, factors=design.factors * ~is_flat)
        design = _with_baselines(design, priors.unscaled(design.encoder) | (self._signs(design) != 0))
        if self.treatment is not None:
            design = _with_treatment(design, self.treatment)
        for name in design.names_of(np.flatnonzero(priors.unscaled(design.encoder) & (design.factors != 1))):
            raise BayesregError(
                f"{name!r} has an informative prior, so it can have no penalty_factor= (--penalty-factor) "
                "and cannot be left unpenalised by treatment= (--treatment). Choose one."
            )
        for name in design.names_of(np.flatnonzero(priors.unscaled(design.encoder) & design.constant)):
            raise BayesregError(
                f"{name!r} is constant, so the data can add nothing to its informative prior. Leave it out."
            )
        if (signs := self._signs(design)).any():
            design = replace(design, signs=signs)
        blocks = priors.blocks(design.encoder)
        regression = Regression.of(design.imputed(), blocks, self.sigma, family, self.cluster_scale)
        columns = design.statistics
        warn_of_distant_slopes(design.encoder, columns.mean, columns.lengths / np.sqrt(design.total_weight))
        if "sigma" in regression.learned:
            warn_of_single_rows(design.encoder, design.n)
        return regression

    def _signs(self, design: Design) -> Floats:
        return column_signs(0 if self.signs is None else self.signs, design.encoder, design.factors)

    def _design_of_rows(self, X: Any, y: Any, family: Family, penalty_factor: Any) -> Design:
        data = X  # the scikit-learn estimators encode their own
        if not isinstance(X, Dataset):
            data = make_dataset(
                X,
                y,
                weights=self.weights,
                offset=self.offset,
                missing=self.missing,
                family=family,
                intercept=bool(self.intercept),
                set_aside=self.folds if isinstance(self.folds, str) else None,
            )
        if data.link_offset is not None:
            family.link.warn_of_offset(data.link_offset)
        if (folds := self.folds) is not None:
            if isinstance(folds, str) and data is not X:
                table = as_table(Arguments.of(X, y).table)
                folds = table[find_column(folds, table.columns.tolist())].array
            data = replace(data, folds=read_folds(folds, data))
        return Design.of(
            data,
            standardize=self.standardize,
            intercept=data.encoder.intercept,
            penalty_factor=penalty_factor,
        )

    def _design_of_partitions(self, X: Any, y: Any, family: Family, penalty_factor: Any) -> Design:
        if not family.is_least_squares:
            raise BayesregError(
                f"{type(family).__name__} needs every row at every sweep. With a Dask data frame or a "
                "folder of Parquet files, use family=Gaussian() (--family gaussian), or fit a sample that "
                "fits in memory."
            )
        if self.offset is not None:
            raise BayesregError(NO_OFFSET)
        if self.folds is not None:
            raise BayesregError(
                "folds= (--folds) needs the rows, and a fit of a Dask data frame or a folder of Parquet "
                "files keeps only their sums. Leave it out, or fit a sample that fits in memory."
            )
        moments, encoder, usage, tables = summarize_partitions(
            X, y, weights=self.weights, missing=self.missing, intercept=bool(self.intercept)
        )
        return Design(
            moments,
            encoder,
            usage,
            data=None,
            standardize=self.standardize,
            intercept=encoder.intercept,
            factors=penalty_factors(penalty_factor, encoder),
            tables=tables,
        )


def _with_baselines(design: Design, are_contrasts: Mask | bool = False) -> Design:
    unpenalized, contrasts = (
        set(design.names_of(np.flatnonzero(each))) for each in (design.factors == 0, are_contrasts)
    )
    return design.narrowed(with_baselines(design.encoder, unpenalized, contrasts))


def _with_treatment(design: Design, treatment: Any) -> Design:
    """If the treatment's fitted values would span all the controls, none of them is left to shrink."""

    def unpenalized(given: Design, columns: Sequence[int]) -> Design:
        is_flat = np.isin(np.arange(len(given.names)), columns)
        return _with_baselines(replace(given, factors=given.factors * ~is_flat, treatment=()))

    def treated(given: Design) -> Design:
        return replace(given, treatment=treatment_columns(treatment, given.encoder))

    design = treated(unpenalized(design, treatment_columns(treatment, design.encoder)))
    controls = design.controls
    if len(controls.penalized) and controls.reduced.rank <= len(design.treatment):
        return treated(unpenalized(design, controls.penalized.tolist()))
    return design
