"""Simulation-based calibration (Talts et al. 2018) of `br.fit`, with its own choice of kernel and thinning.

Draw parameters from the prior and data given them. Rank each true value among its posterior draws: under a
right sampler the ranks are uniform. `python -m studies.calibration` rewrites the table and the plots of
docs/validation.md, and fails unless every model is calibrated and the planted bug is caught.
"""

import argparse
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed
from tqdm import tqdm

import bayesreg as br
from studies import ranks, reference
from studies.ranked import Ranked
from studies.reference import Problem, Sample

DOCS = Path(__file__).parents[1] / "docs"
SHAPES = {"tall": (30, 14), "wide": (12, 30)}
_SPACING = 10  # stored draws between those that are ranked against, which must be nearly independent
_RUN = {"chains": 2, "draws": 500, "cores": 1, "check": False, "progress": False}


class Model(NamedTuple):
    prior: Any
    sigma: Any
    family: Any = br.Gaussian()
    kernel: str = "auto"  # named for those that only large data would choose
    planted: bool = False  # the fit is not told the weights
    cluster_scales: tuple[Any, ...] = ()  # of crossed clusterings
    has_slope: bool = False  # the second is instead a slope in the first one's clusters
    has_signs: bool = False
    first_prior: Any = None


# The hyperpriors are the defaults, or of the same form where a default depends on the data.
MODELS = {
    "ParkCasella": Model(br.ParkCasella(br.R2()), br.Jeffreys()),
    "Laplace": Model(br.Laplace(br.HalfCauchy(0.2)), br.HalfCauchy(1)),
    "Normal": Model(br.Normal(br.HalfCauchy(0.3)), br.HalfCauchy(1)),
    "ConjugateNormal": Model(br.ConjugateNormal(br.R2()), br.Jeffreys()),
    "ElasticNet": Model(br.ElasticNet(br.R2(), br.Gamma(2, 1.5)), br.Jeffreys()),
    "Horseshoe": Model(br.Horseshoe(br.HalfCauchy(0.05)), br.Jeffreys()),
    "GroupLasso": Model(br.GroupLasso(br.R2()), br.Jeffreys()),
    "Horseshoe with a slab": Model(br.Horseshoe(br.HalfCauchy(0.05), slab=1), br.Jeffreys()),
    "SpikeAndSlab": Model(br.SpikeAndSlab(br.GroupLasso(br.R2()), br.Beta(1, 2)), br.Jeffreys()),
    "AdaptiveLasso": Model(br.AdaptiveLasso(br.R2(0.25)), br.Jeffreys()),
    "StudentT": Model(br.ParkCasella(br.R2()), br.Jeffreys(), br.StudentT(4)),
    "Bernoulli": Model(br.ParkCasella(br.R2(1, 2)), None, br.Bernoulli()),
    "ParkCasella, transport": Model(br.ParkCasella(br.R2()), br.Jeffreys(), kernel="transport"),
    "AdaptiveLasso, sparse": Model(br.AdaptiveLasso(br.R2(0.25)), br.Jeffreys(), kernel="sparse"),
    "StudentT, coordinate": Model(br.ParkCasella(br.R2()), br.Jeffreys(), br.StudentT(4), "coordinate"),
    "Poisson": Model(br.ParkCasella(br.R2(1, 2.5)), None, br.Poisson()),
    "NegativeBinomial": Model(br.ParkCasella(br.R2(1, 2.5)), None, br.NegativeBinomial(br.HalfCauchy(5))),
    "clusters": Model(br.ParkCasella(br.R2()), br.Jeffreys(), cluster_scales=(br.HalfCauchy(1),) * 2),
    "Poisson, clusters": Model(
        br.ParkCasella(br.R2(1, 2.5)), None, br.Poisson(), cluster_scales=(br.HalfNormal(2.5),)
    ),
    "slopes": Model(
        br.ParkCasella(br.R2()), br.Jeffreys(), cluster_scales=(br.HalfCauchy(1),) * 2, has_slope=True
    ),
    "signs": Model(br.ParkCasella(br.R2()), br.Jeffreys(), has_signs=True),
    "Poisson, signs": Model(br.ParkCasella(br.R2(1, 2.5)), None, br.Poisson(), has_signs=True),
    "two priors": Model(
        br.ParkCasella(br.Gamma(2, 0.5)), br.Jeffreys(), first_prior=br.ConjugateNormal(br.Gamma(2, 2))
    ),
    "Informative": Model(
        br.ParkCasella(br.Gamma(2, 0.5)), br.HalfNormal(1), first_prior=br.Informative(0.5, 0.3)
    ),
    "Cox": Model(br.ParkCasella(br.Gamma(6, 1.5)), None, br.Cox()),
    "Cox, clusters": Model(
        br.ParkCasella(br.Gamma(6, 1.5)), None, br.Cox(), cluster_scales=(br.HalfNormal(1),)
    ),
    "Ordinal": Model(br.ParkCasella(br.Gamma(6, 1.5)), None, br.Ordinal()),
    "planted bug": Model(br.ParkCasella(br.R2()), br.Jeffreys(), planted=True),
}


