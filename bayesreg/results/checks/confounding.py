"""Whether an unpenalised column has taken up effects that the prior shrank out of the others."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from bayesreg._util.types import Floats
from bayesreg.design.treatment import TreatmentRidge
from bayesreg.model import Regression
from bayesreg.results.checks.check import Check, Fitted

_NAME = "confounding"
_STRONG = 2.3  # a log Bayes factor, of 10 to 1
_LARGEST_ERROR = 1.0  # in posterior sds


def confounding(fitted: Fitted) -> Check | None:
    """Where no treatment was named. The penalised terms that are made from such a column are no controls."""
    design = fitted.regression.design
    if design.treatment or not len(design.unpenalized):
        return None
    design, places = design.without_terms_of(design.unpenalized.tolist()), np.arange(len(design.unpenalized))
    if len(design.penalized) == 0:
        return None
    regression = (
        fitted.regression if design is fitted.regression.design else replace(fitted.regression, design=design)
    )
    ridge = TreatmentRidge(design.reduced, design.counted_dof, places)
    errors = np.nan_to_num(_errors(fitted, regression, ridge)) * (ridge.log_bayes_factors > _STRONG)
    worst = np.lexsort([ridge.explained, errors])[-1]
    column, share = design.unpenalized[places[worst]], float(ridge.explained[worst])
    name, term = design.names[column], design.encoder.term_of(column)
    size = f"The penalised columns predict {share:.0%} of the variance of the unpenalised {name!r}"
    if errors[worst] <= _LARGEST_ERROR:
        return Check(_NAME, share, True, f"{size}, and shrinking them does little to its coefficient.")
    return Check(
        _NAME,
        share,
        False,
        f"{size}. Shrinking them can leave part of their effect in its coefficient.",
        f"To estimate its own effect, pass treatment={term!r} (--treatment).",
        f"Other variables predict {term} well, and the model shrinks their effects. So part of what it "
        f"credits to {term} may belong to them.",
    )


def _errors(fitted: Fitted, regression: Regression, ridge: TreatmentRidge) -> Floats:
    """The change that adjusting for its fitted values would make in a coefficient, in sds.

    That is the root mean square of the change, under a Normal prior of the same size and even weights.
    """
    posterior, design = fitted.posterior, regression.design
    unit = design.reduced.lengths / fitted.sigma
    if not fitted.regression.family.is_least_squares:
        unit *= np.sqrt(fitted.working[0].sum() / design.total_weight)
    strengths = np.array([posterior.medians[block.strength_name] for block in fitted.regression.blocks])
    sds = regression.column_spreads(fitted.sigma, strengths) * regression.unit_sd
    variance = np.mean((sds * unit) ** 2)
    b = design.scaling.to_scaled(posterior.mean, design.penalized) * unit
    along, products = ridge.coefficients, ridge.products
    shrunk = ridge.shrunk(along, variance)
    reach, known = np.vecdot(products, shrunk), np.vecdot(along, along - shrunk)
    shift, added = reach * (along @ b) / known, variance * reach**2 / known
    return np.sqrt(
        (shift**2 + added) / (1 + variance * np.vecdot(products, ridge.shrunk(products, variance)))
    )
