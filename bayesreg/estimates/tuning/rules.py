"""From a rule for the prior's strength to a number."""

from __future__ import annotations

from typing import Any

import numpy as np

from bayesreg.errors import BayesregError, refuse
from bayesreg.estimates.held import learned_nuisances, median_nuisances
from bayesreg.estimates.penalty_curve import PenaltyCurve
from bayesreg.estimates.tuning.choice import Choice
from bayesreg.estimates.tuning.cross_validation import choose_penalty, loss_obstacle, splits_of, unit_penalty
from bayesreg.estimates.tuning.empirical_bayes import likeliest_strength
from bayesreg.model import Regression
from bayesreg.sampling import Settings, sample


def resolve(regression: Regression, settings: Settings) -> tuple[Regression, Choice]:
    """The regression with a number in place of "eb", "cv" or "cv-1se". Only the seed affects that number."""
    if not regression.has_rule:
        return regression, Choice()
    prior = regression.only_block.prior
    rule = prior.strength
    if rule == "eb":
        return regression.with_strength(likeliest_strength(regression.completed, settings)), Choice(rule)

    unit = unit_penalty(regression, {})
    if learned := [name for name in regression.learned if name not in ("sigma", *regression.nuisances)]:
        raise BayesregError(
            f"{prior.strength_name}={rule!r} needs a number for {learned[0]}, since the penalty depends "
            f'on both. Give it one, or set {prior.strength_name} to "eb".'
        )
    refuse(loss_obstacle(regression.family, f'Give {prior.strength_name} a hyperprior or "eb"'))
    splits = splits_of(regression)

    # Only a ridge whose prior scales with σ gives a strength that is free of σ.
    converts = "sigma" in regression.learned and (unit.l1 > 0 or not prior.sigma_power)
    sigma, held = regression.sigma if isinstance(regression.sigma, float) else 1.0, {}
    if converts or learned_nuisances(regression):
        pilot = Settings(cores=settings.cores, seed=settings.seed, progress=settings.progress)
        draws: Any = sample(regression.with_strength(None), pilot)[0]["posterior"]
        sigma = float(np.median(draws["sigma"])) if "sigma" in regression.learned else sigma
        held = median_nuisances(regression, draws, sigma)
    penalty, _ = choose_penalty(regression.holding(held), PenaltyCurve(unit, sigma), splits, rule)
    strength = prior.from_penalty(penalty, sigma=sigma).strength
    return regression.with_strength(strength), Choice(rule, sigma if converts else None)