def rank_once(model: Model, shape: str, rng: np.random.Generator) -> tuple[str, dict[str, int]] | None:
    """The kernel that was chosen and each quantity's rank, or None if the data were refused."""
    if isinstance(model.family, br.Cox | br.Ordinal):
        return _rank_among_ranks(model, shape, rng)
    binary = isinstance(model.family, br.Bernoulli)
    n, p = (300, 14) if binary and shape == "tall" else SHAPES[shape]  # enough for the Newton kernel
    X = reference.correlated_columns(rng, n, p)
    weights, factors = None if model.sigma is None else rng.uniform(0.3, 3, n), rng.uniform(0.5, 2, p)
    if isinstance(model.first_prior, br.Informative):
        factors[:4] = 1.0
    # Where classes separate, a logistic intercept would outrun any range that it was drawn from.
    problem = Problem(X, model.prior, model.sigma, model.family, not binary, weights, factors).in_groups()
    clusters = tuple(rng.permutation(n) % (n // 3 - k) for k in range(len(model.cluster_scales)))
    clusters = clusters[:1] * 2 if model.has_slope else clusters
    offset = rng.normal(0, 0.5, n) if problem.has_counts else None
    problem = replace(problem, offset=offset, clusters=clusters, cluster_scales=model.cluster_scales)
    signs = np.resize([1, -1, 0], p) if model.has_signs else None
    problem = replace(problem, has_slope=model.has_slope, signs=signs, first_prior=model.first_prior)
    truth, (y,) = problem.draw(rng, 1)

    options = _RUN | {"kernel": model.kernel}
    options |= problem.options | ({"weights": None} if model.planted else {})
    try:
        fit = br.fit(*problem.data(y), **options, seed=int(rng.integers(2**31)))
    except br.BayesregError:  # which depends on the data alone, and so biases nothing
        return None
    true, drawn = (_quantities(problem, y, each) for each in (truth, _thinned(problem, fit.idata.posterior)))
    return fit.sampling.kernel, {name: _rank(true[name], drawn[name], rng) for name in true}


def _rank_among_ranks(model: Model, shape: str, rng: np.random.Generator) -> tuple[str, dict[str, int]]:
    """As `rank_once`, for survival times and ordered classes."""
    n, p = SHAPES[shape]
    clusters = tuple(rng.permutation(n) % (n // 3) for _ in model.cluster_scales)
    more = {"offset": rng.normal(0, 0.5, n), "clusters": clusters, "cluster_scales": model.cluster_scales}
    ranked = Ranked.of(reference.correlated_columns(rng, n, p), model.prior, model.family, **more)
    truth, y = ranked.draw(rng)
    fit = ranked.fit(y, **_RUN, seed=int(rng.integers(2**31)))
    drawn = Sample(
        *(np.concatenate(each)[::_SPACING][: ranks.DRAWS] for each in ranked.sample_of(fit.idata.posterior))
    )

    def quantities(sample: Sample) -> dict[str, np.ndarray]:
        found = {"first b": sample.b[:, 0], "‖b‖₁": np.abs(sample.b).sum(axis=1), "strength": sample.strength}
        found["log-likelihood"] = ranked.log_likelihood(y, sample)
        if not ranked.is_cox:
            found |= {"first cut": sample.flat[:, 0], "gap": np.diff(sample.flat)[:, 0]}
        if clusters:
            found |= {"cluster scale": sample.nuisances[:, 0], "first effect": sample.effects[:, 0]}
        return found

    true, found = quantities(truth), quantities(drawn)
    return fit.sampling.kernel, {name: _rank(true[name], found[name], rng) for name in true}


def _rank(true: np.ndarray, drawn: np.ndarray, rng: np.random.Generator) -> int:
    """Ties, which a point mass makes, are broken at random."""
    return int(np.sum(drawn < true) + rng.integers(1 + np.sum(drawn == true)))


def _thinned(problem: Problem, posterior: Any) -> Sample:
    def draws(name: str) -> np.ndarray:
        if name not in posterior:
            return np.ones(ranks.DRAWS)
        return np.concatenate(posterior[name].to_numpy())[::_SPACING][: ranks.DRAWS]

    scalars = map(
        draws, ("sigma", "rest_" * bool(problem.first_prior) + problem.strength_name, problem.shape_name)
    )
    flat = draws("intercept_centered")[:, None][:, : problem.F.shape[1]]
    none = np.empty((ranks.DRAWS, 0))
    nuisances = np.column_stack(
        [none, *(draws(name) for name in ("cluster_scale", "dispersion") if name in posterior)]
    )
    effects = draws("cluster_effect") if problem.clusters else none
    return Sample(*scalars, draws("beta_scaled"), flat, none, effects, nuisances)


def _quantities(problem: Problem, y: np.ndarray, sample: Sample) -> dict[str, np.ndarray]:
    """A sampler that ignored the data would pass on all but the log-likelihood."""
    linear, dispersion = problem.linear(sample), problem.dispersion(sample)
    found = {
        "first b": sample.b[:, 0],
        "‖b‖₁": np.abs(sample.b).sum(axis=1),
        "log-likelihood": problem.log_likelihood(y, linear, sample.sigma[:, None], dispersion),
    }
    if problem.sigma is not None:
        found["σ"] = sample.sigma
    if problem.intercept:
        found["intercept"] = sample.flat[:, 0]
    if dispersion is not None:
        found["dispersion"] = dispersion[:, 0]
    if problem.clusters:
        found |= {
            "cluster scale": sample.nuisances[:, int(problem.has_slope)],
            "first effect": sample.effects[:, 0],
        }
    if isinstance(problem.scalars[1], reference.Power):
        found["strength"] = sample.strength
    if isinstance(problem.scalars[2], reference.Power):
        found[problem.shape_name] = sample.shape
    return found


def calibrate(name: str, shape: str, datasets: int, seed: int = 0, jobs: int = 1) -> ranks.Ranks:
    streams = np.random.default_rng([seed, *f"{name} {shape}".encode()]).spawn(datasets)
    tasks = (delayed(rank_once)(MODELS[name], shape, stream) for stream in streams)
    runs = Parallel(jobs, return_as="generator")(tasks)
    runs = list(tqdm(runs, f"{name}, {shape}", datasets, leave=False, disable=None))
    return ranks.Ranks.of(name, shape, MODELS[name].planted, runs)


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m studies.calibration", description=__doc__)
    parser.add_argument("--datasets", type=int, default=500, help="for each model and shape")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=-1, help="processes; they never change the result")
    parser.add_argument("--docs", type=Path, default=DOCS, help="the folder that holds validation.md")
    given = parser.parse_args(arguments)

    results = [
        calibrate(name, shape, given.datasets, given.seed, given.jobs) for name in MODELS for shape in SHAPES
    ]
    summary = ranks.summary(results)
    print(summary)
    ranks.rewrite(given.docs / "validation.md", f"Seed {given.seed}. {summary}")
    ranks.plot(results, given.docs / "images" / "calibration.png")
    return 0 if ranks.passed(results) else 1


if __name__ == "__main__":
    sys.exit(main())
