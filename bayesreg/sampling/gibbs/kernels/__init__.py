"""The ways to draw the coefficients, one to a file."""

from bayesreg.sampling.gibbs.kernels.base import Kernel
from bayesreg.sampling.gibbs.kernels.cholesky import Cholesky
from bayesreg.sampling.gibbs.kernels.clustered_transport import ClusteredTransport
from bayesreg.sampling.gibbs.kernels.collapsed import Collapsed
from bayesreg.sampling.gibbs.kernels.coordinate import Coordinate
from bayesreg.sampling.gibbs.kernels.hamiltonian import Hamiltonian, Newton
from bayesreg.sampling.gibbs.kernels.sparse import Sparse
from bayesreg.sampling.gibbs.kernels.spectral import Spectral
from bayesreg.sampling.gibbs.kernels.spike_and_slab import CollapsedSpikes, CoordinateSpikes
from bayesreg.sampling.gibbs.kernels.transport import Transport
from bayesreg.sampling.gibbs.kernels.weighted_coordinate import WeightedCoordinate

__all__ = ["KERNELS", "Kernel"]

KERNELS: list[type[Kernel]] = [
    Cholesky,
    Coordinate,
    Collapsed,
    Sparse,
    Spectral,
    Transport,
    ClusteredTransport,
    WeightedCoordinate,
    CoordinateSpikes,
    CollapsedSpikes,
    Newton,
    Hamiltonian,
]
