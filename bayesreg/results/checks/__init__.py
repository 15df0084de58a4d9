"""The one list of checks, which warnings, the printed fit, the command line and the report all read.

A check fails only if the fault is both beyond chance and large enough to matter. To add one, write a function
from `Fitted` to a `Check`, or to None where it does not apply, and list it here.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bayesreg._util.resources import single_blas_thread
from bayesreg.errors import BayesregWarning, ConvergenceWarning, warn
from bayesreg.results.checks.autocorrelation import autocorrelation
from bayesreg.results.checks.check import Check, Fitted
from bayesreg.results.checks.cluster_slopes import cluster_slopes
from bayesreg.results.checks.confounding import confounding
from bayesreg.results.checks.earlier_versions import filled_means, learned_factors
from bayesreg.results.checks.informative import informative_prior
from bayesreg.results.checks.misfit import predictive_misfit, two_values
from bayesreg.results.checks.missing_levels import missing_levels
from bayesreg.results.checks.overdispersion import overdispersion
from bayesreg.results.checks.prior_width import prior_width
from bayesreg.results.checks.proportional_hazards import proportional_hazards
from bayesreg.results.checks.slab import slab_width
from bayesreg.results.diagnostics.verdict import Diagnostics
from bayesreg.results.posterior import Posterior

__all__ = ["CONVERGENCE", "Check", "as_table", "convergence", "of_model", "warn_of_failures"]

CONVERGENCE = "convergence"

_CAUSES_OF_MISFIT = (two_values, overdispersion, slab_width)
_OTHERS = (
    prior_width,
    informative_prior,
    learned_factors,
    filled_means,
    missing_levels,
    autocorrelation,
    confounding,
    cluster_slopes,
    proportional_hazards,
)


def convergence(diagnostics: Diagnostics) -> Check:
    finding = diagnostics.message.removesuffix(diagnostics.cure).strip()
    return Check(CONVERGENCE, diagnostics.max_r_hat, diagnostics.converged, finding, diagnostics.cure)


def of_model(posterior: Posterior) -> list[Check]:
    """Those that apply. Of a model that the user wrote, bayesreg knows too little to judge."""
    if not posterior.family.is_built_in:
        return []
    fitted = Fitted(posterior.completed)
    with single_blas_thread(), np.errstate(all="ignore"):
        found = [check(fitted) for check in _CAUSES_OF_MISFIT]
        if all(each.passed for each in found if each):
            found.append(predictive_misfit(fitted))
        found += [check(fitted) for check in _OTHERS]
    return [each for each in found if each and np.isfinite(each.figure)]


def as_table(checks: Sequence[Check]) -> pd.DataFrame:
    rows = [(each.figure, "passed" if each.passed else "failed", each.finding, each.cure) for each in checks]
    index = pd.Index([each.name for each in checks], name="check")
    return pd.DataFrame(rows, index, ["figure", "verdict", "finding", "cure"])


def warn_of_failures(checks: Sequence[Check], prefix: str = "") -> None:
    for each in checks:
        if not each.passed:
            warn(prefix + each.message, ConvergenceWarning if each.name == CONVERGENCE else BayesregWarning)
