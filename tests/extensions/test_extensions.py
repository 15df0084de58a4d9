"""One file is enough for a new prior, family or kernel. Each of those beside this one works throughout."""

from dataclasses import dataclass

import numpy as np
import pytest
from scipy import stats

import bayesreg as br
from bayesreg.families import FAMILIES, Family
from bayesreg.priors import PRIORS, Prior
from bayesreg.sampling.gibbs.kernels import KERNELS, Kernel
from tests.correctness.verdict import SEED, batch_means, require_zero_mean
from tests.extensions.logistic_noise import LogisticNoise
from tests.extensions.residual_kernel import Residual
from tests.extensions.student_t_prior import DF, HeavyTailed


@pytest.fixture(autouse=True)
def _listed(monkeypatch):
    monkeypatch.setitem(PRIORS, HeavyTailed.label, HeavyTailed)
    monkeypatch.setitem(FAMILIES, LogisticNoise.label, LogisticNoise)
    KERNELS.append(Residual)
    yield
    KERNELS.remove(Residual)


@dataclass(frozen=True)
class WithoutAugmentation(LogisticNoise):
    augment = None


def data(n, p):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, p))
    return X, X[:, 0] + rng.logistic(size=n)


@pytest.mark.parametrize(
    "options",
    [
        {"kernel": "block"},
        {"kernel": "coordinate"},
        {"kernel": "collapsed"},
        {"kernel": "residual"},
        {"kernel": "block", "family": LogisticNoise()},
        {"kernel": "collapsed", "family": LogisticNoise()},
        {"family": WithoutAugmentation()},
        pytest.param({"family": LogisticNoise(), "engine": "nuts"}, marks=pytest.mark.slow),
    ],
    ids=str,
)
def test_the_posterior_is_that_of_quadrature(options):
    X, y = data(8, 1)
    b, log_sigma = np.linspace(-12, 12, 1601)[:, None], np.linspace(-3, 3, 121)
    sigma, noise = np.exp(log_sigma), stats.logistic if "family" in options else stats.norm
    mass = stats.t.pdf(b, DF, scale=0.3 * sigma) * stats.gamma.pdf(sigma, 3, scale=0.5) * sigma
    mass *= np.prod([noise.pdf(value, x * b, sigma) for x, value in zip(X[:, 0], y, strict=True)], axis=0)

    model = {"prior": HeavyTailed(0.3), "sigma": br.Gamma(3, 2), "intercept": False, "standardize": None}
    fit = br.fit(X, y, **model, **options, draws=5000, seed=SEED, check=False)
    assert fit.sampling.engine == options.get("engine", "gibbs")
    posterior = fit.idata["posterior"]
    found = {"b": posterior["beta"].to_numpy()[..., 0], "log σ": np.log(posterior["sigma"].to_numpy())}
    expected = {"b": np.sum(mass * b) / mass.sum(), "log σ": np.sum(mass * log_sigma) / mass.sum()}
    require_zero_mean({name: batch_means(found[name]) - expected[name] for name in found}, largest_error=0.01)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "word"),
    [
        ({"prior": HeavyTailed()}, "width"),
        ({"kernel": "residual"}, "residual"),
    ],
    ids=["prior", "kernel"],
)
def test_it_samples_saves_plots_and_reports(options, word, tmp_path):
    X, y = data(40, 4)
    fit = br.fit(X, y, seed=SEED, **options)
    again = br.load(fit.save(tmp_path / "fit.nc", rows=True))
    assert again.diagnostics().converged
    assert (again.prior, again.family, again.sampling) == (fit.prior, fit.family, fit.sampling)
    assert again.predict(X).equals(fit.predict(X))
    for plot in (br.plots.forest, br.plots.marginals, br.plots.strength, br.plots.trace, br.plots.predictive):
        assert plot(again).axes
    assert word in again.report(tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_new_familys_intervals_are_its_own():
    X, y = data(40, 2)
    fit = br.fit(X, y, family=LogisticNoise(), seed=SEED)
    posterior, upper = fit.idata["posterior"], fit.predict(X[:1], prob=0.99)["upper"].item()
    linear = posterior["intercept"].to_numpy() + posterior["beta"].to_numpy() @ X[0]
    assert stats.logistic.cdf(upper, linear, posterior["sigma"]).mean() == pytest.approx(0.995, abs=1e-7)


@pytest.mark.parametrize(("base", "example"), [(Family, LogisticNoise), (Prior, HeavyTailed)])
def test_a_part_that_omits_any_member_cannot_be_made(base, example):
    members = {name: vars(example)[name] for name in base.__abstractmethods__}
    assert len(members) > 10
    for omitted in members:
        with pytest.raises(TypeError, match=omitted):
            type("Incomplete", (base,), {name: each for name, each in members.items() if name != omitted})()


def test_a_kernel_that_omits_a_member_cannot_be_defined():
    with pytest.raises(TypeError, match="lacks moves and sweeps"):
        type("Incomplete", (Kernel,), {"name": "incomplete"})
