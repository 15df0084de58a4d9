"""The result of `fit`: a thin front to the other files here."""

from __future__ import annotations

import copy
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from bayesreg._util.checks import whole
from bayesreg._util.resources import explains_memory_errors
from bayesreg._util.spellings import explains_foreign_keywords, refuse_foreign_member
from bayesreg._util.types import Indices
from bayesreg.encoding.columns.sparse import as_frame
from bayesreg.encoding.usage import Usage
from bayesreg.errors import BayesregError, refuse
from bayesreg.estimates.estimate import Estimate, Mode, ModeKind, PenalizedEstimate
from bayesreg.estimates.tuning.choice import Choice
from bayesreg.families.base import Family
from bayesreg.model import Regression
from bayesreg.priors.base import Prior
from bayesreg.priors.hyperpriors import Parameter
from bayesreg.results import arviz_tree, checks, display, obstacles, points, rowless
from bayesreg.results.arviz_tree import PRIOR_DRAWS
from bayesreg.results.checks import Check
from bayesreg.results.diagnostics.verdict import Diagnostics, diagnose
from bayesreg.results.effects import contrasts
from bayesreg.results.effects.leading import VariableEffect, leading_effects
from bayesreg.results.effects.ratios import Ratios
from bayesreg.results.effects.support import Support
from bayesreg.results.effects.term_table import importance_obstacle, term_table
from bayesreg.results.effects.terms import contribution_sds
from bayesreg.results.likelihood import Likelihood, NewRows
from bayesreg.results.posterior import MakeLikelihood, Posterior
from bayesreg.results.prediction import response_scale
from bayesreg.results.prediction.cross_prediction import cross_predict
from bayesreg.results.prediction.new_rows import PredictionRows
from bayesreg.results.scores import elpd, pairing
from bayesreg.results.selection.inclusion import Inclusion, inclusion
from bayesreg.results.selection.rules import Selection, select
from bayesreg.results.summary import estimate_table
from bayesreg.results.summary.cluster_effects import cluster_effects
from bayesreg.results.summary.r2 import bayesian_r2
from bayesreg.results.summary.shown import Coefs, choose_rows
from bayesreg.results.survival import curves
from bayesreg.sampling import Sampling
from bayesreg.storage import netcdf
from bayesreg.storage.kept import Kept
from bayesreg.validation.argument import read_folds
from bayesreg.validation.folds import Folds

if TYPE_CHECKING:
    import pymc as pm
    from xarray import DataArray, DataTree

    from bayesreg.results.scores.arviz_types import KFoldScore, LooScore

type Kind = Literal["observation", "mean"]
type Scale = Literal["model", "response"]
type EffectScale = Literal["model", "response", "ratio", "percent"]
type EffectKind = Literal["difference", "ratio"]
type Unseen = Literal["raise", "average"]

_KFOLD = "K-fold cross-validation"


