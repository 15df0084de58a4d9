"""The ways to draw the coefficients, one to a file."""

from bayesreg.sampling.gibbs.gaussian.cholesky import Cholesky
from bayesreg.sampling.gibbs.gaussian.collapsed import Collapsed
from bayesreg.sampling.gibbs.gaussian.collapsed_blocks import CollapsedBlocks
from bayesreg.sampling.gibbs.gaussian.coordinate import Coordinate
from bayesreg.sampling.gibbs.gaussian.spectral import Spectral
from bayesreg.sampling.gibbs.gaussian.truncated import Truncated
from bayesreg.sampling.gibbs.gaussian.weighted_coordinate import WeightedCoordinate
from bayesreg.sampling.gibbs.general.hamiltonian import Hamiltonian, Newton, Stretched
from bayesreg.sampling.gibbs.kernel import Kernel
from bayesreg.sampling.gibbs.nonzeros.kernels import ConjugateGradients, NonzeroCollapsed, NonzeroCoordinate
from bayesreg.sampling.gibbs.selection.sparse import Sparse
from bayesreg.sampling.gibbs.selection.sparse_rates import SparseRates
from bayesreg.sampling.gibbs.selection.spike_and_slab import CollapsedSpikes, CoordinateSpikes
from bayesreg.sampling.gibbs.transport.clustered import ClusteredTransport
from bayesreg.sampling.gibbs.transport.kernel import Transport

__all__ = ["KERNELS", "Kernel"]

KERNELS: list[type[Kernel]] = [
    Cholesky,
    Coordinate,
    Collapsed,
    CollapsedBlocks,
    Sparse,
    SparseRates,
    Spectral,
    Transport,
    ClusteredTransport,
    WeightedCoordinate,
    Truncated,
    CoordinateSpikes,
    CollapsedSpikes,
    Newton,
    Hamiltonian,
    Stretched,
    NonzeroCoordinate,
    ConjugateGradients,
    NonzeroCollapsed,
]
