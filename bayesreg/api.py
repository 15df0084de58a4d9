"""The functions that start from data."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from bayesreg._util.names import find_column
from bayesreg._util.resources import explains_memory_errors
from bayesreg._util.types import Floats, Mask
from bayesreg.design.by_column import column_signs, penalty_factors, treatment_columns
from bayesreg.design.design import Design, Standardize, summarize_partitions
from bayesreg.encoding.columns.baselines import with_baselines
from bayesreg.encoding.columns.suspicious import warn_of_single_rows
from bayesreg.encoding.dask.statistics import NO_OFFSET, is_partitioned
from bayesreg.encoding.dataset import Dataset, make_dataset
from bayesreg.encoding.inputs import Arguments
from bayesreg.encoding.tables import as_table
from bayesreg.errors import BayesregError, refuse
from bayesreg.estimates.estimate import Mode
from bayesreg.families import FAMILIES, Family, Gaussian
from bayesreg.families.default import default_family
from bayesreg.model import Regression
from bayesreg.model.by_term import Priors, PriorsByTerm
from bayesreg.model.propriety import require_extensible, require_proper
from bayesreg.model.separation import warn_if_no_mean
from bayesreg.penalty import Penalty
from bayesreg.priors.hyperpriors import Parameter
from bayesreg.results import rowless
from bayesreg.results.checks import warn_of_failures
from bayesreg.results.fit import Fit, posterior_of
from bayesreg.results.fitting import first_run
from bayesreg.results.points import NO_MODE
from bayesreg.sampling import Settings
from bayesreg.storage import netcdf
from bayesreg.validation.argument import read_folds

if TYPE_CHECKING:
    import pymc as pm
    import xarray as xr

type Signs = int | Mapping[str, int] | None
type Treatment = str | Sequence[str] | None
type ClusterScale = Parameter | Mapping[str, Parameter] | None


@explains_memory_errors
def fit(
    X: Any,
    y: Any,
    *,
    prior: Priors = None,
    sigma: Parameter | None = None,
    family: Family | None = None,
    standardize: Standardize = "sd",
    intercept: bool = True,
    weights: Any = None,
    offset: Any = None,
    cluster_scale: ClusterScale = None,
    penalty_factor: Any = None,
    signs: Signs = None,
    treatment: Treatment = None,
    missing: str = "raise",
    folds: Any = None,
    engine: str = "auto",
    kernel: str = "auto",
    draws: int = 1000,
    chains: int = 4,
    tune: int | None = None,
    thin: int | None = None,
    cores: int | None = None,
    seed: int | None = None,
    check: bool = True,
    progress: bool = True,
) -> Fit:
    """Sample the posterior of a regression under a shrinkage prior.

    Parameters
    ----------
    X, y
        Predictors and a response; or a table and the name of its response; or a formula and a table. The
        predictors may be a sparse matrix, and the table a Dask data frame. A formula can have random effects,
        such as `(x || site)`.
    prior
        The prior on the scaled coefficients. By default `ParkCasella()`, unless the data show that a few
        effects are far larger than the rest, and that matters. The default is then `AdaptiveLasso()`.
        A dict gives terms priors of their own, each of which learns its own strength. A key is a term, a
        tuple of terms, or a pattern with * or ?. "." is the rest, which otherwise get the default.
    sigma
        The noise sd: a number or a hyperprior. By default `Jeffreys()` if the prior scales with σ, and
        otherwise `HalfCauchy(sd(y))`, times the root of the mean weight.
    family
        `Gaussian()`, `StudentT(df)`, `Bernoulli()`, `Binomial()`, `Poisson()`, `NegativeBinomial()`,
        `Ordinal()` or `Cox()`. By default it is Gaussian, unless the response is `Surv(...)`, has trials,
        is an ordered Categorical, or is two classes of text.
    standardize : {"sd", "l2", None}
        Scale each column to unit sd, to unit length, or not at all. Results are in the data's units.
        Under `GroupLasso`, scaling also makes the columns of each group orthogonal.
    intercept
        Whether to fit a flat, unpenalised intercept. `Ordinal` and `Cox` have a baseline in its place.
    weights
        A number for each row, or the name of their column. The noise variance is σ²/weight. In a family
        with no σ, a weight multiplies its row's log-likelihood. A row of weight 0 is left out.
    offset
        A known part of the linear predictor, such as the logarithm of an exposure: a number for each row,
        or the name of their column. In a formula, write `offset(log(t))` instead.
    cluster_scale
        The sd of the random effects, over σ: a number or a hyperprior, for all of them or as a dict by
        name. By default `HalfCauchy(1)`, over the root of the mean weight; or `HalfNormal(2.5)` for classes
        and counts, which have no σ. A slope's is named as in "x|site", and its default is divided by the
        root mean square of x.
    penalty_factor
        A multiplier of each column's penalty, in order or as a dict by name. 0 leaves a column unpenalised.
        An unpenalised category takes its first level as the baseline.
    signs
        1 holds coefficients at or above zero, and −1 at or below it: one sign for all that are penalised, or
        a dict by name. Each has that half of its prior. A category takes its first level as the baseline.
    treatment
        The name of a term whose own effect is wanted, or a list of names. It is left unpenalised, and the
        model adjusts for its fitted values from a ridge regression on the penalised columns. Otherwise,
        shrinking those would leave part of their effect in it.
    missing : {"raise", "drop", "impute"}
        What to do about missing values. "impute" is multiple imputation: the predictors' gaps are drawn many
        times, given the other columns and the response, and each completed table gives a share of the draws.
    folds
        For a strength of "cv", and the default wherever the fit is cross-validated later: a count, a label
        for each row, the name of their column, or a scikit-learn splitter.
    engine : {"auto", "gibbs", "nuts"}
        "auto" is the compiled Gibbs sampler.
    kernel
        The Gibbs kernel: "block", "coordinate", "collapsed", "sparse", "spectral", "transport", "newton",
        "hamiltonian" or "stretching". "auto" chooses from the data's shape and a short pilot run. A sparse X
        takes the first three and the last two.
    draws, chains
        The draws that each chain stores, and the number of chains.
    tune, thin
        The sweeps of warm-up, and the sweeps for each stored draw. By default they follow how well the
        chains mix.
    cores
        How many chains run at once. It never changes the draws.
    seed
        Fixes the draws. If it is None, the one drawn is in `fit.sampling.seed`.
    check
        Whether to warn of each of `Fit.checks` that fails. That of the chains is a `ConvergenceWarning`.
    progress
        Whether a long run shows a progress bar on standard error.
    """
    settings = Settings(
        engine=engine,
        kernel=kernel,
        draws=draws,
        chains=chains,
        tune=tune,
        thin=thin,
        cores=cores,
        seed=seed,
        progress=progress,
    )
    options = ModelOptions(
        prior=prior,
        sigma=sigma,
        family=family,
        standardize=standardize,
        intercept=intercept,
        weights=weights,
        offset=offset,
        cluster_scale=cluster_scale,
        penalty_factor=penalty_factor,
        signs=signs,
        treatment=treatment,
        missing=missing,
        folds=folds,
    )
    regression = options.regression(X, y)
    is_default = PriorsByTerm.of(prior).rest is None and regression.rest is not None
    result = Fit(*first_run(regression, settings, is_default))
    warn_if_no_mean(posterior_of(result).regression)
    if check:
        warn_of_failures(result._checks(screen=True))
    return result


@explains_memory_errors
def build_model(
    X: Any,
    y: Any,
    *,
    prior: Priors = None,
    sigma: Parameter | None = None,
    family: Family | None = None,
    standardize: Standardize = "sd",
    intercept: bool = True,
    weights: Any = None,
    offset: Any = None,
    cluster_scale: ClusterScale = None,
    penalty_factor: Any = None,
    signs: Signs = None,
    treatment: Treatment = None,
    missing: str = "raise",
    form: str = "marginal",
    likelihood: bool = True,
) -> pm.Model:
    """The plain PyMC model that `fit` samples, to extend or to sample by hand.

    Parameters
    ----------
    form : {"marginal", "hierarchical"}
        "hierarchical" shows the latent scales, such as Park and Casella's τ².
    likelihood
        False leaves it for you to write, from the linear predictor `model["mu"]` and from `model["sigma"]`.
        `model["X"]` and `model["y_data"]` hold the encoded data. For a likelihood with no σ, pass a `family`
        that has none, or `sigma=1`, to put the prior on the link's scale. `from_idata` is the way back.
        The rest are as in `fit`.
    """
    from bayesreg.model.pymc import build

    options = ModelOptions(
        prior=prior,
        sigma=sigma,
        family=family,
        standardize=standardize,
        intercept=intercept,
        weights=weights,
        offset=offset,
        cluster_scale=cluster_scale,
        penalty_factor=penalty_factor,
        signs=signs,
        treatment=treatment,
        missing=missing,
    )
    regression = options.regression(X, y)
    if regression.has_rule:
        ruled = regression.only_block.prior
        raise BayesregError(
            f"{ruled.strength!r} needs sampling to choose {ruled.strength_name}. Use fit(...).model, "
            "or pass that fit's .prior here."
        )
    if not isinstance(likelihood, bool | np.bool_):
        raise BayesregError(f"likelihood must be True or False, not {likelihood!r}.")
    if likelihood:
        require_proper(regression)
    else:
        require_extensible(regression)
    return build(regression, form=form, likelihood=bool(likelihood))


@explains_memory_errors
def from_idata(
    idata: xr.DataTree,
    model: pm.Model,
    *,
    build: Callable[[Any], pm.Model] | None = None,
    data: Any = None,
    check: bool = True,
) -> Fit:
    """A `Fit` of draws from a model that `build_model` began, with whatever you added to it.

    Its summary and diagnostics cover your own variables. Its mode, scores and predictions use your
    likelihood. What it cannot do, it refuses.

    Parameters
    ----------
    idata
        What `pm.sample` returned, or runs that you joined or thinned. It is not changed.
    model
        The model that was sampled, with the same data.
    build, data
        A function that makes the model from a table, and the table that it was made from. With these,
        `kfold` and `cross_predict` build and sample it again for each fold.
    check
        Whether to give a `ConvergenceWarning` if the chains cannot be trusted.
    """
    from bayesreg.custom.from_idata import adopt

    result = adopt(idata, model, build, data)
    if check:
        warn_of_failures(result._checks(screen=True))
    return result


@explains_memory_errors
def find_map(
    X: Any,
    y: Any,
    *,
    prior: Priors,
    sigma: Parameter | None = None,
    kind: Literal["conditional", "joint"] = "conditional",
    family: Family | None = None,
    standardize: Standardize = "sd",
    intercept: bool = True,
    weights: Any = None,
    offset: Any = None,
    cluster_scale: ClusterScale = None,
    penalty_factor: Any = None,
    signs: Signs = None,
    treatment: Treatment = None,
    missing: str = "raise",
) -> Mode:
    """The exact posterior mode, with no sampling.

    Parameters
    ----------
    prior
        A prior whose parameters are numbers. To learn them, use `fit(...).map()`.
    kind
        "conditional" needs a number for `sigma`. "joint" maximises over σ² too. The rest are as in `fit`.
    """
    from bayesreg.estimates.mode.find import find_mode

    options = ModelOptions(
        prior=prior,
        sigma=sigma,
        family=family,
        standardize=standardize,
        intercept=intercept,
        weights=weights,
        offset=offset,
        cluster_scale=cluster_scale,
        penalty_factor=penalty_factor,
        signs=signs,
        treatment=treatment,
        missing=missing,
    )
    regression = options.regression(X, y)
    regression.require_predictors(NO_MODE)
    refuse(regression.mode_obstacle)
    for block in (block for block in regression.blocks if block.prior.has_local_rates):
        raise BayesregError(
            f"The mode of {type(block.prior).__name__} holds each column's rate at its posterior median, "
            "so it needs sampling. Use fit(...).map()."
        )
    parameters = (each for block in regression.blocks for each in block.parameters.items())
    if unfixed := [name for name, value in parameters if not isinstance(value, float)]:
        raise BayesregError(f"A penalty needs a number for {unfixed[0]}. For a learned one, use fit.map().")
    if kind == "conditional" and "sigma" in regression.learned:
        raise BayesregError(
            'A conditional mode needs a number for sigma. Give one, use kind="joint", or use '
            "fit.map(), which holds sigma at its posterior median."
        )
    return find_mode(regression, {}, kind)


@explains_memory_errors
def path(
    X: Any,
    y: Any,
    *,
    prior: Priors = None,
    values: Any = None,
    sigma: Parameter | None = None,
    family: Family | None = None,
    standardize: Standardize = "sd",
    intercept: bool = True,
    weights: Any = None,
    offset: Any = None,
    cluster_scale: ClusterScale = None,
    penalty_factor: Any = None,
    signs: Signs = None,
    treatment: Treatment = None,
    missing: str = "raise",
    draws: int = 1000,
    chains: int = 4,
    cores: int | None = None,
    seed: int | None = None,
    progress: bool = True,
) -> xr.Dataset:
    """The estimates over a grid of the prior's strength.

    Parameters
    ----------
    values
        The values of `lam` or `scale`, which replace the prior's own, or how many to take between very weak
        and very strong shrinkage: 50 by default. The rest are as in `fit`.

    Returns
    -------
    Dataset
        `map`, `penalized`, `mean`, `median`, `lower` and `upper` by `lam` or `scale` and by `coef`, in the
        data's units; and `sigma`, `l1`, `l2`, `converged` and `unique` along the grid. `SpikeAndSlab` has
        no mode, and gives each coefficient's `inclusion_probability` instead.
    """
    from bayesreg.estimates.path import compute_path

    settings = Settings(draws=draws, chains=chains, cores=cores, seed=seed, progress=progress)
    options = ModelOptions(
        prior=prior,
        sigma=sigma,
        family=family,
        standardize=standardize,
        intercept=intercept,
        weights=weights,
        offset=offset,
        cluster_scale=cluster_scale,
        penalty_factor=penalty_factor,
        signs=signs,
        treatment=treatment,
        missing=missing,
    )
    regression = options.regression(X, y)
    regression.require_predictors("it has no path")
    result = compute_path(regression, values, settings)
    warn_if_no_mean(regression.with_strength(1.0))
    return result


@explains_memory_errors
def penalty_for_bound(
    X: Any,
    y: Any,
    *,
    bound: float,
    kind: Literal["lasso", "ridge"] = "lasso",
    family: Family | None = None,
    standardize: Standardize = "sd",
    intercept: bool = True,
    weights: Any = None,
    offset: Any = None,
    cluster_scale: ClusterScale = None,
    penalty_factor: Any = None,
    signs: Signs = None,
    treatment: Treatment = None,
    missing: str = "raise",
) -> Penalty:
    """The penalty whose minimiser is the best fit under a constraint. `Mode.bound` goes the other way.

    Parameters
    ----------
    bound, kind
        The t of ‖b‖₁ ≤ t ("lasso") or ‖b‖₂ ≤ t ("ridge"), on the scaled columns. The rest are as in `fit`.
    """
    from bayesreg.estimates.mode import bound as constrained

    options = ModelOptions(
        family=family,
        standardize=standardize,
        intercept=intercept,
        weights=weights,
        offset=offset,
        cluster_scale=cluster_scale,
        penalty_factor=penalty_factor,
        signs=signs,
        treatment=treatment,
        missing=missing,
    )
    regression = options.regression(X, y)
    regression.require_predictors("there is nothing to bound")
    return constrained.penalty_for_bound(regression, bound, kind)


@explains_memory_errors
def load(path: str | os.PathLike[str], *, data: Any = None, weights: Any = None, offset: Any = None) -> Fit:
    """Read a file that `Fit.save` wrote. Nothing in it is ever run.

    Parameters
    ----------
    data
        The table that was fitted, or the pair (X, y). It restores all that needs the rows, such as `loo` and
        cross-validation. Any other table is refused.
    weights, offset
        With `data`, the values of those that the fit was given apart from the table.
    """
    regression, idata, sampling, choice, kept = netcdf.load(path)
    if data is not None:
        regression, idata, kept = *rowless.with_rows(regression, idata, data, weights, offset), None
    elif weights is not None or offset is not None:
        raise BayesregError("weights and offset go with data=, which restores the rows.")
    if regression.family.is_built_in:
        return Fit(regression, idata, sampling, choice, kept=kept)
    from bayesreg.custom.likelihood import OwnModel

    return Fit(regression, idata, sampling, choice, OwnModel(idata), kept)


@dataclass(frozen=True, kw_only=True, eq=False)
class ModelOptions:
    """The arguments of `fit` that say what the model is. The other functions here share them."""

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
