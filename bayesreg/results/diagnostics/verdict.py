"""Whether the chains can be trusted and, if not, what to do."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayesreg._util.names import counted
from bayesreg._util.text import printable
from bayesreg.results.diagnostics.convergence import FEWEST_DRAWS
from bayesreg.results.posterior import Posterior
from bayesreg.results.summary.table import Summary
from bayesreg.sampling import Sampling
from bayesreg.sampling.mixing import is_settled

MAX_R_HAT, MIN_ESS = 1.01, 400  # Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021)


@dataclass(frozen=True)
class Diagnostics:
    """The verdict on a fit's chains.

    Attributes
    ----------
    converged
        Whether every R-hat is at most 1.01, every ESS at least 400, no draw diverged, no factorisation
        failed, and every mode that was found has been weighed.
    max_r_hat
        The largest rank-normalised split R-hat. NaN with one chain, or fewer than four draws.
    min_ess
        The smallest effective sample size, bulk or tail. The tail's is that of the 5% and 95% quantiles.
        NaN with fewer than four draws.
    divergences
        How many NUTS draws diverged. Always 0 for Gibbs.
    message
        The verdict in words, naming the parameter at fault and the cure.
    cure
        The last sentence of that, if another run would mend the fault.

    Notes
    -----
    Under `SpikeAndSlab` these cover each group's `inclusion_probability` too, unless every chain puts it
    below 0.1 or every chain above 0.9. They leave out the coefficients that are zero in over 95%
    of every chain. Of the clusters' effects they cover the few that seem to mix worst, among at most 2,000.
    """

    converged: bool
    max_r_hat: float
    min_ess: float
    divergences: int
    message: str
    cure: str = ""

    def __str__(self) -> str:
        return self.message


def diagnose(posterior: Posterior, sampling: Sampling, *, screen: bool) -> Diagnostics:
    """With `screen`, of the scalars and of only the coefficients that seem to mix worst."""
    if not (posterior.scalars or posterior.design.names):
        return Diagnostics(
            True, math.nan, math.nan, 0, "The model has no parameters, and so no chains to judge."
        )
    divergences = posterior.divergences
    r_hat, ess = _mixing(posterior, screen=screen)
    max_r_hat = float(r_hat.max()) if sampling.chains > 1 else math.nan
    min_ess = float(ess.min())
    faults, cures = [], []
    if sampling.draws < FEWEST_DRAWS:
        faults.append(f"{counted(sampling.draws, 'draw')} in a chain cannot show whether it has converged")
        cures.append("draws=1000 (--draws 1000)")
    if sampling.chains == 1:
        faults.append("one chain gives no R-hat")
        cures.append("chains=4 (--chains 4)")
    if max_r_hat > MAX_R_HAT:
        name = printable(r_hat.idxmax())
        faults.append(f"R-hat is {_round_up(max_r_hat)} for {name} (it should be at most {MAX_R_HAT})")
    if min_ess < MIN_ESS:
        name = printable(ess.idxmin())
        faults.append(
            f"the effective sample size is {int(min_ess)} for {name} (it should be {MIN_ESS} or more)"
        )
    if max_r_hat > MAX_R_HAT or min_ess < MIN_ESS:
        cures.append(_longer(sampling, min_ess))
    if divergences:
        faults.append(f"{divergences:,} of {sampling.chains * sampling.draws:,} draws diverged")

    sentences, cure = _beyond_mixing(posterior, sampling), ""
    if faults:
        cure = " and ".join(cures)
        if sampling.engine == "pymc":
            cures = [each.partition(" (--")[0] for each in cures] + ["target_accept=0.99"] * bool(divergences)
            cure = f"{' and '.join(cures)} in pm.sample"
        elif divergences:
            cure = 'engine="gibbs" (--engine gibbs), which cannot diverge'
        elif sampling.engine == "nuts":
            cure += ', or with engine="gibbs" (--engine gibbs)'
        cure = f"Fit again with {cure}."
        sentences.append(f"The chains cannot be trusted yet: {'; '.join(faults)}. {cure}")
    all_clear = (
        f"The chains have converged: R-hat is at most {_round_up(max_r_hat)}, and the effective sample "
        f"size at least {min_ess // 1:,.0f}."
    )
    return Diagnostics(not sentences, max_r_hat, min_ess, divergences, " ".join(sentences) or all_clear, cure)


def _mixing(posterior: Posterior, *, screen: bool) -> tuple[pd.Series, pd.Series]:
    """R-hat and the effective sample size of each quantity that is judged."""
    summary = posterior.summary.table(posterior.suspects if screen else posterior.judged)
    if effects := posterior.suspect_effects:
        summary = pd.concat(
            [summary, Summary(np.empty((*posterior.shape, 0)), [], effects, posterior.tables).table()]
        )
    r_hat, ess = summary["r_hat"], summary[["ess_bulk", "ess_tail"]].min(axis=1)
    if not posterior.has_point_mass or posterior.shape[1] < FEWEST_DRAWS:
        return r_hat, ess
    # An indicator that never moves shows nothing, but its conditional probability moves with the rest of the
    # model. Only the mean of that is used. Its spread depends on how many sweeps a draw averages over.
    labels = [f"inclusion_probability[{name}]" for name in posterior.regression.selectable.names]
    more = pd.DataFrame(posterior.inclusion_mixing.T, labels)[
        ~is_settled(posterior.chains["inclusion_probability"])
    ]
    return pd.concat([r_hat, more[0]]), pd.concat([ess, more[1]])


def _beyond_mixing(posterior: Posterior, sampling: Sampling) -> list[str]:
    """The faults that R-hat and ESS cannot show, and that more draws would not mend."""
    sentences = []
    if posterior.unweighed_modes:
        sentences += [
            posterior.unweighed_modes,
            "Look for rows that are far out, or columns that are nearly equal.",
            *["Look too for a slope that differs within clusters and between them."]
            * posterior.regression.has_clusters,
        ]
        if sampling.engine == "nuts":
            sentences.append('engine="gibbs" (--engine gibbs) can jump between modes.')
        elif sampling.engine == "pymc":
            sentences.append("br.fit can jump between modes.")
    if posterior.failed_factorizations:
        sentences.append(
            f"In {counted(posterior.failed_factorizations, 'sweep')} of the {sampling.kernel} kernel a "
            "factorisation failed and the coefficients were not drawn, so the draws may be inaccurate. Use a "
            'stronger prior, leave out collinear columns, or try kernel="collapsed" (--kernel collapsed).'
        )
    return sentences


def _longer(sampling: Sampling, ess: float) -> str:
    """A run that should reach 2.5 times the least ESS, where R-hat seldom passes its limit by chance."""
    factor = max(2.0, 2.5 * MIN_ESS / ess) if ess > 0 else 2.0
    draws = 1000 * math.ceil(factor * sampling.draws / 1000)
    if sampling.engine != "gibbs" or draws <= 10_000:
        return f"draws={draws} (--draws {draws})"
    thin = math.ceil(factor) * sampling.thin  # as many sweeps, in no more memory
    return f"thin={thin} (--thin {thin})"


def _round_up(r_hat: float) -> str:
    return f"{np.ceil(r_hat * 1000) / 1000:.3f}"
