"""Posteriors with random intercepts, by importance sampling with the effects integrated out.

It suits a few columns. No chain is involved, and the optima are sought from a ladder of cluster scales.
"""

import numpy as np
from scipy import linalg, optimize, special, stats

import bayesreg as br
from studies import reference
from studies.importance import Weighted

_NODES, _NODE_WEIGHTS = special.roots_hermitenorm(11)
_LOG_STRENGTHS = np.linspace(-14, 14, 113)
_BATCH, _CENTERS = 250, 12


def clustered(problem, y, rng, size=6000):
    """σ, if there is one, has Jeffreys(). The strength, the scales and any dispersion are learned."""
    target = _Target(problem, y)
    parts = [(center, wider * covariance) for center, covariance in target.optima() for wider in (1, 8)]
    parts += target.ladder()

    def weigh(counts):
        """The points, their weights, and the part that each came from."""
        used = [
            (stats.multivariate_t(*part, df=5, allow_singular=True), count)
            for part, count in zip(parts, counts, strict=True)
        ]
        points = np.vstack([part.rvs(count, random_state=rng) for part, count in used])
        height = np.concatenate([target(each) for each in np.array_split(points, 1 + len(points) // _BATCH)])
        proposal = special.logsumexp([np.log(count) + part.logpdf(points) for part, count in used], axis=0)
        return points, special.softmax(height - proposal), np.repeat(np.arange(len(parts)), counts)

    # A mode may have a long shoulder, so the heaviest points of each round become centres in the next.
    shares = np.ones(len(parts))
    for total in (size // 3, size // 3, size):
        points, weights, sources = weigh(2 + (total * shares / shares.sum()).astype(int))
        heaviest = np.argsort(-weights)[:_CENTERS]
        shares = np.sqrt(np.append(np.bincount(sources, weights), weights[heaviest]))
        parts += [(points[i], parts[sources[i]][1] / 2) for i in heaviest]
    return Weighted(target.beta(points), weights)


class _Target:
    """A point has the flat and the penalised coefficients, the logs of the nuisances, and any log σ."""

    def __init__(self, problem, y):
        self.problem, self.y, self.columns = problem, y, np.hstack([problem.F, problem.Z])
        self.flats, self.count = problem.F.shape[1], self.columns.shape[1]

    def __call__(self, points):
        problem, logs = self.problem, points[:, self.count :].clip(-12, 12)
        sigma = np.ones(len(points)) if problem.has_link else np.exp(logs[:, -1])
        nuisances = np.exp(logs[:, : len(problem.nuisances)])
        linear = points[:, : self.count] @ self.columns.T
        likelihood = self._exactly if problem.family == br.Gaussian() else self._by_quadrature
        with np.errstate(all="ignore"):
            height = likelihood(linear, sigma, nuisances) + self._log_prior(points, sigma)
        for given, values in zip(problem.nuisances, nuisances.T, strict=True):
            height += reference.hyperprior(given).log_density(values) + np.log(values)
        return np.where(np.isfinite(height) & np.all(logs == points[:, self.count :], axis=1), height, -1e30)

    def beta(self, points):
        is_flat, scaled = self.problem.all_factors == 0, np.empty((len(points), self.count - 1))
        scaled[:, is_flat], scaled[:, ~is_flat] = np.split(
            points[:, 1 : self.count], [self.flats - 1], axis=1
        )
        return scaled / self.problem.scale

    def ladder(self):
        """Rough fits with their covariances, from pooled least squares to that within the clusters."""
        problem, effects, rungs = self.problem, self.problem.indicators.shape[1], []
        response = np.log(self.y + 0.5) if problem.has_counts else self.y * (4 if problem.has_link else 1)
        for scale in np.exp(np.arange(-2.0, 4.0)):
            prior = np.hstack([np.zeros((effects, self.count)), np.eye(effects) / scale])
            rows = np.vstack([np.hstack([self.columns, problem.indicators]), prior])
            fit, rss, *_ = np.linalg.lstsq(rows, np.append(response, np.zeros(effects)))
            sigma, dispersions = (
                np.sqrt(rss.item() / len(self.y)),
                len(problem.nuisances) - len(problem.clusters),
            )
            logs = np.log(
                [scale] * len(problem.clusters) + [3.0] * dispersions + [sigma] * (not problem.has_link)
            )
            spreads = [0.4] * len(problem.nuisances) + [2 / len(self.y) ** 0.5] * (not problem.has_link)
            errors = sigma**2 * np.linalg.inv(rows.T @ rows)[: self.count, : self.count]
            rungs.append(
                (np.append(fit[: self.count], logs), linalg.block_diag(errors, np.diag(spreads) ** 2))
            )
        return rungs

    def optima(self):
        """Those that the ladder leads to, each with the inverse of its curvature."""
        found = {}
        for start, _ in self.ladder():
            best = optimize.minimize(self._loss_and_slope, start, jac=True, options={"gtol": 1e-2})
            found.setdefault(round(best.fun), best.x)
        return [(center, self._covariance(center)) for center in found.values()]

    def _loss_and_slope(self, point, step=1e-4):
        steps = step * np.eye(len(point))
        heights = self(np.vstack([point, point + steps, point - steps]))
        ahead, behind = heights[1:].reshape(2, -1)
        return -heights[0], (behind - ahead) / (2 * step)

    def _covariance(self, point, step=1e-2):
        steps = step * np.eye(len(point))
        slopes = [
            self._loss_and_slope(point + each)[1] - self._loss_and_slope(point - each)[1] for each in steps
        ]
        curvatures, directions = np.linalg.eigh((np.array(slopes) + np.transpose(slopes)) / (4 * step))
        return directions / np.maximum(np.abs(curvatures), 0.1) @ directions.T

    def _log_prior(self, points, sigma):
        """Of the penalised coefficients, with the strength integrated out."""
        problem, strengths, b = self.problem, np.exp(_LOG_STRENGTHS), points[:, self.flats : self.count]
        if b.shape[1] == 0:
            return 0.0
        spread = reference.spread(problem.prior, sigma[:, None], strengths)[..., None]
        densities = reference.unit_density(problem.prior, b[:, None] / spread, problem.factors, 1.0) / spread
        hyperprior = problem.scalars[1].log_density(strengths) + _LOG_STRENGTHS
        return special.logsumexp(np.log(densities).sum(axis=2) + hyperprior, axis=1)

    def _exactly(self, linear, sigma, scales):
        """For Gaussian noise, and any number of clusterings."""
        indicators, residual = self.problem.indicators, self.y - linear
        scales = np.repeat(scales, self.problem.levels, axis=1)
        system = scales[:, :, None] * (indicators.T @ indicators) * scales[:, None] + np.eye(scales.shape[1])
        sums = scales * (residual @ indicators)
        explained = np.vecdot(sums, np.linalg.solve(system, sums[..., None])[..., 0])
        misfit = (np.vecdot(residual, residual) - explained) / sigma**2
        return -len(self.y) * np.log(sigma) - (np.linalg.slogdet(system)[1] + misfit) / 2

    def _by_quadrature(self, linear, sigma, nuisances):
        """For one clustering: Gauss–Hermite about each effect's mode, which Newton's method finds."""
        problem, sd = self.problem, (sigma * nuisances[:, 0])[:, None]
        dispersion = nuisances[:, 1:] if nuisances.shape[1] > 1 else None

        def height(effects):
            fitted = linear + effects[:, problem.clusters[0]]
            rows = reference.log_likelihood(problem.family, self.y, fitted, sigma[:, None], dispersion)
            return rows @ problem.indicators - (effects / sd) ** 2 / 2 - np.log(sd)

        level = (
            np.log(self.y + 0.5) if problem.has_counts else (self.y - 0.5) * 4 if problem.has_link else self.y
        )
        sizes, step = problem.indicators.sum(axis=0), 1e-3
        mode = (level - linear) @ problem.indicators / (sizes + sd**-2)
        for _ in range(6):
            behind, here, ahead = (height(mode + each) for each in (-step, 0.0, step))
            curvature = np.maximum((2 * here - behind - ahead) / step**2, sd**-2)
            mode = mode + np.clip((ahead - behind) / (2 * step) / curvature, -1.5, 1.5)
        terms = [height(mode + node / np.sqrt(curvature)) + node**2 / 2 for node in _NODES]
        integrals = special.logsumexp(terms, axis=0, b=_NODE_WEIGHTS[:, None, None]) - np.log(curvature) / 2
        return integrals.sum(axis=1)
