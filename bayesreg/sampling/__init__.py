"""Samplers. Each takes a regression and returns the same posterior variables."""

from __future__ import annotations

from typing import TYPE_CHECKING

from bayesreg._util.resources import require_memory, single_blas_thread
from bayesreg.errors import BayesregError
from bayesreg.model import Regression
from bayesreg.model.location import about_zero, relocated
from bayesreg.priors.normal import Normal
from bayesreg.sampling.datatree import ONE_BASIN, build_tree, note_modes
from bayesreg.sampling.imputed import sample_tables
from bayesreg.sampling.multimodal import survey
from bayesreg.sampling.settings import Sampling, Settings
from bayesreg.sampling.table import sample_table

if TYPE_CHECKING:
    from xarray import DataTree

__all__ = ["Sampling", "Settings", "note_unweighed_modes", "sample"]


def sample(regression: Regression, settings: Settings) -> tuple[DataTree, Sampling]:
    """The draws, and a record of how they were made. No prior's strength may be a rule."""
    whole, regression = regression, _for_kernels(regression)
    if settings.engine == "nuts" and any(block.prior.has_point_mass for block in whole.blocks):
        raise BayesregError(
            "NUTS cannot move a coefficient to or from the point mass of SpikeAndSlab. "
            'Use engine="gibbs" (--engine gibbs), or with NUTS Horseshoe() (--prior horseshoe).'
        )
    has_latent = regression.has_point_mass or any(block.prior.keeps_latent for block in regression.blocks)
    copies = 4 if has_latent else 1
    copies += not regression.design.penalizes_all_in_order
    count, effects = len(regression.design.names), regression.clusters.count
    require_memory(
        settings.chains * settings.draws * (copies * count + effects + 8.0),
        f"{settings.chains} chains of {settings.draws:,} draws of {count + effects:,} coefficients",
        "Ask for fewer draws or chains.",
    )
    found = (sample_tables if regression.design.tables else sample_table)(regression, settings)
    tree = build_tree(whole, found.posterior, found.statistics)
    note_modes(tree, found.unweighed_modes)
    tree["sample_stats"].attrs[ONE_BASIN] = int(found.survey.was_needless)
    return tree, found.sampling


def note_unweighed_modes(regression: Regression, tree: DataTree) -> None:
    """Search for modes as `sample` does, and note on another sampler's tree any that its draws misjudge."""
    regression = _for_kernels(regression)
    if len(regression.factors) and regression.design.reduced.rank == 0:
        return
    with single_blas_thread():
        found = survey(about_zero(regression), Settings(seed=0))
    posterior = {str(name): each.to_numpy() for name, each in tree["posterior"].data_vars.items()}
    note_modes(tree, found.unweighed(relocated(regression, posterior, sign=-1.0)))


def _for_kernels(regression: Regression) -> Regression:
    """A prior with no columns must not ask anything of a kernel."""
    return regression if len(regression.factors) else regression.with_prior(Normal())
