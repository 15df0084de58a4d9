"""Gaussian random intercepts against the restricted likelihood, which integrates out all but their scales."""

import itertools
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats

import bayesreg as br
from bayesreg.model.kernel_rows import KernelRows
from studies.reference import Problem, correlated_columns
from tests.correctness.grid import marked
from tests.correctness.verdict import SEED, Disagreement, batch_means, require_zero_mean

RUN = {"chains": 2, "draws": 8000, "cores": 1, "seed": SEED, "check": False}


class Solution(NamedTuple):
    """Given the scales. The coefficients are the flat ones, and then the random ones."""

    height: float  # the log likelihood, with σ integrated out under Jeffreys' prior or, equally, maximised
    misfit: float
    mean: np.ndarray
    variance: np.ndarray  # over σ²


class MixedModel:
    """y ~ Normal(F·flat + R·random, σ²/weights), by Henderson's equations. A random term's sd is σ·scale."""

    def __init__(self, y, F, R, levels, weights=1.0, others=()):
        """R has a column for each level of each clustering, and then one for each of the `others` scales."""
        table = np.column_stack([F, R, y])
        self.products, self.flats, self.dof = table.T * weights @ table, F.shape[1], len(y) - F.shape[1]
        self.levels, self.others = levels, others

    def at(self, scales):
        sds = np.append(np.repeat(scales, self.levels), self.others)
        system = self.products[:-1, :-1] + np.diag(np.append(np.zeros(self.flats), sds**-2.0))
        covariance = np.linalg.inv(system)
        mean = covariance @ self.products[-1, :-1]
        misfit = self.products[-1, -1] - mean @ self.products[-1, :-1]
        height = -np.log(sds).sum() - np.linalg.slogdet(system)[1] / 2 - self.dof / 2 * np.log(misfit)
        return Solution(height, misfit, mean, np.diag(covariance))

    def check(self, posterior, coefficients, hyperprior):
        """The means and variances of the coefficients, of log σ and of each log sd."""
        logs = np.array(list(itertools.product(np.arange(-9, 5, 0.14), repeat=len(self.levels))))
        height, misfit, mean, variance = map(np.array, zip(*map(self.at, np.exp(logs)), strict=True))
        mass = special.softmax(height + np.sum(hyperprior.logpdf(np.exp(logs)) + logs, axis=1))
        log_sigma = (np.log(misfit / 2) - special.digamma(self.dof / 2))[:, None] / 2
        of_log_sigma = special.polygamma(1, self.dof / 2) / 4
        compared = {
            "the coefficients": (coefficients, mean, variance * misfit[:, None] / (self.dof - 2)),
            "sigma": (np.log(posterior["sigma"].values)[..., None], log_sigma, of_log_sigma),
            "the sds": (np.log(posterior["cluster_sd"].values), logs + log_sigma, of_log_sigma),
        }
        differences = {}
        for name, (draws, means, variances) in compared.items():
            standard = (draws - mass @ means) / np.sqrt(mass @ (variances + (means - mass @ means) ** 2))
            differences |= {
                name: batch_means(standard),
                f"the sd of {name}": batch_means(standard**2 - 1) / 2,
            }
        require_zero_mean(differences, slack=2e-3)


def stacked(posterior, *names):
    return np.dstack([posterior[name].values for name in names if name in posterior])


# The response, flat columns and clusterings; and by REML the sds, σ, the coefficients and their errors.
PUBLIC = {
    "sleepstudy": ("Reaction", ["Days"], ["Subject"], [37.1238, 30.9912, 251.4051, 10.4673, 9.7467, 0.8042]),
    "Penicillin": ("diameter", [], ["plate", "sample"], [0.8467, 1.9316, 0.5499]),
}


def public_model(name, folder):
    table, (response, columns, clusterings, _) = pd.read_csv(folder / f"{name}.csv"), PUBLIC[name]
    parts = [pd.get_dummies(table[each], dtype=float) for each in clusterings]
    F = np.column_stack([np.ones(len(table)), table[columns]])
    labels = [f"{each}[{level}]" for each, part in zip(clusterings, parts, strict=True) for level in part]
    return table, MixedModel(table[response], F, np.hstack(parts), [part.shape[1] for part in parts]), labels


