"""The multivariate Laplace prior, whose mode is the group lasso."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bayesreg._numba.compiled import compiled
from bayesreg._util.types import Floats, Indices
from bayesreg.design.by_column import group_labels
from bayesreg.design.groups import Groups
from bayesreg.encoding.dataset import Encoder
from bayesreg.errors import BayesregError
from bayesreg.penalty import Penalty
from bayesreg.priors.base import Latent, Prior, Strength
from bayesreg.priors.laplace import LaplaceShaped, group_precision
from bayesreg.priors.log_density import LogDensity

type Label = str | int | float


@dataclass(frozen=True)
class GroupLasso(LaplaceShaped):
    """The Bayesian group lasso, which shrinks the columns of a term together.

    p(b) ∝ exp(−λ√m·‖b‖/σ) for each group of m (Kyung et al. 2010). The mode given σ is the group lasso.

    In the mode, a category or a spline enters or leaves whole. Each group's columns are made orthonormal
    unless `standardize` is None, so the prior is on the group's fitted values, and m is its rank. A group of
    one has the prior of `ParkCasella`.

    Parameters
    ----------
    lam
        The strength, as in `ParkCasella`.
    groups
        A label for each coefficient, in order, or a dict of labels by the name of a coefficient, a term or
        a column of the table. Equal labels make a group. By default, and for whatever a dict leaves out,
        the label is the name of the term. The columns of a group must share one penalty factor.

    Notes
    -----
    Because the groups are orthonormal, neither the posterior nor the mode depends on a factor's reference
    level or on a spline's basis. An interaction is the exception: without a column for the reference level it
    spans another space, as it does for any factor of two levels. Of the coefficients that give a group the
    same fitted values, the fit reports those with the least Σ var(x)·β², so a factor's levels lie on both
    sides of zero and their differences are the effects. `beta_scaled` has m entries for the group, each for
    the part of its column that is uncorrelated with the earlier ones.

    With `standardize=None`, the columns stay as they are and m counts them. In a sparse matrix, a group of
    more than 1,000 columns is scaled column by column.

    scikit-learn has no group lasso, so `Fit.penalized` is skglm's fit and needs the `skglm` extra. skglm
    takes about 20 seconds to compile in each process. The mode and cross-validation do not use it.
    """

    lam: Strength = None
    groups: Sequence[Label] | Mapping[str, Label] | None = field(default=None, hash=False)

    label = "group-lasso"
    strength_name = "lam"
    sigma_power = 1
    strength_power = -1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "groups", checked_groups(self.groups))

    def group_labels(self, encoder: Encoder) -> Indices:
        return group_labels(self.groups, encoder)

    def on(self, groups: Groups) -> Prior:
        return self if groups.are_single else _MultivariateLaplace(self.lam, partition=groups)

    @property
    def update(self) -> Any:
        return _draw_precision

    @property
    def slab_update(self) -> Any:
        return _draw_precision

    def unit_penalty(self, shape: float) -> Penalty:
        return Penalty(l1=1.0, grouped=True)


def checked_groups(given: Any) -> tuple[Label, ...] | dict[str, Label] | None:
    """A copy in plain Python, which can be compared and saved."""

    def checked(label: Any) -> Label:
        label = label.item() if isinstance(label, np.generic) else label
        if not (isinstance(label, str | int) or (isinstance(label, float) and math.isfinite(label))):
            raise BayesregError(
                f"Each label in groups must be text or a number, not {label!r}. Give every column the label "
                "of its group, as in [1, 1, 2] or {'height': 'size', 'weight': 'size'}."
            )
        return label

    if given is None:
        return None
    if hasattr(given, "items"):
        return {str(name): checked(label) for name, label in given.items()}
    if isinstance(given, str | bytes) or not (isinstance(given, Sequence) or np.ndim(given)):
        raise BayesregError(
            f"groups= (--groups) takes a label for each column, in order or by name, not {given!r}."
        )
    return tuple(map(checked, given))


@dataclass(frozen=True)
class _MultivariateLaplace(GroupLasso):
    """On particular coefficients: a group of m has p(u) ∝ exp(−rate·‖u‖), where the rate is √m·f.

    That is u ~ Normal(0, τ²·I) with τ² ~ Gamma((m + 1)/2, rate²/2).
    """

    partition: Groups = field(kw_only=True)

    def variable(self, prefix: str, spread: Any, factors: Floats, shape: Any, dims: str) -> Any:
        import pymc as pm
        import pytensor.tensor as pt
        from scipy.special import gammaln

        index, sizes, rates = self.partition.index, self.partition.sizes, self._rates(factors)
        constants = sizes * np.log(rates / 2) - (sizes - 1) / 2 * math.log(math.pi) - gammaln((sizes + 1) / 2)

        def log_density(value: Any, spread: Any) -> Any:
            """Each coefficient gets an equal share of its group's."""
            norms = pt.sqrt(pt.zeros(len(sizes))[index].inc((value / spread) ** 2))
            return ((constants - rates * norms) / sizes)[index] - pt.log(spread)

        def random(spread: Any, rng: np.random.Generator, size: Any) -> Floats:
            return spread * self.unit_draw(rng, factors, np.ones(math.prod(size[:-1]))).reshape(size)

        return pm.CustomDist(
            f"{prefix}beta_scaled",
            spread,
            logp=log_density,
            random=random,
            # At zero the density has no gradient. Farther out, a large column's exp(mu) could overflow.
            support_point=lambda rv, size, spread: 1e-8 * spread / factors,
            dims=dims,
        )

    def hierarchy(
        self, prefix: str, sigma: Any, strength: Any, factors: Floats, shape: Any, dims: str
    ) -> Any:
        """Each group's τ² is labelled by its first coefficient."""
        import pymc as pm

        groups, model = self.partition, pm.modelcontext(None)
        model.add_coord(f"{prefix}coef_group", [model.coords[dims][j] for j in groups.firsts])
        rates = (strength * self._rates(factors)) ** 2 / 2
        tau2 = pm.Gamma(f"{prefix}tau2", (groups.sizes + 1) / 2, rates, dims=f"{prefix}coef_group")
        standard = pm.Normal(f"{prefix}beta_standard", 0.0, 1.0, dims=dims)
        scaled = sigma * pm.math.sqrt(tau2)[groups.index] * standard
        return pm.Deterministic(f"{prefix}beta_scaled", scaled, dims=dims)

    def unit_variance(self, factors: Floats) -> Floats:
        return (1 + 1 / self.partition.sizes[self.partition.index]) / factors**2

    def unit_density(self, u: Floats, factor: float, shape: float) -> Floats:
        """The mixture over τ², by the trapezoid rule. Its Bessel function would overflow in a large group."""
        (size,) = self.partition.sizes
        x = np.linspace(-1, 1, 401) * 60 / math.sqrt(size) + 2 * math.log(factor)
        mixing = self.log_mixing_density(x[None], np.array([[factor]]), shape)[0]
        normal = (x - np.exp(x) * u[..., None] ** 2 - math.log(2 * math.pi)) / 2
        return np.trapezoid(np.exp(mixing + normal), x)

    def unit_draw(self, rng: np.random.Generator, factors: Floats, shape: Floats) -> Floats:
        groups = self.partition
        gammas = rng.standard_gamma((groups.sizes + 1) / 2, (len(shape), len(groups.sizes)))
        sds = np.sqrt(2 * gammas) / self._rates(factors)
        return sds[:, groups.index] * rng.standard_normal((len(shape), len(factors)))

    def log_mixing_density(self, x: Floats, factors: Floats, shape: float) -> Floats:
        from scipy.special import gammaln

        sizes = self.partition.sizes.reshape(factors.shape)
        log_gamma = np.log(sizes * factors**2 / 2) - x
        return (sizes + 1) / 2 * log_gamma - np.exp(log_gamma) - gammaln((sizes + 1) / 2)

    def _rates(self, factors: Floats) -> Floats:
        return np.sqrt(self.partition.sizes) * factors[self.partition.firsts]


@compiled
def _draw_precision(
    rng: np.random.Generator,
    b: Floats,
    spread: float,
    strength: float,
    factors: Floats,
    shape: Floats,
    _: LogDensity,
    latent: Latent,
) -> None:
    """A group's precision | u ~ InverseGaussian(mean √m·f/‖u‖, shape m·f²), as a Laplace prior's is.

    The moves can integrate it out only for a group of one, whose density is in terms of |u|.
    """
    firsts, squares, sizes = latent.firsts, latent.normals, latent.uniforms  # which serve as scratch here
    for j in range(len(b)):
        squares[j] = sizes[j] = 0.0
        squares[firsts[j]] += (b[j] / spread) ** 2
        sizes[firsts[j]] += 1.0
    for j in range(len(b)):
        first = firsts[j]
        if j == first:
            rate = math.sqrt(sizes[j]) * factors[j]
            latent.precision[j] = group_precision(rng, rate, math.sqrt(squares[j]), sizes[j])
        latent.precision[j] = latent.precision[first]
        latent.linear[j] = factors[j] if sizes[first] == 1 else 0.0
        latent.quadratic[j] = 0.0 if sizes[first] == 1 else latent.precision[first]
