"""Posterior expectations by numerical integration, for one or two penalised coefficients and one flat one.

Near zero, the grids of coefficients and scales are even in the logarithm. There the integrand is smooth, even
at the kink or pole that a prior has at zero, and the trapezoid rule converges geometrically.
"""

import numpy as np
from scipy import special

import bayesreg as br
from studies import reference
from tests.correctness.verdict import batch_means, require_zero_mean

ERROR = 5e-4  # a bound on this file's own error, which a test holds it to


def bounded(x):
    return x / np.sqrt(1 + x * x)


class Likelihood:
    """On a grid of (σ, first b, second b), with the flat coefficient integrated out. Priors can share it."""

    def __init__(self, problem, y, *, fineness=1.0):
        self.fineness = fineness
        t = np.arange(-3.4, 3.6, 0.125 / fineness)
        size = np.exp(0.9 * t - 0.4 * np.exp(-t))
        width = size * (0.9 + 0.4 * np.exp(-t)) * (t[1] - t[0])
        self.b, self.width = np.r_[-size, size, 0.0], np.r_[width, width]  # the last is for a point mass
        self.sigma = _grid(problem.scalars[0], -3.0, 3.0, 0.25 / fineness)[0]
        linear = self.b[:, None, None] * problem.Z[:, 0]
        if problem.Z.shape[1] == 2:
            linear = linear + self.b[:, None] * problem.Z[:, 1]
        # By σ; then 1, bounded(flat) and its square; then the two b.
        self.mass = np.array([self._integrate_flat(problem, y, linear, sigma) for sigma in self.sigma])

    def _integrate_flat(self, problem, y, linear, sigma):
        linear = linear if problem.offset is None else linear + problem.offset
        if problem.F.shape[1] == 0:
            return np.exp(problem.log_likelihood(y, linear, sigma))[None]
        (column,) = problem.F.T
        weights = problem.row_weights * column / (problem.row_weights @ column**2)
        t = np.arange(-3.2, 3.21, 0.32 / self.fineness)
        unit = (2 if isinstance(problem.family, br.Bernoulli) else sigma) / np.sqrt(len(y))
        middle, mass = (y - linear) @ weights, 0.0
        if problem.has_counts:  # whose flat column is the intercept's
            middle = np.log(y @ weights) - special.logsumexp(linear, axis=-1, b=weights)
        for step, width in zip(unit * np.sinh(t), unit * np.cosh(t), strict=True):
            flat = middle + step
            height = problem.log_likelihood(y, linear + flat[..., None] * column, sigma)
            density, value = width * np.exp(height), bounded(flat)
            mass += np.array([density, density * value, density * value**2])
        return mass