@pytest.mark.parametrize("name", PUBLIC)
def test_the_restricted_likelihood_has_its_maximum_at_the_reml_values(name, data_folder):
    (_, model, _), expected = public_model(name, data_folder), PUBLIC[name][-1]
    best = optimize.minimize(
        lambda logs: -model.at(np.exp(logs)).height,
        np.zeros(len(model.levels)),
        method="Nelder-Mead",
        options={"xatol": 1e-7, "fatol": 1e-10},
    )
    solution = model.at(np.exp(best.x))
    sigma = np.sqrt(solution.misfit / model.dof)
    errors = sigma * np.sqrt(solution.variance[: model.flats])
    found = [*sigma * np.exp(best.x), sigma, *solution.mean[: model.flats], *errors]
    assert found[: len(expected)] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("name", PUBLIC)
def test_public_data_under_the_default_priors(name, data_folder):
    (table, model, labels), (response, columns, clusterings, _) = (
        public_model(name, data_folder),
        PUBLIC[name],
    )
    formula = f"{response} ~ {' + '.join([*columns, *(f'(1 | {each})' for each in clusterings)])}"
    flat = {"penalty_factor": dict.fromkeys(columns, 0)} if columns else {}
    posterior = br.fit(formula, table, **flat, **RUN).idata.posterior.to_dataset().sel(cluster=labels)
    model.check(posterior, stacked(posterior, "intercept", "beta", "cluster_effect"), stats.halfcauchy())


ROWS = np.arange(36)
LAYOUTS = {
    "one": (np.sqrt(ROWS).astype(int),),
    "crossed": (ROWS % 4, ROWS // 13),
    "nested": (ROWS // 12, ROWS // 4),
}


def check_against_closed_form(layout, p, **options):
    """With weights, an offset, and an unpenalised column that is constant within clusters."""
    rng, clusters, n = np.random.default_rng(0), LAYOUTS[layout], len(ROWS)
    X, factors = correlated_columns(rng, n, p), np.append(0, rng.uniform(0.5, 2, p - 1))
    X[:, 0] = rng.standard_normal(n)[clusters[0]]
    problem = Problem(
        X,
        br.ConjugateNormal(2.0 * p),
        br.Jeffreys(),
        br.Gaussian(),
        weights=rng.uniform(0.3, 3, n),
        penalty_factor=factors,
        offset=rng.standard_normal(n),
        clusters=clusters,
        cluster_scales=(br.Gamma(3, 2.5),) * len(clusters),
    )
    _, (y,) = problem.draw(rng, 1)
    R, others = np.hstack([problem.indicators, problem.Z]), (problem.prior.lam * problem.factors) ** -0.5
    model = MixedModel(y - problem.offset, problem.F, R, problem.levels, problem.weights, others)
    posterior = br.fit(*problem.data(y), **problem.options, **RUN, **options).idata.posterior
    names = ("intercept_centered", "beta_unpenalized", "cluster_effect", "beta_scaled")
    model.check(posterior, stacked(posterior, *names), stats.gamma(3, scale=1 / 2.5))


def grid():
    for turn, kernel in enumerate(("block", "coordinate", "collapsed", "transport")):
        for position, layout in enumerate(LAYOUTS):
            yield marked(kernel, layout, quick=position == turn % 3, otherwise=pytest.mark.exhaustive)


@pytest.mark.parametrize(("kernel", "layout"), list(grid()))
def test_each_kernel(kernel, layout):
    check_against_closed_form(layout, 38 if kernel == "transport" else 4, kernel=kernel)


def test_the_coordinate_kernel_mixes_for_a_treatment_of_whole_clusters():
    """Given the effects its sd is a hundredth of what it is without them."""
    rng, site = np.random.default_rng(0), np.arange(2000) % 20
    trial = pd.DataFrame({"site": site, "treated": site % 2, "x": rng.standard_normal(2000)})
    trial["y"] = trial["x"] + rng.normal(0, 10, 20)[site] + rng.standard_normal(2000)
    options = {"penalty_factor": {"treated": 0}, "kernel": "coordinate", "thin": 1, "seed": 1, "check": False}
    fit = br.fit("y ~ treated + x + (1 | site)", trial, **options)
    assert fit.summary().loc["beta[treated]", "ess_bulk"] > 1000


def test_scatter_within_cells_that_is_a_tenth_too_large_is_caught(monkeypatch):
    right = KernelRows.summarized

    def wrong(rows, cells):
        made = right(rows, cells)
        made.weights[made.clusters.places.shape[1] :] *= 1.1
        return made

    monkeypatch.setattr(KernelRows, "summarized", wrong)
    with pytest.raises(Disagreement, match="sigma"):
        check_against_closed_form("one", 4)
