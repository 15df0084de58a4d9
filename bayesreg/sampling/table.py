"""The draws of one table that has no gaps, by either engine."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from bayesreg._util.resources import single_blas_thread
from bayesreg._util.types import Floats
from bayesreg.errors import BayesregError
from bayesreg.model import Regression
from bayesreg.model.location import about_zero, relocated, with_unseen
from bayesreg.model.normal_approximation import NormalApproximation
from bayesreg.model.propriety import require_proper
from bayesreg.sampling.engine import Engine
from bayesreg.sampling.magnitudes import require_finite, require_moderate
from bayesreg.sampling.multimodal import Survey, survey
from bayesreg.sampling.settings import Sampling, Settings

if TYPE_CHECKING:
    from bayesreg.sampling.gibbs.state import Position


class Sample(NamedTuple):
    posterior: dict[str, Floats]
    statistics: dict[str, Any]  # each as xarray takes a variable
    sampling: Sampling
    ends: tuple[Position, ...]  # where each Gibbs chain stopped
    unweighed_modes: str | None
    engine: Engine
    survey: Survey


def sample_table(regression: Regression, settings: Settings, like: Sample | None = None) -> Sample:
    """`like` is of another completed table. If that has one mode, its chains go on, with no search.

    A chain that started afresh could spend a table's whole short run in a basin that has almost no mass.
    """
    whole, regression = regression, about_zero(regression)
    require_proper(regression)
    if len(regression.factors) and regression.design.reduced.rank == 0:
        raise BayesregError(
            "Every penalised column is a combination of the unpenalised ones, so the data say nothing of "
            "them. Leave them out, or penalise more columns."
        )
    require_moderate(regression)
    engine = like.engine if like else _engine(settings)
    with single_blas_thread():
        if like and like.survey.has_one_mode:
            found = Survey(NormalApproximation.of(regression), ends=like.ends)
        else:
            found = survey(regression, settings)
        posterior, statistics, sampling, ends = engine(regression, found, settings)
    require_finite(*(values[:, -1] for values in posterior.values()))  # no chain recovers from an overflow
    unweighed, rng = found.unweighed(posterior), np.random.default_rng([settings.seed, *b"unseen"])
    posterior = with_unseen(whole, relocated(whole, posterior), rng)
    return Sample(posterior, statistics, sampling, ends, unweighed, engine, found)


def _engine(settings: Settings) -> Engine:
    if settings.engine == "nuts":
        from bayesreg.sampling.nuts import Nuts

        return Nuts()
    from bayesreg.sampling.gibbs import run

    return run.sample
