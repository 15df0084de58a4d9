"""Priors on the scaled coefficients, and the hyperpriors of their parameters."""

from collections import ChainMap

from bayesreg.priors.adaptive_lasso import AdaptiveLasso
from bayesreg.priors.base import Prior
from bayesreg.priors.elastic_net import ElasticNet
from bayesreg.priors.group_lasso import GroupLasso
from bayesreg.priors.horseshoe import Horseshoe
from bayesreg.priors.informative import Flat, Informative
from bayesreg.priors.laplace import Laplace, ParkCasella
from bayesreg.priors.normal import ConjugateNormal, Normal
from bayesreg.priors.spike_and_slab import SpikeAndSlab

PRIORS: dict[str, type[Prior]] = {
    each().label: each
    for each in (
        ParkCasella,
        Laplace,
        ConjugateNormal,
        Normal,
        ElasticNet,
        Horseshoe,
        GroupLasso,
        SpikeAndSlab,
        AdaptiveLasso,
    )
}
"""By their labels on the command line and in saved fits."""

BLOCK_PRIORS = ChainMap[str, type]({Informative.label: Informative, "flat": Flat}, PRIORS)
"""With those that serve only some terms."""
