"""The functions that start from data."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from bayesreg._util.resources import explains_memory_errors
from bayesreg._util.spellings import explains_foreign_keywords
from bayesreg.design.design import Standardize
from bayesreg.errors import BayesregError, refuse
from bayesreg.estimates.estimate import Mode
from bayesreg.families import Family
from bayesreg.model.by_term import Priors, PriorsByTerm
from bayesreg.model.propriety import require_extensible, require_proper
from bayesreg.model.separation import warn_if_no_mean
from bayesreg.model_options import ClusterScale, ModelOptions, Signs, Treatment
from bayesreg.penalty import Penalty
from bayesreg.priors.hyperpriors import Parameter
from bayesreg.results import rowless
from bayesreg.results.checks import warn_of_failures
from bayesreg.results.fit import Fit, posterior_of
from bayesreg.results.fitting import first_run
from bayesreg.results.points import NO_MODE
from bayesreg.sampling import Settings
from bayesreg.storage import netcdf

if TYPE_CHECKING:
    import pymc as pm
    import xarray as xr


@explains_foreign_keywords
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
        Predictors and a response, a table and the name of its response, or a formula and a table. The
        predictors may be a sparse matrix, and the table may be a Dask data frame. An array's columns are
        named `x0`, `x1` and so on. Two pandas objects must have the same index. The notes below say how
        columns are read.
    prior
        The prior on the scaled coefficients. By default it is `ParkCasella()`, or `AdaptiveLasso()` if a few
        effects are so much larger than the rest that one width would harm the fit. A prior that you name is
        never replaced.

        A prior's strength, which is its `lam` or `scale`, is learned if it is a hyperprior or is left out. It
        is fixed if it is a number, "eb" for empirical Bayes, or "cv" or "cv-1se" for cross-validation.
        `AdaptiveLasso`, `Horseshoe`, `SpikeAndSlab` and `StudentT` have no estimator to cross-validate.

        A dict gives terms priors of their own, each of which learns its own strength. A key is a term, a
        coefficient, a tuple of those, a pattern with `*` or `?`, or "." for the rest, which otherwise get the
        default. A key that matches nothing is an error, and so is a term that two keys match. Each key then
        starts the names of its parameters, with `rest` for "." and a long tuple cut to its first and last
        terms. Paths, `plots.sensitivity`, "eb" and "cv" are about one strength, so they need a single prior.
    sigma
        The noise sd, as a number or a hyperprior. By default it is `Jeffreys()` if the prior scales with σ,
        and otherwise `HalfCauchy(sd(y))`, times the root of the mean weight.
    family
        The likelihood and its link function. By default the response chooses: `Surv` gives `Cox()`, `cbind`
        or `trials` gives `Binomial()`, two classes of text or of a Categorical give `Bernoulli()`, any other
        ordered Categorical gives `Ordinal()`, and numbers give `Gaussian()`.
    standardize : {"sd", "l2", None}
        Scale each centred column to unit sd with the divisor n, to unit length, or not at all. The prior acts
        on the scaled columns, and every result is in the data's units. Means and sds are weighted. Under
        `GroupLasso`, scaling also makes the columns of each group orthogonal.
    intercept
        Whether to fit a flat, unpenalised intercept. Without one nothing is centred, and the root mean square
        stands for the sd. `Ordinal` and `Cox` have a baseline in its place.
    weights
        A number for each row, or the name of their column. The noise variance is σ²/weight. Weights are not
        rescaled, and a row of weight 0 is left out, whatever it lacks.

        In a family with no σ, a weight multiplies its row's log-likelihood. If such weights are all whole
        numbers, a row stands for that many observations, and `Fit.loo` and `folds=5` hold those out one by
        one. Folds that you give as labels or by a splitter hold out whole rows.
    offset
        A known part of the linear predictor, such as the logarithm of an exposure: a number for each row, or
        the name of their column, which is then not a predictor. In a formula, write `offset(log(t))` instead.
        It must be finite, so leave out rows with no exposure. With counts, an offset that spans more than 30
        or passes ±100 gets a warning that it may lack its logarithm.
    cluster_scale
        The sd of the random effects over σ, as a number or a hyperprior, for all of them or in a dict by
        name. By default it is `HalfCauchy(1)` over the root of the mean weight, or `HalfNormal(2.5)` in a
        family with no σ. A slope's is named as in "x|site", and its default is divided by the root mean
        square of x.
    penalty_factor
        A multiplier of each column's penalty, in order or as a dict by name. The factors are not rescaled,
        and 0 leaves a column unpenalised. An unpenalised category takes its first level as the baseline; if
        it is in an interaction too, choose one with `C(name, reference=...)`. Factors that you work out from
        the response have seen the rows that cross-validation holds out, so let `AdaptiveLasso` learn them
        instead.
    signs
        1 holds coefficients at or above zero, and −1 at or below it. Give one sign for all that are
        penalised, or a dict with keys like those of `prior`. Each coefficient then has that half of its
        prior, and a category takes its first level as the baseline.

        A sign needs a proper prior on the column's own coefficient. So it is refused beside `treatment`, for
        a column in a group of `GroupLasso`, and for an unpenalised column, to which you can give a wide
        `Informative(0, sd)` instead. A group lasso beside a column with a sign has no mode.
    treatment
        The name of a term whose own effect is wanted, or a list of names. The term is left unpenalised, and
        the model adjusts for its fitted values from a ridge regression on the penalised columns (after Hahn
        et al. 2018). Otherwise, shrinking those columns would leave part of their effect in it.

        The coefficient of the fitted values is folded back into those of the controls, so the mode's are not
        exactly zero, and `Fit.select` refuses a projection. Each column of a category gets its own fitted
        values. An interaction of the treatment stays penalised. With no more controls than the treatment has
        columns, every column is unpenalised.
    missing : {"raise", "drop", "impute"}
        What to do about missing values in the columns that the model uses. Infinity is always an error.
        "impute" is multiple imputation of the predictors, with 20 completed tables, or 40 if the table is
        small. It drops the rows that lack a response, a weight, an offset or a cluster's label.

        The imputations do not depend on `seed`. A category with gaps also gets an indicator, such as
        `garage[(missing)]`, because a gap can mean that there is no garage. If the response is what made the
        value missing, the indicator biases the other coefficients, and `C(garage, mark_missing=False)` leaves
        it out. The data cannot tell those two cases apart, so a check fails if the answers clearly differ.

        A matrix of markers can have gaps in thousands of columns, and multiple imputation would be slow. So
        if over 100 columns have gaps, each gap is filled once, with its mean given the other predictors. That
        limit is 400 if the model has an unpenalised column, or if over 5% of those columns' values are
        missing. A column that is unpenalised, or that lacks over a fifth of its values, always gets multiple
        imputation.
    folds
        The folds of "cv", and the default wherever the fit is cross-validated later. Give a count, a label
        for each row, a scikit-learn splitter or its pairs, or the name of a column, which is then a predictor
        only if a formula names it. They are saved with the fit. `Fit.kfold` has the details.
    engine : {"auto", "gibbs", "nuts"}
        "auto" is bayesreg's compiled Gibbs sampler, and "nuts" is nutpie on the PyMC model.
    kernel
        The Gibbs kernel: "block", "coordinate", "collapsed", "sparse", "spectral", "transport", "newton",
        "hamiltonian" or "stretching". "auto" chooses from the data's shape and a short pilot run. A sparse X
        takes the first three and the last two.
    draws, chains
        The draws that each chain stores, and the number of chains.
    tune, thin
        The sweeps of warm-up, and the sweeps for each stored draw. By default they follow how well the chains
        mix.
    cores
        How many chains run at once. It never changes the draws.
    seed
        Fixes the draws. If it is None, the one drawn is in `fit.sampling.seed`.
    check
        Whether to warn of each of `Fit.checks` that fails. That of the chains is a `ConvergenceWarning`. With
        more than 16 coefficients, it examines those that seem to mix worst.
    progress
        Whether a long run shows a progress bar on standard error, if that is a terminal or a notebook.

    Notes
    -----
    **Columns.** Numbers that are written as text are numbers, booleans are 0 or 1, and dates and durations
    are in days, counted from 1970-01-01 in UTC. Text, Categoricals and digits with leading zeros are
    categories, with a warning if they look like quantities, such as "5 kg". A column of numbers or dates with
    a stray word is an error that names the cell. A constant column gets a coefficient of 0 and a warning.

    **Ids and free text** are left out with a warning, unless a formula names them. An id has whole numbers or
    distinct labels under a name such as `Id`, `customer_id`, `IID` or `SUBJID`, or consecutive numbers under
    one such as `row`. Free text has a different value in most rows. Any other column that goes up by one in
    each row is used, with a warning unless it holds years or dates.

    **An id that repeats** becomes a random intercept, with a warning. That applies to a column or an index
    with a name such as `patient_id` or `subject`, in which at least a tenth of the rows repeat an earlier
    one. Text with under eight labels stays a category. New rows that lack the column are new patients. A
    formula with no `.` gets only the terms that it lists, and a warning if it neither uses nor subtracts the
    id. The scikit-learn estimators and a Dask data frame have no random intercepts, so give them one row for
    each patient.

    **Grouping factors** may hold text, whole numbers or dates. Numbers with fractions look like measurements,
    and are refused unless you write `(1 | C(plot))`. Labels that differ only in case, in the width of their
    letters or by a final stop are kept apart, with a warning. There is a warning too where only the priors
    can tell two parts of the model apart: a column that is both a category and a grouping factor, two factors
    that group the rows alike, or a cluster for every row beside a learned σ. A random slope beside a
    random intercept gets a warning if its column's mean is over 3.5 sds from zero, and should be centred.

    **A sparse X** is one that you give as such, or that has a pandas sparse column whose empty cells are 0,
    or a category of more than 1,000 levels. If it is over 30% filled, it is held as a dense one. Its
    unpenalised columns are written out in full, so keep them to a few dozen. Imputation, selection by
    projection and `build_model(likelihood=False)` write out all of it. The default prior judges each
    coefficient's estimate alone, so it takes somewhat more evidence to become the adaptive lasso.

    **A Dask data frame** is read once for its means and cross-products. Its text columns and possible ids are
    read once more beforehand. The result does not depend on the scheduling, and an error in a cell names its
    partition. Each partition is imputed 20 times from its own rows. That would mislead if the partition had
    under 1,000 values of a column, or were sorted by it. Its incomplete rows are then gathered in memory, up
    to 16 million cells, and imputed with the help of a sample of the whole table.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> table = load_diabetes(as_frame=True).frame
    >>> lasso = fit("target ~ .", table, seed=1)
    >>> bool(abs(lasso.map().coef - lasso.penalized().coef).max() < 1e-4)
    True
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


@explains_foreign_keywords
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
    """The plain PyMC model of the posterior that `fit` samples, to extend or to sample with PyMC.

    With no `prior`, it has `ParkCasella()`. The options that are not listed here are those of `fit`.

    Parameters
    ----------
    form : {"marginal", "hierarchical"}
        "hierarchical" shows the latent scales, such as Park and Casella's τ².
    likelihood
        False leaves it for you to write, from the linear predictor `model["mu"]` and from `model["sigma"]`.
        `model["X"]` and `model["y_data"]` hold the encoded data, and any weights belong in your likelihood.
        Every prior is available but `SpikeAndSlab`.

        A likelihood with no σ must not leave `sigma` free. For two classes pass `family=Bernoulli()`, and for
        counts `Poisson()` or `NegativeBinomial()`, which adds `model["dispersion"]`. For anything else pass
        `sigma=1`, which puts the prior on the link's scale, and give `Laplace` and `Normal` a `scale`.

    Notes
    -----
    Chains need no starting values, whatever the data's units. PyMC moves the coefficients in the units of
    standardised data, under names such as `beta_scaled_standardized__`, and the posterior holds them in their
    own units. Where a printed model shows `Flat(152)`, the number is where chains start. With
    `likelihood=False`, the coefficients are sampled as `raw_beta_scaled`, which is centred where the data
    determine a coefficient and non-centred where the prior does.

    A transform keeps any `signs`, so PyMC's samplers respect them and its forward draws do not.
    `pm.sample_prior_predictive` cannot draw the flat intercept, so use `Fit.to_arviz` for prior checks. One
    model cannot pool several imputations, so each gap has its mean given the row's other predictors.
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
    """A `Fit` of PyMC's draws from a model that `build_model` began, with whatever you added to it.

    If you added nothing, it has every member of an ordinary fit, and it warns of any mode that the draws
    miss. Otherwise its summary and diagnostics cover your own variables too, and its mode, scores and
    predictions use your likelihood.

    Parameters
    ----------
    idata
        What `pm.sample` returned. It is not changed. Runs may be joined by `xr.concat(runs, "chain")`, or
        thinned by `idata.isel(draw=slice(0, None, 5))`. The result of `az.thin` is accepted too, but it does
        not say whether any draws diverged.
    model
        The model that was sampled, with the same data. A copy, such as `pm.do` makes, is refused.
    build, data
        A function that makes the model from a table, and the table that it was made from. With these,
        `Fit.kfold` and `Fit.cross_predict` build and sample it again for each fold. Hold each of your own
        columns in a `pm.Data`. A value that the function works out from other rows, such as a level's number,
        would differ between folds and is refused, so make it a column of the table first. The same goes for
        any change to the predictors.
    check
        Whether to give a `ConvergenceWarning` if the chains cannot be trusted.

    Notes
    -----
    These notes are about a model that you have extended.

    **The mode** holds every other free variable, and any random effects, at its posterior median. Unless the
    likelihood is log-concave, a higher mode may exist, and there is no search for modes that no chain
    visited. A likelihood with corners, such as `pm.Laplace`, has no mode that can be certified.

    **Scores and predictions** need the likelihood to be one observed variable with a value for each row. An
    observation's interval comes from at least 16,000 simulations at a fixed seed. New rows are refused if a
    term uses a plain array, the other rows, or a cluster that the fit does not know. `Fit.r2` and
    `predict(kind="mean")` need PyMC to have a formula for the mean, which it lacks for `pm.Censored`. A
    censored row has a probability where an uncensored model has a density, so rank censored models only
    against each other.

    **Ratios** are of y if the formula takes its logarithm, and otherwise of exp(mu), which suits a log or
    logit link. `predict(scale="response")` gives the median. The terms that you added, and any `pm.Potential`
    that acts as a prior, are named in the printed fit, the plots and the report.

    **These need a built-in family:** `effect`, `curve`, `penalized`, `cross_validated`, `least_squares`,
    selection by projection, a joint mode, an estimate's own `predict`, and the plots `paths`, `geometry`,
    `map_vs_penalized` and `sensitivity` of a single fit.

    **A saved fit holds no code.** Once loaded, it has its summary, its diagnostics, its mode and the plots of
    its draws. For anything else, build the model again and call `from_idata(loaded.idata, model)`. Your
    variables that have an entry for each row are saved only with `rows=True`. Such a file gives `loo` if you
    called `Fit.add_log_likelihood` first, and predictive checks if you called `Fit.add_posterior_predictive`.
    """
    from bayesreg.custom.from_idata import adopt

    result = adopt(idata, model, build, data)
    if check:
        warn_of_failures(result._checks(screen=True))
    return result


@explains_foreign_keywords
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


@explains_foreign_keywords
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
    prior
        By default `ParkCasella()`, whatever the data are.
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

    Notes
    -----
    Fits of formats 1 and 2 had their columns' means in place of missing values. Such a fit keeps them, and
    fails a check. Its folds are imputed again, unless it is of format 1, which does not say which values were
    missing. A fit that had `penalty_factor="adaptive"` keeps its factors. They have seen every response, so
    it fails a check and is not fitted again to folds.
    """
    regression, idata, sampling, choice, kept, mode = netcdf.load(path)
    if data is not None:
        regression, idata, kept = *rowless.with_rows(regression, idata, data, weights, offset), None
    elif weights is not None or offset is not None:
        raise BayesregError("weights and offset go with data=, which restores the rows.")
    if regression.family.is_built_in:
        return Fit(regression, idata, sampling, choice, kept=kept)
    from bayesreg.custom.likelihood import OwnModel

    return Fit(regression, idata, sampling, choice, OwnModel(idata, saved_mode=mode), kept)
