"""A model fitted again under other hyperpriors on its strength."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from bayesreg.errors import BayesregError
from bayesreg.priors.hyperpriors import Gamma
from bayesreg.results.fit import Fit, posterior_of
from bayesreg.results.posterior import Posterior
from bayesreg.sampling import Settings, sample

MOST_HYPERPRIORS = 7
_WIDTHS = (0.1, 1 / 3, 3.0, 10.0)  # of the prior, relative to the fit's
_FIRMNESS = 10.0  # the shape of a Gamma that has 95% of its mass between 0.48 and 1.7 times its mean


def under_hyperpriors(fit: Fit, hyperpriors: Any) -> dict[str, Fit]:
    """The fit and the others by their hyperpriors, from the hardest shrinkage to the lightest."""
    posterior = posterior_of(fit)
    if obstacle := posterior.likelihood.refit_obstacle("Each hyperprior"):
        raise BayesregError(f"{obstacle} Sample it under each, and pass the fits as a dict by name.")
    if len(posterior.design.penalized) == 0:
        raise BayesregError("No column is penalised, so the prior has no strength to vary.")
    if posterior.design.unscaled:
        raise BayesregError(
            "An informative prior has no strength to vary. Fit others, and pass a dict of fits."
        )
    regression, name = posterior.regression, posterior.regression.only_block.shown_parameter
    if hyperpriors is None:
        strengths = (
            posterior.medians[name] * each ** (1 / regression.only_block.prior.strength_power)
            for each in _WIDTHS
        )
        hyperpriors = [Gamma(_FIRMNESS, float(f"{_FIRMNESS / strength:.2g}")) for strength in strengths]
    hyperpriors = list(hyperpriors) if isinstance(hyperpriors, Iterable) else []
    if not 0 < len(hyperpriors) <= MOST_HYPERPRIORS or any(
        isinstance(each, str | None) for each in hyperpriors
    ):
        raise BayesregError(
            f"hyperpriors must be a list of 1 to {MOST_HYPERPRIORS} hyperpriors or numbers for {name}, "
            "such as [br.Gamma(1, 1), 2.0]."
        )
    priors = [regression.only_block.prior.with_values(**{name: each}) for each in hyperpriors]
    settings = replace(Settings.like(fit.sampling), thin=None)
    fits = {f"{_described(fit, name)} (this fit)": fit}
    for other in map(regression.with_prior, priors):
        refit = Fit(other, *sample(other, settings))
        fits[_described(refit, name)] = refit
    return dict(sorted(fits.items(), key=lambda item: _width(posterior_of(item[1]), name)))


def _described(fit: Fit, name: str) -> str:
    value = getattr(posterior_of(fit).regression.only_block.prior, name)
    return f"{name} = {value:g}" if isinstance(value, float) else f"{name} ~ {value}"


def _width(posterior: Posterior, name: str) -> float:
    return posterior.medians[name] ** posterior.regression.only_block.prior.strength_power
