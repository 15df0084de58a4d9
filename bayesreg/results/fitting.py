"""From a regression to its posterior, with every choice that the rows decide. Folds make them again."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bayesreg._util.resources import single_blas_thread
from bayesreg.estimates.tuning.choice import Choice
from bayesreg.model import Regression
from bayesreg.model.one_width import DECISIVE
from bayesreg.model.propriety import exact_fit_obstacle
from bayesreg.model.separation import mean_obstacle
from bayesreg.priors.adaptive_lasso import AdaptiveLasso
from bayesreg.priors.hyperpriors import Pareto
from bayesreg.priors.laplace import ParkCasella
from bayesreg.results.checks.autocorrelation import autocorrelated_by
from bayesreg.results.checks.check import Fitted
from bayesreg.results.checks.prior_width import wide_effects
from bayesreg.results.posterior import Posterior
from bayesreg.sampling import Sampling, Settings, sample
from bayesreg.sampling.imputed import LEAD_DRAWS

if TYPE_CHECKING:
    from xarray import DataTree

_NEARLY_LAPLACE, _RULED_OUT = 10.0, 0.05  # a multiple of the least shape, and a posterior probability


class Run(NamedTuple):
    """The arguments of `Fit`."""

    regression: Regression
    idata: DataTree
    sampling: Sampling
    choice: Choice

    def posterior(self) -> Posterior:
        return Posterior.of(self.regression, self.idata, self.choice)


def first_run(regression: Regression, settings: Settings, is_default: bool) -> Run:
    """As `run`. If the residuals turn out autocorrelated, every cross-validation goes forwards in time."""
    found = run(regression, settings, is_default)
    with single_blas_thread():
        date = autocorrelated_by(Fitted(found.posterior().completed))
    if date is None:
        return found
    if found.choice.rule in ("cv", "cv-1se"):
        return run(_forwards(regression, date), settings, is_default)
    return found._replace(regression=_forwards(found.regression, date))


def run(regression: Regression, settings: Settings, is_default: bool) -> Run:
    """With `is_default`, the prior of the regression's `rest` may give way to `AdaptiveLasso()`."""
    choice = Choice(is_default=is_default)
    if regression.has_rule:
        from bayesreg.estimates.tuning.rules import resolve

        regression, choice = resolve(regression, settings)
    found = None
    if is_default and regression.design.tables:  # a short run of one table decides for all
        short = replace(settings, draws=min(settings.draws, LEAD_DRAWS))
        decided, _ = _default_prior(regression.completed, short, choice)
        regression = replace(regression, description=decided.description)
    elif is_default:
        regression, found = _default_prior(regression, settings, choice)
    return found or Run(regression, *sample(regression, settings), choice)


def undecided(posterior: Posterior) -> Regression:
    """The regression as it was before its rows decided anything."""
    regression, choice = posterior.regression, posterior.choice
    if choice.has_replaced_default(regression):
        return regression.with_rest(ParkCasella())
    return regression.with_strength(choice.rule) if choice.rule else regression


def _default_prior(
    regression: Regression, settings: Settings, choice: Choice
) -> tuple[Regression, Run | None]:
    """The regression under the prior that its rows call for, and its run if deciding took one.

    That is the adaptive lasso if they contradict one width. Where the search only hints at it, the learned
    shape decides.
    """
    plain = Run(regression, *sample(regression, settings), choice)
    with single_blas_thread(), np.errstate(all="ignore"):
        wide = wide_effects(Fitted(plain.posterior()))
    if not (wide and wide.is_hinted and wide.matters):
        return regression, plain
    is_decisive = wide.log_bayes_factor > DECISIVE
    offered = map(regression.with_rest, _adaptive_priors(regression, is_decisive))
    adaptive = next((each for each in offered if not (mean_obstacle(each) or exact_fit_obstacle(each))), None)
    if adaptive is None:
        return regression, plain
    if is_decisive:
        return adaptive, None
    found = Run(adaptive, *sample(adaptive, settings), choice)
    block = adaptive.blocks[-1]
    near_laplace = np.mean(
        found.posterior()[str(block.shape_name)] > _NEARLY_LAPLACE * block.prior.tail_index
    )
    return (adaptive, found) if near_laplace < _RULED_OUT else (regression, plain)


def _adaptive_priors(regression: Regression, is_decisive: bool) -> list[AdaptiveLasso]:
    """In order of preference. The last keeps a posterior mean where a column is on one side of the classes.

    Many columns can separate any classes, so then only the prior's tails bound the largest effects. The
    heaviest tails would inflate those, and effects that are decisive are found without them.
    """
    is_wide = 2 * len(regression.factors) >= regression.design.counted_rows
    can_separate = regression.family.response.is_bounded and is_wide
    first = AdaptiveLasso(shape=Pareto(1, 1.5)) if is_decisive and can_separate else AdaptiveLasso()
    return [first, AdaptiveLasso(shape=Pareto(1, 3))]


def _forwards(regression: Regression, date: str) -> Regression:
    design = regression.design
    return replace(regression, design=replace(design, data=replace(design.dataset, forwards_by=date)))
