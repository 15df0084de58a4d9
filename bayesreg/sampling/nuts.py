"""NUTS on the PyMC model, through nutpie."""

from typing import Any

import numba
import numpy as np
import nutpie

from bayesreg._util.progress import is_watched
from bayesreg._util.types import Floats
from bayesreg.errors import BayesregError
from bayesreg.model import Regression
from bayesreg.model.normal_approximation import NormalApproximation
from bayesreg.model.pymc import build, table_data
from bayesreg.model.units import Standardized, cluster_errors, standardize
from bayesreg.priors.centering import Centering
from bayesreg.sampling.datatree import derived_variables
from bayesreg.sampling.engine import FinishedChains
from bayesreg.sampling.gibbs.outputs import model_variables
from bayesreg.sampling.gibbs.state import Draws
from bayesreg.sampling.multimodal import Survey
from bayesreg.sampling.settings import Settings

_TUNE = 1000
_TARGET_ACCEPT = 0.9


class Nuts:
    """Its first call compiles the model. Any later one is for another completed table of the same model."""

    _compiled: Any = None

    def __call__(self, regression: Regression, survey: Survey, settings: Settings) -> FinishedChains:
        if self._compiled is None:
            self._compiled, self._kept = _compile(regression, survey, settings)
        else:
            self._compiled = self._compiled.with_data(**table_data(regression))
        return _sample(self._compiled, self._kept, regression, settings)


def _compile(regression: Regression, survey: Survey, settings: Settings) -> tuple[Any, list[str]]:
    """And the names of the variables that it keeps."""
    if numba.config.DISABLE_JIT:
        raise BayesregError(
            'NUTS cannot run while NUMBA_DISABLE_JIT is set. Unset it, or use engine="gibbs" '
            "(--engine gibbs)."
        )
    approximation = survey.approximation
    model = build(regression, for_nuts=True)
    free = [variable.name for variable in model.free_RVs]
    transforms = _transforms(regression, approximation)
    standardize(model, regression, transforms)
    if survey.draws is None:
        start = _scalars(regression, approximation) | {name: each.center for name, each in transforms.items()}
    else:  # in the heaviest mode, which jitter could throw a chain out of
        start = _last_point(regression, survey.draws, np.random.default_rng(settings.seed))
    kept = [name.replace("raw_cluster", "cluster") for name in dict.fromkeys(["beta_scaled", *free])]
    compiled = nutpie.compile_pymc_model(
        model,
        initial_points={name: value for name, value in start.items() if name in free},
        jitter_rvs=None if survey.draws is None else set(),
        var_names=kept,
    )
    return compiled, kept


def _sample(compiled: Any, kept: list[str], regression: Regression, settings: Settings) -> FinishedChains:
    tune = _TUNE if settings.tune is None else max(1, settings.tune)
    running = nutpie.sample(
        compiled,
        draws=settings.draws,
        tune=tune,
        chains=settings.chains,
        cores=settings.threads,
        seed=int(np.random.SeedSequence(settings.seed).generate_state(1)[0]),
        target_accept=_TARGET_ACCEPT,
        save_warmup=False,
        progress_bar=settings.progress and is_watched(),
        blocking=False,
    )
    try:
        trace = running.wait()
    except BaseException:  # nutpie's own handler would return the draws so far as if they were all
        running.cancel()
        raise
    posterior = {name: trace["posterior"][name].to_numpy() for name in kept}
    posterior |= derived_variables(regression, posterior)
    statistics = trace["sample_stats"].to_dataset().drop_attrs()
    statistics = {
        name: (values.dims, values.to_numpy())
        for name, values in statistics.items()
        if values.dtype.kind in "biuf" and values.ndim == 2
    }
    return FinishedChains(posterior, statistics, settings.record("nuts", kernel=None, tune=tune, thin=1))


def _scalars(regression: Regression, approximation: NormalApproximation) -> dict[str, Any]:
    strengths = zip(
        (block.strength_name for block in regression.blocks), approximation.strengths, strict=True
    )
    scales = {each.variable: approximation.nuisances[each.scale_name] for each in regression.effect_blocks}
    return {"sigma": approximation.sigma} | dict(strengths) | approximation.nuisances | scales


def _last_point(regression: Regression, draws: Draws, rng: np.random.Generator) -> dict[str, Any]:
    """The last of these Gibbs draws, as the PyMC model's free variables."""
    last = draws.part(slice(-1, None))
    point = {name: values[0] for name, values in model_variables(regression, last, rng).items()}
    point["beta_scaled"] = last.b[0]
    if regression.has_clusters:
        point["raw_cluster_effect"] = _raw_effects(regression, last.effects[0], np.exp(last.nuisances[0]))
    return point


def _raw_effects(regression: Regression, effects: Floats, nuisances: Any) -> Floats:
    scales = regression.clusters.by_effect(nuisances[: len(regression.effect_blocks)])
    return effects / Centering(cluster_errors(regression)).multiplier(scales)


def _transforms(regression: Regression, approximation: NormalApproximation) -> dict[str, Standardized]:
    """Around the approximation, which is far nearer the posterior than the built model's own start is."""
    design, reduced = regression.design, approximation.reduced
    flat = reduced.flat(approximation.mean)
    flat_sd = approximation.sigma / np.abs(np.diag(reduced.flat_system))
    if (regression.is_least_squares or regression.is_wide_with_clusters) and design.intercept:
        flat = np.append(design.y_center, flat)
        flat_sd = np.append(approximation.sigma / design.total_weight**0.5, flat_sd)
    first = int(design.intercept)
    mean, sd = approximation.with_signs(regression, approximation.mean), approximation.sd
    effects = {}
    if regression.has_clusters:
        raw = _raw_effects(regression, approximation.effects, list(approximation.nuisances.values()))
        effects["raw_cluster_effect"] = Standardized(raw, approximation.sigma * cluster_errors(regression))
    return (
        effects
        | {
            f"{block.prefix}beta_scaled": Standardized(mean[block.span], sd[block.span])
            for block in regression.blocks
        }
        | {
            "beta_unpenalized": Standardized(flat[first:], flat_sd[first:]),
            "intercept_centered": Standardized(flat[:first].sum(), flat_sd[:first].sum()),
        }
    )
