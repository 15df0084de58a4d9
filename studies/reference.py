"""The priors and families written again with SciPy, to judge the package by.

The package's objects serve only as descriptions here: nothing calls a method of theirs.
"""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special, stats

import bayesreg as br

LOGISTIC_VARIANCE, COUNT_VARIANCE = np.pi**2 / 3, np.pi**2 / 6
LARGEST_COUNT = 100
INTERCEPT_RANGE = 30.0


class Power(NamedTuple):
    """A positive x for which x^power has a SciPy distribution."""

    distribution: Any
    power: float = 1.0

    def draw(self, rng, size):
        return self.distribution.rvs(size, random_state=rng) ** (1 / self.power)

    def log_density(self, x):
        return self.distribution.logpdf(x**self.power) + np.log(abs(self.power) * x ** (self.power - 1))

    def cdf(self, x):
        return (self.distribution.cdf if self.power > 0 else self.distribution.sf)(x**self.power)


def hyperprior(given) -> Power:
    match given:
        case br.Gamma(shape, rate):
            return Power(stats.gamma(shape, scale=1 / rate))
        case br.GammaOnSquare(shape, rate):
            return Power(stats.gamma(shape, scale=1 / rate), 2)
        case br.InverseGammaOnSquare(shape, scale):
            return Power(stats.invgamma(shape, scale=scale), 2)
        case br.HalfNormal(scale):
            return Power(stats.halfnorm(scale=scale))
        case br.HalfCauchy(scale):
            return Power(stats.halfcauchy(scale=scale))
        case br.Beta(a, b):
            return Power(stats.beta(a, b))
        case br.Pareto(index, minimum):
            return Power(stats.pareto(index, scale=minimum))
    raise TypeError(f"{given} is no proper density.")


def spread(prior, sigma, strength):
    """b = spread·u, where the density of u is free of σ and the strength."""
    match prior:
        case br.Laplace() | br.Normal():
            return strength + 0 * sigma
        case br.ParkCasella() | br.ElasticNet() | br.GroupLasso() | br.AdaptiveLasso():
            return sigma / strength
        case br.ConjugateNormal():
            return sigma / np.sqrt(strength)
        case br.Horseshoe():
            return sigma * strength
        case br.SpikeAndSlab(slab):
            return spread(slab, sigma, strength)
    raise TypeError(prior)


def unit_density(prior, u, factor, shape):
    """Beside any point mass at zero."""
    match prior:
        case br.SpikeAndSlab(slab):
            return shape * unit_density(slab, u, factor, 1.0)
        case br.Horseshoe(slab=float(slab)):
            step, density = 0.4, 0.0
            for local in np.exp(np.arange(-40, 25, step)):
                variance = 1 / (1 + (factor * slab / (shape * local)) ** 2)
                mass = step * 2 / (np.pi * (local + 1 / local))
                density += mass * np.exp(-(u**2) / (2 * variance)) / np.sqrt(2 * np.pi * variance)
            return density
        case br.Laplace() | br.ParkCasella() | br.GroupLasso():  # a group of one
            return factor / 2 * np.exp(-factor * np.abs(u))
        case br.Normal() | br.ConjugateNormal():
            return np.sqrt(factor / (2 * np.pi)) * np.exp(-factor * u**2 / 2)
        case br.AdaptiveLasso():
            return stats.lomax.pdf(np.abs(u), shape, scale=shape / factor) / 2
        case br.ElasticNet():
            cut = np.sqrt(factor / shape)  # |u| is a Normal, cut this many sds above its mean
            at_zero = np.sqrt(factor * shape) * np.exp(stats.norm.logpdf(cut) - stats.norm.logsf(cut)) / 2
            return at_zero * np.exp(-factor * (np.abs(u) + shape * u**2 / 2))
        case br.Horseshoe():
            half_square = (factor * u) ** 2 / 2
            near = np.minimum(half_square, 600)
            tail = np.where(half_square < 600, np.exp(near) * special.exp1(near), 1 / (1 + half_square))
            return factor * tail / np.sqrt(2 * np.pi**3)
    raise TypeError(prior)


