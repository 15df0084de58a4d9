"""From a regression to its posterior, with every choice that the rows decide. Folds make them again."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from bayesreg._util.resources import single_blas_thread
from bayesreg.estimates.tuning.choice import Choice
from bayesreg.model import Regression
from bayesreg.results.checks.autocorrelation import autocorrelated_by
from bayesreg.results.checks.check import Fitted
from bayesreg.results.posterior import Posterior
from bayesreg.sampling import Sampling, Settings, sample

if TYPE_CHECKING:
    from xarray import DataTree


class Run(NamedTuple):
    """The arguments of `Fit`."""

    regression: Regression
    idata: DataTree
    sampling: Sampling
    choice: Choice

    def posterior(self) -> Posterior:
        return Posterior.of(self.regression, self.idata, self.choice)


def first_run(regression: Regression, settings: Settings) -> Run:
    """As `run`. If the residuals turn out autocorrelated, every cross-validation goes forwards in time."""
    found = run(regression, settings)
    with single_blas_thread():
        date = autocorrelated_by(Fitted(found.posterior()))
    if date is None:
        return found
    if found.choice.rule in ("cv", "cv-1se"):
        return run(_forwards(regression, date), settings)
    return found._replace(regression=_forwards(found.regression, date))


def run(regression: Regression, settings: Settings) -> Run:
    choice = Choice()
    if regression.has_rule:
        from bayesreg.estimates.tuning.rules import resolve

        regression, choice = resolve(regression, settings)
    return Run(regression, *sample(regression, settings), choice)


def undecided(posterior: Posterior) -> Regression:
    """The regression as it was before its rows decided anything."""
    regression, rule = posterior.regression, posterior.choice.rule
    return regression.with_strength(rule) if rule else regression


def _forwards(regression: Regression, date: str) -> Regression:
    design = regression.design
    return replace(regression, design=replace(design, data=replace(design.dataset, forwards_by=date)))
