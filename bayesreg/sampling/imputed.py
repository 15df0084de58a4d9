"""The posterior under multiple imputation: an equal share of each chain's draws from each completed table."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from bayesreg._util.progress import progress_bar
from bayesreg._util.types import Floats, Indices
from bayesreg.model import Regression
from bayesreg.sampling.datatree import IMPUTATION
from bayesreg.sampling.settings import Settings
from bayesreg.sampling.table import Sample, sample_table

LEAD_DRAWS = 250  # of the first table, which chooses the kernel and the thinning for all

_WARM_UP_DRAWS, _FEWEST_SWEEPS = 12, 80  # for each later table, whose chains go on from the one before


def sample_tables(regression: Regression, settings: Settings) -> Sample:
    """A chain has its draws of one table, then those of the next. So any even thinning keeps every table."""
    design, size = regression.design, settings.draws
    count = min(design.imputations, size)
    tables = np.arange(size) * count // size
    seeds = np.random.default_rng([settings.seed, *b"tables"]).integers(2**31, size=count).tolist()
    draws = max(int(np.sum(tables == 0)), min(size, LEAD_DRAWS))
    lead = sample_table(regression.completed, replace(settings, draws=draws, seed=seeds[0]))
    later = replace(settings, progress=False)
    if kernel := lead.sampling.kernel:
        thin, tune = lead.sampling.thin, max(_WARM_UP_DRAWS * lead.sampling.thin, _FEWEST_SWEEPS)
        later = replace(
            later, kernel=kernel, thin=thin, tune=tune if settings.tune is None else settings.tune
        )

    posterior: dict[str, Floats] = {}
    statistics: dict[str, Floats] = {}
    found, unweighed = lead, None
    for number in progress_bar(settings.progress, iterable=range(count), desc="Imputations", unit="table"):
        places = np.flatnonzero(tables == number)
        own = replace(later, draws=len(places), seed=seeds[number])
        if number:
            found = sample_table(regression.table(number), own, like=lead._replace(ends=found.ends))
        _put(posterior, found.posterior, places, size)
        _put(statistics, {name: values for name, (_, values) in found.statistics.items()}, places, size)
        unweighed = unweighed or found.unweighed_modes
    if kind := regression.intercepts:  # each table has centred its own columns
        posterior[kind.centered] = kind.moved(posterior[kind.name], posterior["beta"] @ design.center)
    statistics[IMPUTATION] = np.tile(tables, (settings.chains, 1))
    return lead._replace(
        posterior=posterior,
        statistics={name: (("chain", "draw"), values) for name, values in statistics.items()},
        sampling=replace(lead.sampling, draws=size, seed=settings.seed),
        unweighed_modes=unweighed,
    )


def _put(whole: dict[str, Floats], part: dict[str, Floats], places: Indices, draws: int) -> None:
    for name, values in part.items():
        if name not in whole:
            whole[name] = np.empty((len(values), draws, *values.shape[2:]), values.dtype)
        whole[name][:, places] = values[:, -len(places) :]