class Fit:
    """A sampled posterior, as `fit`, `from_idata` and `load` return it.

    Whatever is slow is computed on first use and kept, and each call returns a copy of its own. Results come
    from the draws as they were sampled, so thin or change only a copy of `idata`.

    A fit of a Dask data frame has no training rows, and nor has one that was saved without them. Whatever
    needs the rows, such as `loo` and cross-validation, then raises an error that says so. A pickled fit holds
    its rows.
    """

    def __init__(
        self,
        regression: Regression,
        idata: DataTree,
        sampling: Sampling,
        choice: Choice | None = None,
        likelihood: MakeLikelihood | None = None,
        kept: Kept | None = None,
    ) -> None:
        self._posterior = Posterior.of(regression, idata, choice, likelihood, kept)
        self._idata, self._sampling = idata, sampling
        self._cache: dict[Any, Any] = rowless.results(kept) if kept else {}

    # What was fitted.

    @property
    def idata(self) -> DataTree:
        """The draws, as the DataTree that ArviZ takes. `to_arviz` adds the groups for ArviZ's checks.

        The posterior has `beta` and `intercept` in the data's units, and `sigma`, `lam`, `scale`, `shape` or
        `dispersion` where they are learned. Random effects add `cluster_sd` and `cluster_effect`. `Ordinal`
        has `cut` in place of `intercept`, and `Cox` has neither. If `beta` is over 50 MB, `beta_scaled` is
        worked out from it when it is read, and is read-only.

        `sample_stats` has nutpie's statistics for NUTS. For the Gibbs sampler it has `failed_factorizations`,
        the sweeps since the last draw that could not draw the coefficients. Under multiple imputation, each
        chain has its draws of one completed table and then those of the next, and `imputation` numbers the
        tables.
        """
        return self._idata

    @property
    def model(self) -> pm.Model:
        """The PyMC model of the same posterior, or the one that you wrote.

        A multiple imputation pools many models. This one then has each gap at its mean given the other
        predictors, so its posterior is close to the fit's but not the same.
        """
        return self._once("model", self._likelihood.model)

    @property
    def prior(self) -> Prior | Any:
        """The prior that was used, with its defaults and any chosen strength. Priors by term are a dict."""
        return self._regression.prior_argument({})

    @property
    def rule(self) -> str | None:
        """The rule that chose the prior's strength, which is "eb", "cv", "cv-1se" or None."""
        return self._posterior.choice.rule

    @property
    def family(self) -> Family:
        """The likelihood and its link function."""
        return self._posterior.family

    @property
    def classes(self) -> tuple[Any, ...] | None:
        """The levels of an `Ordinal` fit, or the two classes of a `Bernoulli` fit, with the event second."""
        return self._posterior.design.encoder.classes

    @property
    def penalty_factor(self) -> pd.Series:
        """Each coefficient's penalty factor in `map`, as it was given or as `AdaptiveLasso` learned it."""
        names = pd.Index(self._posterior.design.names, name="coef")
        return pd.Series(self._posterior.factors, names, name="penalty_factor", copy=True)

    @property
    def sampling(self) -> Sampling:
        """How the draws were made, with the seed."""
        return self._sampling

    @property
    def usage(self) -> Usage:
        """Which rows and columns were used, and what became of the others."""
        return copy.deepcopy(self._posterior.design.usage)

    @property
    def offset(self) -> pd.Series | None:
        """The offset of each row of `training_data`, if the model has one."""
        if not self._posterior.design.encoder.has_offset:
            return None
        data = self._posterior.design.stacked.rows("fit.offset")
        return pd.Series(data.offset, data.index.copy(), name="offset", copy=True)

    @explains_memory_errors
    def training_data(self) -> tuple[pd.DataFrame, Any, pd.Series | None]:
        """X, y and the weights as the model saw them: encoded, with no missing values, and not scaled.

        Under `Binomial`, y is the proportion of events, and the weights include the trials. Under multiple
        imputation, a row with gaps comes once for each completed table, with that share of its weight.
        Under `Ordinal`, y is the level's place from 0. Under `Cox`, it is a table of any `start`, the `stop`,
        the `event` and any `stratum`.
        """
        data = self._posterior.design.stacked.rows("training_data")
        return (
            as_frame(data.X, data.index.copy(), list(data.encoder.names)),
            data.labeled_response(),
            None
            if data.weights is None
            else pd.Series(data.weights, data.index.copy(), name="weights", copy=True),
        )

    # The posterior.

    @explains_memory_errors
    def summary(self, *, coefs: Coefs = None, scale: EffectScale = "model") -> pd.DataFrame:
        """ArviZ's table with 95% equal-tailed intervals, and medians.

        Read `lam`, `scale` and `dispersion` by their medians and intervals: their tails can be too heavy for
        a mean or sd. With clusters, it has each `cluster_sd`, and `cluster_effects` has the effects.
        `ess_tail` is that of the 5% and 95% quantiles, as in `diagnostics`, and not of ArviZ's 11% and 89%.

        Parameters
        ----------
        coefs
            Names of coefficients, of terms and of parameters such as "sigma", or how many of the largest
            coefficients, by |mean|·sd(x). Only those rows are computed, and the coefficients come first. By
            default, all.
        scale
            "ratio" gives each coefficient as an odds ratio, a rate ratio or, for a response such as log(y), a
            ratio of y; and "percent" as a percentage change. "response" chooses between those. The rows are
            then labelled to say so, and the intercept and the parameters stay as they are.

        Notes
        -----
        The families with a logit link give odds ratios, those for counts give rate ratios, and `Cox` gives
        hazard ratios. For these, "response" means "ratio". With `log`, `log2`, `log10` or `log1p` on the left
        of a formula it means "percent", and for a plain y it leaves the coefficients as they are. Any other
        transform is refused. The ratios under `log1p` are of 1 + y. A category of three or more levels has no
        baseline unless you give it one, so each ratio is against a typical level.

        If a coefficient or a parameter has the same name as a term, `coefs` means the coefficient or
        parameter. Under multiple imputation, R-hat and ESS compare the chains within each completed table,
        and the Monte Carlo errors include that of having only so many tables.
        """
        posterior, ratios = self._posterior, Ratios.of(self._posterior, scale)
        columns, scalars = (None, None) if coefs is None else choose_rows(posterior, coefs)
        if ratios is None:
            return posterior.summary.table(columns, scalars)
        columns = np.arange(len(posterior.design.names)) if columns is None else columns
        table = pd.concat([ratios.summary(posterior, columns), posterior.summary.table(columns[:0], scalars)])
        table.attrs = {"notes": [ratios.note]}
        return table

    def terms(self) -> pd.DataFrame:
        """How much each variable or formula term matters. A category or a spline is one row.

        A term's contribution is its columns times their coefficients. In each draw that has an sd over the
        training rows, which count by their weights. With no intercept, root mean squares stand for sds.

        Returns
        -------
        DataFrame
            By term, in the model's order: `n_columns`; `importance`, the posterior mean of that sd over
            sd(y), or on the link scale for classes and counts; its `lower` and `upper` (95%); `few_rows`,
            whether most of that comes from levels or values that under ten rows have; and `in_map`, whether
            the mode keeps any of the columns. An sd is never negative, so an interval above zero is no
            evidence of an effect. With no mode `in_map` is left out, and `attrs["notes"]` says why. Under
            `SpikeAndSlab`, `inclusion` is the probability that any of the term's coefficients is not zero.

        Notes
        -----
        For one column, the importance is the posterior mean of |β|·sd(x)/sd(y), where y is net of any offset.
        Importances do not add up, since correlated terms share an effect or offset each other.
        """
        return self._once("terms", lambda: term_table(self._support, self.map)).copy()

    def cluster_effects(self) -> pd.DataFrame:
        """What each cluster of a random intercept adds to the linear predictor.

        Returns
        -------
        DataFrame
            By cluster, such as "site[north]": its `clustering`, how many `rows` it has, and its effect's
            posterior `mean`, `sd`, `lower` and `upper` (95%).
        """
        return self._once("cluster_effects", lambda: cluster_effects(self._posterior)).copy()

    def inclusion(self) -> Inclusion:
        """Under `SpikeAndSlab`, the posterior probability of each term, model and model size."""
        return copy.deepcopy(self._once("inclusion", lambda: inclusion(self._posterior)))

    @explains_memory_errors
    def diagnostics(self, *, screen: bool = False) -> Diagnostics:
        """Whether the chains can be trusted.

        Parameters
        ----------
        screen
            Examine only the scalar parameters and the few coefficients that seem to mix worst, as `fit`
            does. That is quick with thousands of coefficients.
        """
        return diagnose(self._posterior, self._sampling, screen=screen)

    def checks(self) -> pd.DataFrame:
        """Whether the fit can be trusted: every check that applies to it.

        A check fails only if its fault is beyond chance, and large enough to matter. `fit` warns of each that
        does. A model that you wrote yourself gets only the check of convergence.

        Returns
        -------
        DataFrame
            By check: its `figure`; its `verdict`, which is "passed" or "failed"; the `finding`, which is a
            sentence that says what the figure is; and the `cure` of a failure.

        Notes
        -----
        A check that does not apply is left out. These are the figures, and the rules by which they fail.

        convergence
            The figure is the largest R-hat. It fails as `Diagnostics.converged` does.
        distinct responses
            The figure is the number of values that a Gaussian or Student-t response takes. It fails at two,
            and passes with a remark at up to ten.
        overdispersion
            The variance of Poisson or binomial counts, over what the family allows. It fails above 1.25.
        slab width
            A slab of fixed width that is too narrow inflates σ. The figure is σ divided by its estimate from
            the residuals alone, and it fails above 1.1.
        predictive fit
            The largest gap between the share of responses below a predicted quantile and its probability. It
            fails above 0.15, or above 0.2 in a quarter of the rows by fitted value. It is left out if an
            earlier check has found the cause, and for classes or counts with weights.
        proportional hazards
            The change over the follow-up in a column's log hazard ratio for one sd, among at most 20 columns
            that are unpenalised or have the largest effects. The test is that of Grambsch and Therneau
            (1994), against Kaplan–Meier time. It fails above 0.3 in size at a level of 0.001, and gets a
            remark at 0.05.
        prior against the data
            The log₁₀ odds that a few effects are far larger than the rest. It fails if the prior has one
            width, the odds are over 100 to 1, and it changes the fit: either a width of their own would move
            those effects by over a posterior sd, or the other coefficients are left free to fit much noise.
        informative prior
            The distance of the data's estimate from an `Informative` prior, in sds of their difference. It
            fails if a right prior would give that once in 1,000 fits. A coefficient with a sign is not
            checked.
        missing levels
            The change that the indicators of imputed levels make in the overall size of the other effects, in
            posterior sds. It is worked out by least squares on the linear predictor, so under a link function
            it is rough. It fails above 1. A bias shows only through a column that has an effect and is not
            missing in the same rows.
        autocorrelation
            The correlation of each date's mean residual with the next, which fails above 0.2. The dates come
            from any column or index that holds dates, or that holds numbers which never repeat and is named
            `date`, `year`, `yr`, `quarter`, `month`, `week`, `day` or `period`. The order of the rows is not
            used, since tables are often sorted by the response. Survival times are not checked, because a
            date of death would itself order their residuals.
        confounding
            The share of an unpenalised column's variance that the penalised columns predict. It fails if the
            odds that they predict any are over 10 to 1, and adjusting for it would move the coefficient by
            about a posterior sd or more.
        slopes by cluster
            The variance of a column's slope between clusters, over that of its noise. It fails above 1.5, for
            an unpenalised column or one of the largest effects.

        Overdispersion, the predictive fit, missing levels, autocorrelation and the slopes must also be
        significant at a level of 0.0001, so a small table can pass with a real fault. A Dask data frame gets
        only the checks that need no rows. Under multiple imputation, the checks read one completed table.
        """
        return checks.as_table(self._checks())

    def r2(self) -> pd.Series:
        """The mean, median, sd, lower and upper (95%) of Bayesian R² (Gelman et al. 2019).

        In each draw it is the variance of the fitted values over itself plus the noise variance. For
        `StudentT`, whose variance may be infinite, and for `Poisson`, the residuals' variance stands for
        the noise. The fitted values include any offset and the clusters' effects.
        """
        refuse(obstacles.to_r2(self._posterior))
        return self._once("r2", lambda: bayesian_r2(self._posterior.completed)).copy()

    # Effects on the response's own scale.

    @explains_memory_errors
    def effect(
        self,
        variable: str,
        *,
        values: Any = None,
        by: str | None = None,
        kind: EffectKind = "difference",
        prob: float = 0.95,
        data: Any = None,
        until: float | None = None,
    ) -> pd.DataFrame:
        """How the expected response changes when a variable moves from one value to another.

        The variable is set in every row, the other columns stay as they are, and the expected responses are
        averaged by the rows' weights and trials. Each row keeps its own cluster and offset. A transform such
        as log(y) is undone. Classes give probabilities, and survival times their restricted mean.

        Parameters
        ----------
        variable
            A column of the table, such as "age", and not a term such as "bs(age)".
        values
            The value to start from, and then each to go to. They may lie outside the data, where nothing can
            check the model. By default the variable goes as follows.

            - A category goes from its reference level, or else its commonest, to each other level.
            - A column of two values goes from the lower to the higher, if they are codes such as 0 and 1 or
              each has ten rows.
            - A whole number whose range is 12 or less goes up by 1, near its mean.
            - A number that enters only by its logarithm doubles or, if it varies little, rises by 10%.
            - Any other number or date goes up by a round step of about one sd, about its mean or across the
              threshold of a term such as `I(x > 6)`.
        by
            A column, within each of whose values the rows are averaged.
        kind
            The "difference" of the two averages, or their "ratio".
        prob
            The equal-tailed interval's probability.
        data
            A table of other rows to average over, of which `by` can be any column. Its weights and trials
            count if it has their columns, and a new cluster's effect is averaged out.

            A fit that has no rows needs it, except in two cases where the columns' means are enough. One is a
            linear model of y itself, whose only interactions are of two variables that also have main
            effects. The other is the ratio of a count or a logged response, for a variable in no interaction.
        until
            Under `Cox`, the time up to which survival counts. By default it is a round time within every
            stratum's follow-up, at which at least a tenth of the rows are still followed. A subject who has
            several rows counts once for each, so give one row for each subject as `data`.

        Returns
        -------
        DataFrame
            By any group, `from`, `to` and any ordered level: the posterior `mean`, `lower` and `upper`;
            `p_increase`, the probability of a difference above 0 or a ratio above 1; and the value at the
            mode, `map`, if there is one. Where there is no mean, the first column is `median`.
            `attrs["measure"]` names what changes, and `attrs["notes"]` has any remarks.

        Notes
        -----
        If the variable has a random slope, its effect is averaged over all the clusters that there might be,
        so the interval allows for having seen only some. For each cluster's own effect, name the grouping
        factor in `by`. Under multiple imputation, the rows of all the completed tables are averaged. Under
        `StudentT` noise on a logarithm, it is the rows' medians that are averaged.
        """
        contrasts.check_kind(kind)
        return self._table(contrasts.asked(self._posterior, variable, values, by, kind, data, until), prob)

    @explains_memory_errors
    def effect_draws(
        self,
        variable: str,
        *,
        values: Any = None,
        by: str | None = None,
        kind: EffectKind = "difference",
        data: Any = None,
        until: float | None = None,
    ) -> DataArray:
        """The draws behind `effect`, by chain, draw, any `group`, `to` and any ordered `level`."""
        contrasts.check_kind(kind)
        return contrasts.asked(self._posterior, variable, values, by, kind, data, until).as_array()

    @explains_memory_errors
    def curve(
        self,
        variable: str,
        *,
        values: Any = None,
        by: str | None = None,
        prob: float = 0.95,
        data: Any = None,
        until: float | None = None,
    ) -> pd.DataFrame:
        """The expected response at each value of one variable, averaged over the rows as in `effect`.

        Parameters
        ----------
        values
            By default every level of a category, or up to about 50 round numbers within the variable's range.
            The other options are those of `effect`.

        Returns
        -------
        DataFrame
            By any group, the value and any ordered level: `mean`, `lower`, `upper` and `map`, as in `effect`.
        """
        found = contrasts.asked(self._posterior, variable, values, by, contrasts.CURVE, data, until)
        return self._table(found, prob)

    @explains_memory_errors
    def curve_draws(
        self,
        variable: str,
        *,
        values: Any = None,
        by: str | None = None,
        data: Any = None,
        until: float | None = None,
    ) -> DataArray:
        """The draws behind `curve`, by chain, draw, any `group`, `value` and any ordered `level`."""
        return contrasts.asked(self._posterior, variable, values, by, contrasts.CURVE, data, until).as_array()

    # Estimates.

    def mean(self) -> Estimate:
        """The posterior mean, as an `Estimate`."""
        return points.estimate(self._posterior, self._posterior.mean, "posterior mean")

    def median(self) -> Estimate:
        """Each coefficient's posterior median.

        Medians do not add, so the intercept is the one that gives the median prediction at the mean of X.
        """
        return points.median(self._posterior)

    def map(self, *, kind: ModeKind = "conditional") -> Mode:
        """The exact posterior mode, with true zeros.

        Parameters
        ----------
        kind
            "conditional" holds σ and the prior's parameters at their fixed values or posterior medians.
            "joint" maximises over σ² too. Your own model has only the first, which holds your variables too.

        Notes
        -----
        The conditional mode also holds any dispersion, the sd of each random effect and the rates of
        `AdaptiveLasso`. It maximises over the random effects themselves. The joint mode needs Gaussian noise
        and no random effects. Under multiple imputation, the mode and the classical estimates minimise the
        mean loss of the completed tables.
        """
        return self._estimate(
            "map" if kind == "conditional" else ("map", str(kind)), lambda: self._likelihood.mode(kind)
        )

    def penalized(self, *, kind: ModeKind = "conditional") -> PenalizedEstimate:
        """scikit-learn's own fit, or skglm's for groups, at the penalty that `map` of this `kind` equals.

        Notes
        -----
        This is an independent check of the mode: scikit-learn starts from zero, on the rows themselves or,
        for a Dask data frame, on a factor of their cross-products. Penalty factors are folded into the
        columns, and unpenalised columns are regressed out first. Logistic regression allows no such
        projection, so there an unpenalised column keeps 1e-10 of the penalty. Gaussian random effects are
        profiled out of the rows, and a Poisson offset becomes a rate that is weighted by its exposure.

        No package has a counterpart for `StudentT`, `NegativeBinomial` or `Ordinal`, for random effects under
        a link function, for a logistic offset, or for a logistic elastic net with unequal penalty factors.
        With a sparse X there is one only for a single penalty, with no random effects, groups or signs.
        """
        refuse(obstacles.to_penalized(self._posterior))
        key = "penalized" if kind == "conditional" else ("penalized", str(kind))
        return self._estimate(key, lambda: points.penalized(self._posterior, self.map(kind=kind)))

    def cross_validated(
        self, *, rule: Literal["cv", "cv-1se"] | None = None, folds: Any = None
    ) -> PenalizedEstimate:
        """The penalised fit of the prior's kind, at the penalty that cross-validation chooses.

        For `SpikeAndSlab`, which equals no penalty, it is the lasso.

        Parameters
        ----------
        rule
            The least error, or the strongest penalty within one standard error of it. By default the fit's
            own rule if it is one of these, and otherwise "cv".
        folds
            As in `kfold`. By default the fit's own, or else 5.

        Notes
        -----
        With several priors, or under `AdaptiveLasso`, it is the plain lasso. The loss is the weighted squared
        error or the deviance, and each fold gets the same penalty for each row. Any dispersion and the sds of
        any random effects are held at their posterior medians.

        The grid runs down from the penalty that zeroes everything until the fits are as good as unpenalised,
        in steps of 12% for l1 and 26% for l2. Classes and counts take every other step. With more than 300
        rows and yet more columns, a linear lasso or elastic net ends its grid ten steps after the least loss,
        since weaker penalties only interpolate.
        """
        from bayesreg.estimates.tuning.cross_validation import cross_validate

        self._likelihood.require_refit("Cross-validation")
        own = "cv-1se" if self.rule == "cv-1se" else "cv"
        chosen = str(rule or own)
        held = points.held(self._posterior)
        if folds is not None:
            folds = read_folds(folds, self._posterior.design.rows("Cross-validation"))
        key: Any = ("cv", chosen, folds.tobytes() if isinstance(folds, np.ndarray) else folds)
        key = "cv" if key == ("cv", own, None) else key
        return self._estimate(
            key, lambda: cross_validate(self._regression, rule=chosen, held=held, folds=folds)
        )

    def least_squares(self) -> Estimate | None:
        """The least-squares or maximum-likelihood estimate, or None if there is no unique one.

        It holds any dispersion and the sds of any random effects as `map` does.
        """
        from bayesreg.estimates.least_squares import least_squares

        return self._estimate("ols", lambda: least_squares(self._regression, points.held(self._posterior)))

    def compare(self, *, scale: EffectScale = "model") -> pd.DataFrame:
        """The posterior of each coefficient beside the mode and the classical estimates.

        Parameters
        ----------
        scale
            As in `summary`. `distance` stays that of the coefficients.

        Returns
        -------
        DataFrame
            `map`, `penalized` and their `difference`; the posterior's `mean`, `median`, `sd`, `lower` and
            `upper` (95%); the mean's `mcse`, the smaller of bulk and tail `ess`, and `r_hat`; `distance`,
            which is (mean − map)/sd; `cv` and `ols`. A column that this fit cannot have is left out. The
            sentences in `attrs["notes"]` say why. `difference` is left out if the mode is not unique, or if
            the penalised fit did not converge. Under `SpikeAndSlab`, `inclusion` is the probability that the
            coefficient is not zero, `cv` is the lasso, and the notes name the columns that share an effect.
        """
        ratios = Ratios.of(self._posterior, scale)
        table = self._once("compare", lambda: estimate_table.compare(self, self._posterior))
        if ratios:
            table = self._once(ratios, lambda: estimate_table.as_ratios(table, self._posterior, ratios))
        return table.copy()

    @explains_memory_errors
    def select(
        self,
        method: Literal["threshold", "interval", "inclusion", "map", "projection"] | None = None,
        *,
        by: Literal["column", "term"] = "column",
        threshold: float | None = None,
        prob: float | None = None,
        size: int | None = None,
    ) -> Selection:
        """Choose variables. Unpenalised columns are always kept.

        Parameters
        ----------
        method
            "threshold", "interval" and "inclusion" keep some of the posterior means, and "map" the mode's
            nonzero entries. "projection" adds columns one by one, and refits them to the posterior's fitted
            values. By default, the first method that takes the option given, or else "projection".
        by
            "term" keeps or drops all the columns of a category, a spline or an interaction together. A term
            with any unpenalised column is always kept. Projection adds an interaction after its main effects.
        threshold
            Keep a column if |posterior mean|·sd(x)/sd(y) is at least this. Under a link, sd(y) is 1. For a
            term, the sd of its contribution at the posterior mean stands for |posterior mean|·sd(x).
        prob
            Keep a column if its equal-tailed interval of this probability, 0.95 by default, excludes zero.
            That of a coefficient with a sign always does, so its mean must be 2.15 sds from zero instead.
            Keep a term of several columns if zero is farther from its mean contribution than this share of
            the draws are. For "inclusion", which needs `SpikeAndSlab`, keep what is at least this probable.
            The default there, 0.5, gives the median-probability model.
        size
            How many penalised columns or terms the projection keeps. By default the fewest whose fitted
            values lie as close to the posterior mean's as those of 95% of the draws do.

        Notes
        -----
        Projection measures how far each submodel's fitted values lie from those of the posterior mean, so its
        suggested size is not a held-out test. By term, it adds the one that brings them closest, however many
        columns that has, and skips a term that the earlier ones already span. Where the kept columns are
        collinear, it gives the smallest scaled coefficients that fit. Random effects are integrated out, so
        they take over what they can of a column that is dropped.

        The rule for a coefficient with a sign comes from a Normal posterior whose 95% interval just reaches
        zero. If that is cut off at zero, its mean is 2.15 sds above it, and other values of `prob` are
        treated alike. So a column with no effect passes at most about once in 40 fits.
        """
        return select(self._posterior, self.map, method, by, threshold=threshold, prob=prob, size=size)

    # Prediction.

    @explains_foreign_keywords
    @explains_memory_errors
    def predict(
        self,
        new: Any = None,
        *,
        kind: Kind | None = None,
        prob: float = 0.95,
        weights: Any = None,
        offset: Any = None,
        unseen: Unseen = "raise",
        scale: Scale = "model",
        data: Any = None,
    ) -> pd.DataFrame:
        """The `mean`, `lower` and `upper` of each row.

        No random numbers are used, except for an observation under your own likelihood, at a fixed seed.

        A known cluster has its own effect. For a new one, both kinds of interval allow for the clusters' sd,
        and any mean is the average over new clusters.

        If any row has no mean, the first column is `median` for every row, and `attrs["notes"]` says why.
        That happens only for counts and for a transform such as log(y) that is undone, as the notes explain.
        For a count, the column is then the posterior median of the expected count.

        Under `Ordinal` these are of each level's probability, so `table["mean"]` has a column for each level.
        Under `Cox` they are of the hazard, over that of a row at the columns' means. See also `survival`.

        Parameters
        ----------
        new
            A table, whose columns are matched by name and whose index is kept, or an array, in which any
            grouping factors follow the predictors. By default, the training rows. If the fit was made with
            `missing="impute"`, any predictor may have gaps, and the intervals widen by what the other
            predictors leave unknown.
        kind
            Whether the equal-tailed interval is for a new "observation", the default, or for its "mean". For
            `Bernoulli` it is for the mean, which is the probability of the second of `classes`. `Binomial`
            has that default too, and its observation is the number of events in the row's trials. The ends
            for a new count are whole, so the interval holds at least `prob`.
        prob
            The interval's probability.
        weights
            The new rows' weights: a number, one for each row, or the name of their column. If the fit's
            weights were a column, by default they are the table's column of that name. In a family with σ, a
            weight of 0 gives an unbounded interval for an observation.
        offset
            The new rows' offsets, in the same forms. By default, one that the fit took from its formula or
            from a named column is worked out from the table. One that it was given as values must be given
            again.
        unseen
            What a category's new level becomes: an error ("raise"), or the training rows' mix of levels
            ("average"). A new label of a grouping factor is always a new cluster, and so is each row that has
            no label.
        scale
            "model" predicts the left side of the formula, such as log(y), and "response" predicts y itself.
            The `mean` is then that of y, which allows for the noise. Where y has none, as under `StudentT`
            noise on a logarithm, the column is `median`, and `attrs["notes"]` says why.
        data
            For your own PyMC model, the new rows' values of each `pm.Data` that your terms use, by its name.

        Notes
        -----
        **Intervals** are quantiles of the predictive mixture, solved to about 1e-9 σ, so a row's result does
        not depend on the rows beside it.

        **A mean that does not exist.** Averaging a count over new clusters multiplies it by exp(sd²/2), and
        the data can never rule out a large sd firmly enough for that to have a mean. The median is that of a
        typical cluster, and lies below the average, so for a total take quantiles of the sums of
        `predict_draws`. A kth root that is undone has a mean with more than 2k + 1 clusters. The mean exists
        if `cluster_scale` is a number. A single draw is taken to decide a mean if it makes up over a tenth of
        it, as happens with very few rows or far from them.

        **Labels** of categories and clusters are matched by their spelling or, failing that, as the same
        number or date. So 4.0 finds the level 4, and "004" finds it with a warning. It is an error if the
        match is ambiguous: a number when the fit has both "1.1" and "1.10", two spellings in the new rows for
        one level, or text such as "04.03.2024" that can be read in two ways. Name such a column in the `text`
        of `read_table`.
        """
        rows = NewRows(new, weights, unseen, offset, data)
        inverse = response_scale.inverse_of(self._posterior, scale)
        return self._likelihood.predict(rows, kind, prob, inverse, self._sampling.seed)

    @explains_memory_errors
    def predict_draws(
        self,
        new: Any = None,
        *,
        kind: Kind = "observation",
        draws: int | None = None,
        weights: Any = None,
        offset: Any = None,
        unseen: Unseen = "raise",
        seed: int | None = None,
        scale: Scale = "model",
        data: Any = None,
    ) -> DataArray:
        """Posterior predictive draws, with dimensions (chain, draw, obs).

        The rows of one new cluster share its effect, which is drawn afresh in each draw. Under `Ordinal`, an
        observation is a level's place in `classes`, and "mean" has each `level`'s probability. `Cox` has only
        "mean".

        Parameters
        ----------
        draws
            How many evenly spaced draws of each chain to use. By default, all.
        seed
            Fixes the noise together with the rows, so that other rows get independent noise, in this call or
            in another. By default, the fit's seed. The other options are those of `predict`.
        """
        rows = NewRows(new, weights, unseen, offset, data)
        inverse = response_scale.inverse_of(self._posterior, scale)
        kept = None if draws is None else whole("draws", draws, 1)
        return self._likelihood.predict_draws(rows, kind, kept, inverse, self._seed(seed))

    @explains_memory_errors
    def survival(
        self,
        new: Any = None,
        *,
        times: Any = None,
        prob: float = 0.95,
        offset: Any = None,
        unseen: Unseen = "raise",
    ) -> pd.DataFrame:
        """Under `Cox`, each row's chance of no event by each time, if its predictors stay as they are.

        The intervals allow for the uncertainty of the baseline hazard, as well as that of the coefficients.
        A fit that was saved without its rows keeps the baseline only at round times that are at least ten
        events apart, and takes the hazard to be constant between them.

        Parameters
        ----------
        times
            In the response's units. By default, a few round times. The other options are those of `predict`.

        Returns
        -------
        DataFrame
            By row: `mean`, `lower` and `upper`, each with a column for each time. A time past the follow-up
            of the row's stratum is NaN, and `attrs["notes"]` says so.

        Notes
        -----
        A curve spans its stratum's follow-up, so with late entry it is conditional on survival to the first
        entry. If a competing event was censored, it is not a cumulative incidence. Before a stratum's first
        event, the interval's lower end is the one at that event. In a fit without its rows, the intervals
        widen to cover the kept times on either side, and the curves end where fewer than ten rows are at
        risk.
        """
        refuse(curves.survival_obstacle(self._posterior))
        rows = PredictionRows.of(self._posterior, new, None, unseen, offset)
        return curves.survival(rows, curves.strata_of(rows, new), times, prob)

    def cross_predict(
        self,
        *,
        folds: Any = None,
        seed: int = 0,
        clusters: str | bool | None = None,
        prob: float = 0.95,
        scale: Scale = "model",
        progress: bool = True,
    ) -> pd.DataFrame:
        """Each training row's prediction by a fit of the other folds.

        Parameters
        ----------
        folds, seed, clusters
            As in `kfold`.
        prob, scale
            As in `predict`.
        progress
            Whether slow refits show a progress bar on standard error.

        Returns
        -------
        DataFrame
            `predict`'s columns, which are NaN for a row that no fold holds out. `attrs["scores"]` has the
            `rmse`, `r2` and the intervals' `coverage` or, for two classes, the `auc` and the `brier` score.
            Ordered classes have the ranked probability score `rps`, the `concordance` and the `accuracy`.
            Survival times have the `concordance` and the log `partial_likelihood` of these predictions.
            If the first column is `median`, the scores are of the medians.
            `attrs["predicts"]` is as in `kfold`, `attrs["converged"]` is whether every refit did, and
            `attrs["notes"]` has any remarks.

        Notes
        -----
        Rows count by their weights in the scores, except in `coverage`, where a weight has already narrowed
        the interval. The AUC pools the folds, which lowers it for a weak model when the folds are tiny.
        """
        refuse(self._likelihood.fold_obstacle("cross_predict"))
        parts = Folds.of([self._regression], folds, seed, clusters)
        key = ("cross_predict", parts.key, str(prob), str(scale))
        return self._once(
            key, lambda: cross_predict(self._posterior, self._sampling, parts, prob, scale, progress)
        ).copy()

    # For ArviZ.

    @explains_memory_errors
    def to_arviz(
        self, *, omit: str | Iterable[str] = (), sigma: Parameter | None = None, seed: int | None = None
    ) -> DataTree:
        """A DataTree that is ready for ArviZ's LOO, its predictive and prior checks, and its plots.

        It has the groups of `idata`, whose draws it shares, and those below. The shared arrays are read-only,
        so that the fit cannot be changed through them.

        ====================  ==========================================================================
        group                 holds
        ====================  ==========================================================================
        log_likelihood        each training row's log-likelihood under each draw, for `az.loo`
        posterior_predictive  a new response for each training row and draw, for `az.plot_ppc_dist`
        prior                 1,000 draws from the prior, for `az.plot_prior_posterior`
        prior_predictive      the responses that go with those draws
        log_prior             the log densities of the hyperpriors, for `az.psense_summary`
        map                   `Fit.map`: `beta` and any `intercept`, `cut` and `cluster_effect`
        penalized             `Fit.penalized`, under the same names
        ====================  ==========================================================================

        A group that does not exist for this fit is left out, and the text `attrs["notes"]` says why. For
        example, the horseshoe has no mode, and a fit that was saved without its rows has no log-likelihood.

        Parameters
        ----------
        omit
            The names of groups to leave out. Those with a value for each row and draw take 32 kB a row at the
            default settings. If they would not fit in memory, the error says which to name here.
        sigma
            A number or a proper hyperprior, to stand for the prior on σ in the prior's draws.
        seed
            Fixes the predictive draws. By default it is the fit's seed.

        Notes
        -----
        Nothing can be drawn from an improper prior. So in the prior's draws, the centred intercept and the
        unpenalised coefficients are held at their posterior means, and a σ whose prior is `Jeffreys()` is
        held at its posterior median. The `attrs["note"]` of those two groups gives the values.

        `log_prior` is for power-scaling (Kallioinen et al. 2023). It has the hyperpriors, any `Informative`
        prior, and those scalar variables of your own model whose priors depend on no other. It leaves out the
        shrinkage prior, since a power of that would be another model of the coefficients.

        ArviZ knows no weights. For classes, counts and survival times, a row with a whole weight is therefore
        written out that many times. With fractional weights, the predictive groups are left out. Under `Cox`,
        `log_likelihood` has a term for each event, and none for a censored row. `az.loo` then has the elpd of
        `Fit.loo` but a smaller standard error, since it takes the number of events as fixed.

        `az.loo` does not warn if the residuals are autocorrelated, and `az.compare` pairs rows by position,
        where `compare_models` pairs them by label. Under multiple imputation, ArviZ's R-hat and ESS take the
        differences between the completed tables for slow mixing, so read those of `Fit.summary`.
        """
        return arviz_tree.to_arviz(self, self._posterior, omit, sigma, self._seed(seed))

    @explains_memory_errors
    def add_log_likelihood(self) -> DataTree:
        """Add the group `log_likelihood` of `to_arviz` to `idata` itself, and return that."""
        return self._add(arviz_tree.log_likelihood(self._posterior, self._idata))

    def add_log_prior(self) -> DataTree:
        """Add the groups `log_prior` and `log_likelihood` of `to_arviz` to `idata` itself, and return it."""
        groups = arviz_tree.log_prior(self._posterior, self._idata)
        if "log_likelihood" not in self._idata.children:
            self.add_log_likelihood()
        return self._add(groups)

    @explains_memory_errors
    def add_posterior_predictive(self, *, seed: int | None = None) -> DataTree:
        """Add the group `posterior_predictive` of `to_arviz` to `idata` itself, and return that."""
        return self._add(arviz_tree.posterior_predictive(self._posterior, self._idata, self._seed(seed)))

    @explains_memory_errors
    def add_prior_predictive(
        self, *, sigma: Parameter | None = None, draws: int = PRIOR_DRAWS, seed: int | None = None
    ) -> DataTree:
        """Add the groups `prior` and `prior_predictive` of `to_arviz` to `idata` itself, and return that."""
        return self._add(arviz_tree.prior_predictive(self._posterior, sigma, draws, self._seed(seed)))

    # Predictive accuracy.

    def loo(self) -> LooScore:
        """Leave-one-out cross-validation by importance sampling, as in ArviZ but a few rows at a time.

        It warns if any Pareto k is too high, as is usual with more columns than rows. Use `kfold` then.
        Whatever was learned before sampling counts as fixed, though it saw every row. That matters little for
        a strength that a `rule` chose. It warns too if the residuals are autocorrelated.

        With clusters the score is for new rows of known clusters, as its `predicts` says.
        """
        result = self._loo()
        elpd.warn_if_unreliable(result, self._posterior)
        return result

    def kfold(self, *, folds: Any = None, seed: int = 0, clusters: str | bool | None = None) -> KFoldScore:
        """Cross-validation by refitting.

        Each fold learns its own scaling, imputed values, default prior and any `rule`'s strength.

        Parameters
        ----------
        folds
            The number of folds, a label for each row, a scikit-learn splitter, or the pairs that its `split`
            gives. By default the fit's own, or else 10. As many folds as rows is exact leave-one-out.
        seed
            Fixes how the rows are dealt into a number of folds, so that fits of the same response share them.
        clusters
            A random intercept's name, or True if there is only one, to leave out its clusters whole. The
            score's `predicts` is then "new clusters", and not "new rows", and its standard error comes from
            the clusters' sums. A splitter gets the clusters as its groups.

        Notes
        -----
        Given a number of folds, the rows are dealt out at random, and two classes are stratified. If the
        residuals are autocorrelated in time, the folds go forwards instead: the first third of the dates is
        never held out, and each later span is predicted from all the rows before it.

        Labels and pairs are for the table as you gave it, and follow their rows if some are dropped. A
        splitter sees only the rows in use. A row that no fold holds out is not scored, and folds that hold
        out a row twice can only choose a penalty.

        The levels of categories and the bases of `poly`, `bs`, `cr`, `center` and `scale` are learned once,
        from all the rows. If a fold has no row of an unpenalised category's baseline, the next level stands
        in for it. A refit that chooses its penalty uses what is left of your folds, or the default ones if
        fewer than two are left.
        """
        refuse(self._likelihood.fold_obstacle(_KFOLD))
        return self._kfold(Folds.of([self._regression], folds, seed, clusters))

    # Files.

    @explains_memory_errors
    def save(self, path: str | os.PathLike[str], *, rows: bool = False) -> Path:
        """Write one netCDF file, for `load` or ArviZ. If that fails, a file that was there stays whole.

        Parameters
        ----------
        rows
            Whether to keep the training rows, their labels, and the groups of `idata` that have a value for
            each. Without them the fit still summarises, compares, predicts, plots its draws and reports,
            since the mode and the classical estimates are worked out first. `load` can take them back.
        """
        if not isinstance(rows, bool | np.bool_):
            raise BayesregError(f"rows must be True or False, not {rows!r}.")
        refuse(self._posterior.design.sums_obstacle("rows=True") if rows else None)
        netcdf.require_savable(path, self._regression, self._idata, self._sampling)
        fit = self if rows else self._without_rows()
        choice, kept = fit._posterior.choice, fit._posterior.kept
        mode = None if kept or self.family.is_built_in else self._optional_mode()[0]
        return netcdf.save(path, netcdf.Saved(fit._regression, fit._idata, fit._sampling, choice, kept, mode))

    def report(
        self,
        path: str | os.PathLike[str],
        *,
        title: str | None = None,
        note: str | None = None,
        source: str | None = None,
        scale: EffectScale | None = None,
        folds: Any = None,
        individuals: bool = False,
        progress: bool = True,
    ) -> Path:
        """Write a self-contained HTML report. The options are those of `write_report`."""
        from bayesreg.report import write_report

        return write_report(
            self,
            path,
            title=title,
            note=note,
            source=source,
            scale=scale,
            folds=folds,
            individuals=individuals,
            progress=progress,
        )

    def __repr__(self) -> str:
        return display.text(self, self._posterior)

    def _repr_html_(self) -> str:
        return display.html(self, self._posterior)

    if not TYPE_CHECKING:  # which would then accept any misspelt member

        def __getattr__(self, name: str) -> Any:
            refuse_foreign_member(name)
            return self.__getattribute__(name)

    def __getstate__(self) -> dict[str, Any]:
        # joblib and scikit-learn pickle fits, and a PyMC model cannot be pickled.
        return {**vars(self), "_cache": {key: kept for key, kept in self._cache.items() if key != "model"}}

    @property
    def _regression(self) -> Regression:
        return self._posterior.regression

    @property
    def _likelihood(self) -> Likelihood:
        return self._posterior.likelihood

    @property
    def _support(self) -> Support:
        return self._once("support", lambda: Support(self._posterior))

    def _optional_mode(self) -> tuple[Mode | None, str]:
        return obstacles.optional(self.map, obstacles.to_mode(self._posterior))

    def _table(self, contrast: contrasts.Contrast, prob: float) -> pd.DataFrame:
        mode, reason = self._optional_mode()
        if mode and self.family.is_partial and self._posterior.kept:
            mode, reason = None, "The mode's baseline hazard needs the training rows."
        return contrast.table(prob, None if mode is None else contrast.averages.at_mode(mode), reason)

    def _importance(self) -> pd.DataFrame:
        """`terms`. A constant response has no sd to measure against, so its units stay."""
        posterior, terms = self._posterior, self._support.terms
        if not importance_obstacle(posterior):
            return self.terms()
        sds = contribution_sds(posterior.design, terms, posterior.mean)
        return pd.DataFrame({"importance": sds, "lower": np.nan, "upper": np.nan}, list(terms.names))

    def _leading_effects(self) -> list[VariableEffect]:
        def compute() -> list[VariableEffect]:
            posterior, support = self._posterior, self._support
            if not (posterior.design.names and self.family.is_built_in):
                return []
            importance = self._importance()["importance"].to_numpy()
            return leading_effects(support, importance, self._optional_mode()[0])

        return copy.deepcopy(self._once("leading_effects", compute))

    def _checks(self, *, screen: bool = False) -> list[Check]:
        """`screen` is as in `diagnostics`."""
        return [checks.convergence(self.diagnostics(screen=screen)), *self._checks_of_model()]

    def _checks_of_model(self) -> list[Check]:
        return self._once("checks", lambda: checks.of_model(self._posterior))

    def _add(self, groups: arviz_tree.Groups) -> DataTree:
        for name, group in groups.items():
            self._idata[name] = group
        return self._idata

    def _without_rows(self) -> Fit:
        posterior = self._posterior
        kept = posterior.kept or rowless.keep(self, posterior)
        regression, idata = rowless.without_rows(self._regression, self._idata)
        make_likelihood = self._likelihood.stored_in(idata)
        return Fit(regression, idata, self._sampling, posterior.choice, make_likelihood, kept)

    def _in_order(self, order: Indices) -> Fit:
        """For folds that are shared with a fit whose rows came in another order."""
        if np.array_equal(order, np.arange(len(order))):
            return self
        fit = copy.copy(self)
        fit._posterior, fit._cache = pairing.in_order(self._posterior, order), {}
        return fit

    def _kfold(self, folds: Folds) -> KFoldScore:
        refuse(self._likelihood.fold_obstacle(_KFOLD))
        key = ("kfold", folds.key)
        return copy.deepcopy(self._once(key, lambda: elpd.kfold(self._posterior, self._sampling, folds)))

    def _loo(self) -> LooScore:
        return copy.deepcopy(self._once("loo", lambda: elpd.loo(self._posterior)))

    def _seed(self, given: int | None) -> int:
        return self._sampling.seed if given is None else given

    @explains_memory_errors
    def _once[T](self, key: Any, compute: Callable[[], T]) -> T:
        if key not in self._cache:
            self._cache[key] = compute()
        return self._cache[key]

    def _estimate[T](self, key: Any, compute: Callable[[], T]) -> T:
        """A copy of a kept estimate. It shares the encoder, which can be large and never changes."""
        encoder = self._regression.design.encoder
        kept = self._once(key, lambda: points.about_mean_row(compute(), self._posterior))
        return copy.deepcopy(kept, {id(encoder): encoder})


def posterior_of(fit: Fit) -> Posterior:
    """The way in for the rest of the package. It is a function so as to stay out of the public interface."""
    if not isinstance(fit, Fit):
        raise BayesregError(
            f"Give a fit, as br.fit, br.from_idata or br.load returns it, not {type(fit).__name__}."
        )
    return fit._posterior