def group_density(length, size, factor):
    """Of a group's u at this distance from zero. The distance is Gamma, and every direction is alike."""
    sphere = 2 * np.pi ** (size / 2) / special.gamma(size / 2) * length ** (size - 1)
    return stats.gamma.pdf(length, size, scale=1 / (np.sqrt(size) * factor)) / sphere


def draw_unit(prior, rng, factors, shape, groups=()):
    """u, and the latent precision given which it is Normal. `shape` is a column, with a row for each draw."""
    size = (len(shape), len(factors))
    match prior:
        case br.SpikeAndSlab(slab):
            u, precision = draw_unit(slab, rng, factors, shape, groups)
            for members in groups:
                u[:, members] *= rng.random(shape.shape) < shape
            return u, precision
        case br.Horseshoe(slab=float(slab)):
            precision = 1 + (factors * slab / (shape * rng.standard_cauchy(size))) ** 2
        case br.Laplace() | br.ParkCasella():
            precision = factors**2 / (2 * rng.standard_exponential(size))
        case br.AdaptiveLasso():
            precision = (factors * rng.gamma(shape, 1 / shape, size)) ** 2 / (
                2 * rng.standard_exponential(size)
            )
        case br.Normal() | br.ConjugateNormal():
            precision = factors * np.ones(size)
        case br.GroupLasso():
            precision = np.empty(size)
            for members in groups:
                rate = len(members) * factors[members[0]] ** 2 / 2
                precision[:, members] = rate / rng.gamma((len(members) + 1) / 2, size=(len(shape), 1))
        case br.Horseshoe():
            precision = (factors / rng.standard_cauchy(size)) ** 2
        case br.ElasticNet():
            magnitude = _elastic_magnitude(factors, shape).rvs(size, random_state=rng)
            precision = rng.wald(factors / magnitude, factors**2) + factors * shape
            return magnitude * rng.choice([-1, 1], size), precision
    return rng.standard_normal(size) / np.sqrt(precision), precision


def _elastic_magnitude(factors, shape):
    return stats.truncnorm(np.sqrt(factors / shape), np.inf, -1 / shape, (factors * shape) ** -0.5)


def log_likelihood(family, y, linear, sd, dispersion=None):
    """Of each row, up to a constant."""
    match family:
        case br.Gaussian():
            return -0.5 * ((y - linear) / sd) ** 2 - np.log(sd)
        case br.StudentT(df):
            return -(df + 1) / 2 * np.log(df + ((y - linear) / sd) ** 2) - np.log(sd)
        case br.Bernoulli():
            return special.log_expit((2 * y - 1) * linear)
        case br.Poisson():
            return y * linear - np.exp(np.minimum(linear, 500))
        case br.NegativeBinomial(given):
            size = given if dispersion is None else dispersion
            odds = linear - np.log(size)
            ways = -special.betaln(size, y + 1) - np.log(size + y)
            return ways + y * special.log_expit(odds) + size * special.log_expit(-odds)
    raise TypeError(family)


def draw_response(family, rng, linear, sd, dispersion=None):
    match family:
        case br.Gaussian():
            return rng.normal(linear, sd)
        case br.StudentT(df):
            return linear + sd * rng.standard_t(df, linear.shape)
        case br.Bernoulli():
            return (linear + rng.logistic(size=linear.shape) > 0).astype(float)
        case br.Poisson() | br.NegativeBinomial():
            rate = np.exp(np.minimum(linear, 200))
            if dispersion is not None:
                rate *= rng.gamma(dispersion, 1 / dispersion, rate.shape)
            return rng.poisson(np.minimum(rate, 1e15)).astype(float)
    raise TypeError(family)


class Sample(NamedTuple):
    """Parameters, with any leading axes."""

    sigma: np.ndarray
    strength: np.ndarray
    shape: np.ndarray
    b: np.ndarray  # of the penalised, scaled columns
    flat: np.ndarray  # the intercept of the centred columns, then the unpenalised coefficients
    precision: np.ndarray
    effects: np.ndarray  # of each clustering's levels in turn
    nuisances: np.ndarray  # each clustering's scale, and then any dispersion