def expectations(problem, likelihood):
    """The posterior mean of each function that `functions` names."""
    b, fineness = likelihood.b, likelihood.fineness
    sigma, sigma_mass = _grid(problem.scalars[0], -3.0, 3.0, 0.25 / fineness)
    strength, strength_mass = _grid(problem.scalars[1], -10.0, 10.0, 0.33 / fineness)
    lowest, highest, step = (-10.0, 10.0, 0.33) if problem.shape_name == "scale" else (-5.5, 3.0, 0.6)
    shape, shape_mass = _grid(problem.scalars[2], lowest, highest, step / fineness)
    mass = np.outer(strength_mass, shape_mass).ravel()
    strength, shape = (each.ravel() for each in np.meshgrid(strength, shape, indexing="ij"))
    share_in = shape if problem.shape_name == "inclusion" else np.ones_like(shape)

    # Axes: σ, the pair (strength, shape), and b.
    spread = reference.spread(problem.prior, sigma[:, None], strength)[..., None]
    priors = np.zeros((len(problem.factors), *spread.shape[:2], len(b)))
    for prior, factor in zip(priors, problem.factors, strict=True):
        density = reference.unit_density(problem.prior, b[:-1] / spread, factor, shape[:, None]) / spread
        prior[..., :-1], prior[..., -1] = density * likelihood.width, 1 - share_in
    first, second = priors[0], priors[1] if len(priors) == 2 else np.ones_like(spread)
    first = first * (sigma_mass[:, None] * mass)[..., None]

    pair = None
    if len(problem.groups) < len(priors):  # one group of two, whose density is not a product
        wide, pair = spread[..., None], np.zeros((*spread.shape[:2], len(b), len(b)))
        density = reference.group_density(np.hypot(b[:-1], b[:-1, None]) / wide, 2, problem.factors[0])
        pair[..., :-1, :-1] = density * np.outer(likelihood.width, likelihood.width) / wide**2
        pair *= share_in[:, None, None]
        pair[..., -1, -1] = 1 - share_in
        pair *= (sigma_mass[:, None] * mass)[..., None, None]

    def total(on_first=1.0, on_second=1.0, moment=0):
        if pair is not None:
            return np.einsum(
                "stij,sij,i,j->st", pair, likelihood.mass[:, moment], on_first + 0 * b, on_second + 0 * b
            )
        return np.sum((first * on_first) @ likelihood.mass[:, moment] * (second * on_second), axis=-1)

    joint = total()
    found = {"b0": total(bounded(b)), "b0²": total(bounded(b) ** 2), "b0 < 0": total(b < 0)}
    if len(priors) == 2:
        found |= {"b1": total(1, bounded(b)), "b1²": total(1, bounded(b) ** 2)}
        found["b0·b1"] = total(bounded(b), bounded(b))
    if problem.F.shape[1]:
        found |= {"flat": total(moment=1), "flat²": total(moment=2)}
    scalars = {"sigma": sigma[:, None], "strength": strength, "shape": shape}
    for name, values in scalars.items():
        value = bounded(np.log(values))
        found |= {name: joint * value, f"{name}²": joint * value**2}
        found |= {f"{name}·({other})": found[other] * value for other in ("b0²", "b0 < 0")}
    return {name: values.sum() / joint.sum() for name, values in found.items()}


def functions(problem, posterior):
    b = bounded(np.asarray(posterior["beta_scaled"]))
    found = {"b0": b[..., 0], "b0²": b[..., 0] ** 2, "b0 < 0": b[..., 0] < 0}
    if b.shape[-1] == 2:
        found |= {"b1": b[..., 1], "b1²": b[..., 1] ** 2, "b0·b1": b[..., 0] * b[..., 1]}
    for name in ("intercept_centered", "beta_unpenalized"):
        if name in posterior:
            flat = bounded(np.asarray(posterior[name])).reshape(b.shape[:2])
            found |= {"flat": flat, "flat²": flat**2}
    for name, variable in (
        ("sigma", "sigma"),
        ("strength", problem.strength_name),
        ("shape", problem.shape_name),
    ):
        if variable in posterior:
            value = bounded(np.log(np.asarray(posterior[variable])))
            found |= {name: value, f"{name}²": value**2}
            found |= {f"{name}·({other})": found[other] * value for other in ("b0²", "b0 < 0")}
    return found


def check(problem, posterior, expected):
    found = functions(problem, posterior)
    differences = {name: batch_means(found[name]) - expected[name] for name in found}
    require_zero_mean(differences, slack=ERROR, largest_error=0.015)


def _grid(scalar, lowest, highest, step):
    """Values of a positive scalar, and the prior mass of each up to a constant."""
    if isinstance(scalar, float):
        return np.array([scalar]), np.ones(1)
    if (
        isinstance(scalar, reference.Power) and scalar.distribution.support()[0] > 0
    ):  # an edge, as a Pareto has
        nodes, weights = np.polynomial.legendre.leggauss(round(7.2 / step))
        return scalar.distribution.isf(((nodes + 1) / 2) ** 2), weights * (nodes + 1)
    if isinstance(scalar, reference.Power) and scalar.distribution.support() == (0, 1):
        nodes, weights = np.polynomial.legendre.leggauss(round(3.6 / step))
        return (nodes + 1) / 2, weights * scalar.distribution.pdf((nodes + 1) / 2)
    values = np.exp(np.arange(lowest, highest, step))
    if isinstance(scalar, br.Jeffreys):
        return values, np.ones_like(values)
    return values, values * np.exp(scalar.log_density(values))
