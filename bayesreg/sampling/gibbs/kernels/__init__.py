"""The ways to draw the coefficients, one to a file."""

from bayesreg.model import Regression
from bayesreg.sampling.gibbs.kernels.augmented import AugmentedCholesky, AugmentedCollapsed, AugmentedSparse
from bayesreg.sampling.gibbs.kernels.base import Kernel
from bayesreg.sampling.gibbs.kernels.cholesky import Cholesky
from bayesreg.sampling.gibbs.kernels.clustered_transport import ClusteredTransport
from bayesreg.sampling.gibbs.kernels.collapsed import Collapsed
from bayesreg.sampling.gibbs.kernels.coordinate import Coordinate
from bayesreg.sampling.gibbs.kernels.hamiltonian import Hamiltonian, Newton
from bayesreg.sampling.gibbs.kernels.sparse import Sparse
from bayesreg.sampling.gibbs.kernels.spectral import Spectral
from bayesreg.sampling.gibbs.kernels.spike_and_slab import (
    AugmentedCollapsedSpikes,
    AugmentedCoordinateSpikes,
    CollapsedSpikes,
    CoordinateSpikes,
)
from bayesreg.sampling.gibbs.kernels.transport import Transport
from bayesreg.sampling.gibbs.kernels.weighted_coordinate import WeightedCoordinate

__all__ = ["KERNELS", "Kernel", "has_kernel"]

KERNELS: list[type[Kernel]] = [
    Cholesky,
    Coordinate,
    Collapsed,
    Sparse,
    Spectral,
    Transport,
    ClusteredTransport,
    AugmentedCholesky,
    WeightedCoordinate,
    AugmentedCollapsed,
    AugmentedSparse,
    CoordinateSpikes,
    CollapsedSpikes,
    AugmentedCoordinateSpikes,
    AugmentedCollapsedSpikes,
    Newton,
    Hamiltonian,
]


def has_kernel(regression: Regression) -> bool:
    return any(kind.unmet_need(regression) is None for kind in KERNELS)