@dataclass(frozen=True, eq=False)
class Problem:
    """Everything that `br.fit` is told, but for y. Columns are scaled by their sd."""

    X: np.ndarray
    prior: Any
    sigma: Any  # None under a link
    family: Any
    intercept: bool = True
    weights: np.ndarray | None = None
    penalty_factor: np.ndarray | None = None
    offset: np.ndarray | None = None
    clusters: tuple[np.ndarray, ...] = ()  # for each clustering, the rows' levels, counted from 0
    cluster_scales: tuple[Any, ...] = ()
    has_slope: bool = False  # the second clustering repeats the first, for slopes of the first column
    signs: np.ndarray | None = None
    first_prior: Any = None  # of the first four columns, in place of `prior`

    @property
    def options(self):
        options = {field.name: getattr(self, field.name) for field in fields(self)[1:8]}
        scales = {f"c{k}": each for k, each in enumerate(self.cluster_scales)}
        if self.has_slope:
            scales["x0|c0"] = scales.pop("c1")
        if self.signs is not None:
            options["signs"] = {f"x{j}": sign for j, sign in enumerate(self.signs)}
        if self.first_prior:
            options["prior"] = {("x0", "x1", "x2", "x3"): self.first_prior, ".": self.prior}
        return options | ({"cluster_scale": scales} if scales else {})

    def data(self, y):
        """The first two arguments of `br.fit`. Labels sort as their levels do."""
        if self.X.shape[1] and not self.clusters:
            return self.X, y
        table = pd.DataFrame(self.X).add_prefix("x")
        labels = {f"c{k}": [f"level {level:04}" for level in each] for k, each in enumerate(self.clusters)}
        terms = [*table, *(f"(1 | {name})" for name in labels)]
        if self.has_slope:
            terms[-1] = "(0 + x0 | c0)"
        return f"y ~ {' + '.join(terms) or 1}", table.assign(y=y, **labels)

    @property
    def has_counts(self):
        return isinstance(self.family, br.Poisson | br.NegativeBinomial)

    @property
    def has_link(self):
        return self.has_counts or isinstance(self.family, br.Bernoulli)

    @cached_property
    def levels(self):
        return np.array([each.max() + 1 for each in self.clusters], dtype=int)

    @cached_property
    def indicators(self):
        """A column for each effect."""
        parts = [np.eye(count)[each] for count, each in zip(self.levels, self.clusters, strict=True)]
        if self.has_slope:
            parts[-1] *= self.X[:, :1]
        return np.hstack([np.zeros((len(self.X), 0)), *parts])

    @property
    def nuisances(self):
        return [
            *self.cluster_scales,
            *([self.family.dispersion] if hasattr(self.family, "dispersion") else []),
        ]

    def dispersion(self, sample):
        return sample.nuisances[..., -1:] if hasattr(self.family, "dispersion") else None

    def effect_sds(self, sigma, nuisances):
        return sigma[..., None] * np.repeat(nuisances[..., : len(self.levels)], self.levels, axis=-1)

    def linear(self, sample, *, flat=True):
        linear = sample.b @ self.Z.T + sample.effects @ self.indicators.T
        return linear + (sample.flat @ self.F.T if flat else 0) + (0 if self.offset is None else self.offset)

    def log_likelihood(self, y, linear, sigma, dispersion=None):
        """Summed over the rows. A weight divides the noise variance or, under a link, multiplies the log."""
        rows = log_likelihood(self.family, y, linear, sigma / np.sqrt(self.row_weights), dispersion)
        return rows @ self.row_weights if self.has_link else rows.sum(axis=-1)

    @cached_property
    def row_weights(self):
        return np.ones(len(self.X)) if self.weights is None else self.weights

    @cached_property
    def all_factors(self):
        return np.ones(self.X.shape[1]) if self.penalty_factor is None else self.penalty_factor

    @cached_property
    def factors(self):
        return self.all_factors[self.all_factors > 0]

    @cached_property
    def center(self):
        return np.average(self.X, axis=0, weights=self.row_weights) * self.intercept

    @cached_property
    def scale(self):
        scale = np.sqrt(np.average((self.X - self.center) ** 2, axis=0, weights=self.row_weights))
        if isinstance(self.first_prior, br.Informative):
            scale[:4] = 1.0
        return scale

    @property
    def slab(self):
        """The prior of the coefficients that are not zero."""
        return self.prior.slab if isinstance(self.prior, br.SpikeAndSlab) else self.prior

    @cached_property
    def groups(self):
        """The members of each, among the penalised columns."""
        labels = np.array(getattr(self.slab, "groups", None) or range(self.X.shape[1]))[self.all_factors > 0]
        return [np.flatnonzero(labels == label) for label in np.unique(labels)]

    @cached_property
    def Z(self):
        """The penalised columns. Those of a group, which must be independent, are made uncorrelated."""
        Z = ((self.X - self.center) / self.scale)[:, self.all_factors > 0]
        for members in (each for each in self.groups if len(each) > 1):
            correlations = Z[:, members].T * self.row_weights @ Z[:, members] / self.row_weights.sum()
            Z[:, members] = np.linalg.solve(np.linalg.cholesky(correlations), Z[:, members].T).T
        return Z

    def in_groups(self, labels=None):
        """Under a group lasso, the same problem with these groups, each with its first column's factor.

        By default they have up to three columns, which are not neighbours, and the second column is alone.
        """
        if not isinstance(self.slab, br.GroupLasso):
            return self
        columns = np.arange(self.X.shape[1])
        if labels is None:
            labels = columns // 10 * 10 + np.array([0, 1, 2, 0, 2, 0, 6, 6, 8, 6])[columns % 10]
        factors = self.all_factors[[list(labels).index(label) for label in labels]]
        grouped = replace(self.slab, groups=labels)
        prior = grouped if self.slab is self.prior else replace(self.prior, slab=grouped)
        return replace(self, prior=prior, penalty_factor=factors)

    @cached_property
    def F(self):
        """The columns whose coefficients are flat."""
        unpenalized = ((self.X - self.center) / self.scale)[:, self.all_factors == 0]
        return np.hstack([np.ones((len(self.X), int(self.intercept))), unpenalized])

    @property
    def strength_name(self):
        """With a slab, the horseshoe's spread is σ·slab, and its scale changes the density of u."""
        return "slab" if getattr(self.slab, "slab", None) else fields(self.slab)[0].name

    @property
    def shape_name(self):
        if isinstance(self.prior, br.SpikeAndSlab):
            return "inclusion"
        if isinstance(self.prior, br.AdaptiveLasso):
            return "shape"
        return "scale" if self.strength_name == "slab" else "ridge"

    @cached_property
    def scalars(self):
        """σ, the strength and the shape: each a number, a `Power` or Jeffreys()."""
        given = (
            self.sigma or 1.0,
            getattr(self.slab, self.strength_name),
            getattr(self.prior, self.shape_name, 1.0),
        )
        return [self._distribution(each) for each in given]

    def draw(self, rng, count) -> tuple[Sample, np.ndarray]:
        """Parameters from the prior, and a response for each.

        A flat prior cannot be drawn from. But shifting y shifts the flat coefficients' posterior with it, so
        for any true values, whatever is measured from them behaves as under a proper prior. Likewise for
        Jeffreys() and a rescaling of y, if the prior scales with σ.

        A link has no such symmetry. There the intercept is uniform over a range beyond which y would be all
        of one class, all zeros or very large, and such data are left out. A choice that depends on y alone
        changes no posterior.
        """
        if not (self.has_counts or (self.has_link and self.intercept)):
            return self._draw(rng, count)
        assert self.F.shape[1] == self.intercept
        assert self.weights is None, "a power of the likelihood is no distribution"
        parts = []
        while sum(len(part[0]) for part in parts) < count:
            sample, y = self._draw(rng, 5 * count + 50)
            kept = y.any(axis=1) & (y.max(axis=1) <= LARGEST_COUNT if self.has_counts else ~y.all(axis=1))
            parts.append([each[kept] for each in (*sample, y)])
        *sample, y = (np.concatenate(each)[:count] for each in zip(*parts, strict=True))
        return Sample(*sample), y

    def _draw(self, rng, count):
        scalars = [Power(stats.lognorm(1)) if isinstance(s, br.Jeffreys) else s for s in self.scalars]
        sigma, strength, shape, *nuisances = (
            each.draw(rng, count) if isinstance(each, Power) else np.full(count, float(each))
            for each in (*scalars, *map(self._distribution, self.nuisances))
        )
        u, precision = draw_unit(self.prior, rng, self.factors, shape[:, None], self.groups)
        b = spread(self.prior, sigma, strength)[:, None] * u
        if isinstance(first := self.first_prior, br.Informative):
            b[:, :4] = rng.normal(first.mean, first.sd, (count, 4))
        elif first:
            own = spread(first, sigma, hyperprior(first.strength).draw(rng, count))
            b[:, :4] = own[:, None] * draw_unit(first, rng, self.factors[:4], np.ones((count, 1)))[0]
        if self.signs is not None:
            b = np.where(self.signs, self.signs * np.abs(b), b)
        flat = rng.normal(0, 3, (count, self.F.shape[1]))
        nuisances = np.reshape(nuisances, (len(nuisances), count)).T
        effects = rng.normal(0, self.effect_sds(sigma, nuisances))
        sample = Sample(sigma, strength, shape, b, flat, precision, effects, nuisances)
        if self.has_link and self.intercept:
            rest = self.linear(sample, flat=False)
            middle = rest.max(axis=1) if self.has_counts else (rest.max(axis=1) + rest.min(axis=1)) / 2
            flat[:, 0] = rng.uniform(-INTERCEPT_RANGE, INTERCEPT_RANGE, count) - middle
        sd = sigma[:, None] / np.sqrt(self.row_weights)
        return sample, draw_response(self.family, rng, self.linear(sample), sd, self.dispersion(sample))

    def _distribution(self, given):
        if isinstance(given, float | int | br.Jeffreys):
            return given
        return self._induced(given) if isinstance(given, br.R2) else hyperprior(given)

    def _induced(self, r2) -> Power:
        """R² ~ Beta(a, b) makes the odds, Σⱼ Var(bⱼ) over a typical row's noise variance, BetaPrime(a, b)."""
        match self.slab:
            case br.ConjugateNormal():
                variance, power = 1 / self.factors, -1
            case br.AdaptiveLasso(_, shape):
                shape = max(
                    3.0, shape if isinstance(shape, float) else hyperprior(shape).distribution.median()
                )
                variance, power = stats.lomax(shape, scale=shape).moment(2) / self.factors**2, -2
            case br.ParkCasella():
                variance, power = 2 / self.factors**2, -2
            case br.GroupLasso():  # E‖u‖² = m·(m + 1)/rate²
                variance = np.array([(len(each) + 1) / self.factors[each[0]] ** 2 for each in self.groups])
                power = -2
            case br.ElasticNet(_, shape):
                shape = shape if isinstance(shape, float) else 1.0
                variance, power = np.array([_elastic_magnitude(f, shape).moment(2) for f in self.factors]), -2
        if (share := getattr(self.prior, "inclusion", None)) is not None:
            variance *= share if isinstance(share, float) else hyperprior(share).distribution.mean()
        noise = 1 / self.row_weights.mean()
        if self.has_link:
            noise = COUNT_VARIANCE if self.has_counts else LOGISTIC_VARIANCE
        return Power(stats.betaprime(r2.a, r2.b, scale=noise / variance.sum()), power)


def correlated_columns(rng, n, p):
    """Columns with a common factor, and means and sds of their own."""
    return (rng.standard_normal((n, p)) + rng.standard_normal((n, 1)) + 0.5) * rng.uniform(0.5, 2, p)
