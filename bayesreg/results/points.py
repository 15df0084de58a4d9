"""Point estimates from a posterior."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from bayesreg._util.names import listing
from bayesreg._util.types import Floats
from bayesreg.design.design import Design
from bayesreg.errors import refuse
from bayesreg.estimates.estimate import Estimate, Mode, PenalizedEstimate
from bayesreg.estimates.held import median_nuisances
from bayesreg.model import Regression
from bayesreg.results.posterior import Posterior

NO_MODE = "it has no penalty and no penalised mode"


def estimate(posterior: Posterior, beta: Floats, label: str) -> Estimate:
    """These coefficients, in the data's units, with the posterior's mean prediction at the mean of X.

    Any cluster effects are at their posterior means.
    """
    intercept = float(posterior.centered_intercept.mean())
    effects = posterior["cluster_effect"].mean(axis=0) if posterior.regression.has_clusters else None
    cuts = posterior.cuts.mean(axis=0) + (beta - posterior.mean) @ posterior.design.center
    return Estimate._in_data_units(posterior.regression, beta, intercept, label, effects, cuts)


def median(posterior: Posterior) -> Estimate:
    beta, intercept = posterior.quantiles([0.5])[0], float(np.median(posterior.centered_intercept))
    effects = np.median(posterior["cluster_effect"], axis=0) if posterior.regression.has_clusters else None
    cuts, center = posterior.cuts, posterior.design.center
    cuts = np.median(cuts - (posterior["beta"] @ center)[:, None], axis=0) + beta @ center
    return Estimate._in_data_units(posterior.regression, beta, intercept, "posterior median", effects, cuts)


def about_mean_row[T](estimate: T, posterior: Posterior) -> T:
    """Hazards are over that of the fit's own mean row, which is not quite that of its stacked tables."""
    if not (isinstance(estimate, Estimate) and posterior.family.is_partial):
        return estimate
    return replace(estimate, _outline=replace(estimate._outline, center=posterior.design.center))


def fitted_gap(posterior: Posterior, mode: Mode, penalized: PenalizedEstimate) -> tuple[float, float]:
    """The root-mean-square distance of their fitted values, and that of the columns' part over its size."""
    if posterior.kept:
        return posterior.kept.fitted_gap
    design = posterior.design.stacked
    gap, *sizes = (
        _fitted_norm(design, b) for b in (mode._scaled - penalized._scaled, mode._scaled, penalized._scaled)
    )
    of_intercepts = (
        mode._centered_intercept - penalized._centered_intercept
    ) * posterior.regression.has_intercept
    return float(np.hypot(gap / np.sqrt(design.total_weight), of_intercepts)), gap / (max(sizes) or 1.0)


def _fitted_norm(design: Design, scaled: Floats) -> float:
    """The weighted length of Z·b, from the sufficient statistics, so it needs no rows."""
    reduced, b = design.reduced, scaled[design.penalized]
    along_flat = reduced.flat_system[:, :-1] @ np.append(scaled[design.unpenalized], b)
    return float(np.linalg.norm(np.append(reduced.Z @ b, along_flat)))


def held(posterior: Posterior) -> dict[str, float]:
    """The value at which the mode holds each learned parameter, and each learned clustering's scale."""
    medians, converted = posterior.medians, converted_sigma(posterior)
    values = {name: medians[name] for name in posterior.learned}
    if converted is not None:
        values["sigma"] = converted
    return values | median_nuisances(posterior.regression, posterior.chains, converted or medians["sigma"])


def converted_sigma(posterior: Posterior) -> float | None:
    """If σ is learned, any value of it at which a cross-validated penalty was converted to the prior."""
    return posterior.choice.sigma if "sigma" in posterior.learned else None


def mode(posterior: Posterior, kind: Any) -> Mode:
    from bayesreg.estimates.mode.find import find_mode

    posterior.regression.require_predictors(NO_MODE)
    refuse(posterior.regression.mode_obstacle or posterior.design.sums_obstacle(f"A {kind} mode"))
    medians = [name for name in posterior.learned if name != "sigma" or kind != "joint"]
    notes = []
    if "sigma" in medians and converted_sigma(posterior) is not None:
        medians.remove("sigma")
        notes.append("sigma is the value at which the cross-validated penalty was converted to the prior.")
    medians += [block.sd_name for block in posterior.regression.learned_effect_blocks]
    if any(block.prior.has_local_rates for block in posterior.regression.blocks):
        medians.append("each column's own rate")
    if medians:
        verb = "are at their posterior medians" if medians[1:] else "is at its posterior median"
        notes.append(f"{listing(medians)} {verb}.")
    if count := posterior.design.imputations:
        notes.append(f"Its loss is the mean of those of the {count} completed tables.")
    return find_mode(
        posterior.regression.stacked.with_factors(posterior.factors),
        held(posterior),
        kind,
        note=" ".join(notes),
    )


def at_mode(posterior: Posterior, mode: Mode) -> Regression:
    """The regression, with its nuisances and its penalty factors where the mode holds them."""
    return posterior.regression.stacked.holding(mode._nuisances).with_factors(posterior.factors)


def penalized(posterior: Posterior, mode: Mode) -> PenalizedEstimate:
    from bayesreg.estimates.referees.linear import fit_penalized

    return fit_penalized(at_mode(posterior, mode), mode._penalties, mode.sigma)
