"""The mode of the coefficients in a model that the user wrote."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from bayesreg._util.names import listing
from bayesreg._util.types import Floats
from bayesreg.custom.graph import COEFFICIENTS
from bayesreg.errors import ComputationError, refuse
from bayesreg.estimates.coefficients import Coefficients
from bayesreg.estimates.estimate import Mode
from bayesreg.estimates.mode.kkt import TOLERANCE
from bayesreg.estimates.mode.proximal_newton import SmoothProblem

if TYPE_CHECKING:
    from bayesreg.custom.likelihood import StoredLikelihood


def mode(likelihood: StoredLikelihood) -> Mode:
    posterior = likelihood.posterior
    regression = posterior.regression.with_factors(posterior.factors)
    design, medians = posterior.design, posterior.medians
    refuse(likelihood.mode_obstacle())
    model, sigma = likelihood.live("The mode"), medians["sigma"]
    held = {
        name: _typical(posterior[name], each) for name, each in model.free.items() if name not in COEFFICIENTS
    }
    smooth = model.smooth_part(held)

    # The coefficients are stacked, the flat ones first.
    names = [name for name in COEFFICIENTS if name in model.inputs]
    draws = [likelihood.tree["posterior"][name].to_numpy() for name in names]
    shapes = [each.shape[2:] for each in draws]
    stacked = np.hstack([each.reshape(posterior.count, -1) for each in draws])
    edges = np.cumsum([int(np.prod(shape)) for shape in shapes])[:-1]

    def log_density(point: Floats) -> tuple[float, Floats]:
        parts = zip(names, np.split(point, edges), shapes, strict=True)
        value, *gradients = smooth({name: part.reshape(shape) for name, part, shape in parts})
        return sigma**2 * float(value), sigma**2 * np.hstack(gradients)

    penalty = regression.column_penalty(regression.penalties(medians, sigma))
    problem = SmoothProblem(regression, log_density, penalty)
    found = problem.solve(stacked.mean(axis=0), stacked.std(axis=0))
    if not found.kkt <= TOLERANCE:
        raise ComputationError(
            f"No mode of your model could be certified: the best point meets the optimality conditions only "
            f"to {found.kkt:.1g}. That happens when the likelihood has corners, as a Laplace one does, or "
            "bounds."
        )
    return Mode._at(
        regression,
        Coefficients.of_stacked(design, found.point),
        medians,
        sigma,
        kind="conditional",
        kkt=found.kkt,
        unique=found.unique,
        note=_note(likelihood, regression.priors_in_words(medians), found.unique),
    )


def _typical(draws: Floats, variable: Any) -> Any:
    """The median. The mean stands in for it where entries constrain one another, as shares do."""
    if draws.dtype.kind != "f":
        return np.quantile(draws, 0.5, axis=0, method="lower")
    return draws.mean(axis=0) if variable.owner.op.ndim_supp else np.median(draws, axis=0)


def _note(likelihood: StoredLikelihood, prior: str, unique: bool) -> str:
    posterior, free = likelihood.posterior, likelihood.live("The mode").free
    held = [*posterior.learned, *(name for name in likelihood.description.variables if name in free)]
    means = [name for name in held if free[name].owner.op.ndim_supp]
    medians = [name for name in held if name not in means]
    sentences = [
        f"The mode of the coefficients under {prior} and your own likelihood.",
        f"It also allows for {listing(likelihood.description.beliefs)}."
        if likelihood.description.beliefs
        else "",
        f"Held at the posterior median: {listing(medians)}." if medians else "",
        f"Held at the posterior mean: {listing(means)}." if means else "",
        "So are the clusters' effects and sds." if posterior.regression.has_clusters else "",
        "Unless that likelihood is log-concave, a higher mode may exist.",
        "" if unique else "It is not unique: collinear columns can share their coefficients in other ways.",
    ]
    return " ".join(filter(None, sentences))
