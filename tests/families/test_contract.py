"""What every family must do, with every kind of term. The package has never heard of the last three."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bayesreg as br
from bayesreg.families import FAMILIES
from bayesreg.model import BlockPrior, Regression
from bayesreg.model_options import ModelOptions
from bayesreg.sampling import Settings, sample
from tests.correctness.verdict import LEVEL, SEED, batch_means, require_zero_mean
from tests.extensions.gamma import GammaResponse
from tests.extensions.logistic_noise import LogisticNoise
from tests.extensions.probit import Probit

KINDS = {kind.label: kind for kind in (*FAMILIES.values(), GammaResponse, LogisticNoise, Probit)}
LAYOUTS = {
    "offset": {"offset"},
    "weights": {"weights"},
    "clusters": {"clusters"},
    "blocks": {"blocks"},
    "everything": {"offset", "weights", "clusters", "blocks"},
}
SLOPES = pd.Series({"a": 0.6, "b": -0.4, "c": 0.0})
INTERCEPT, SIGMA, CLUSTER_SD, PARAMETER = 0.3, 0.7, 0.5, 3.0
ROWS, SITES = 400, 20
CUTS = {"cut[0|1]": -0.8, "cut[1|2]": 0.2, "cut[2|3]": 1.5}
LEFT_SIDES = {"binomial": "y | trials(n)", "cox": "Surv(y, event)"}
MOST_SDS = stats.norm.isf(LEVEL / 2)

each_family = pytest.mark.parametrize("label", KINDS)


@pytest.fixture(scope="module", autouse=True)
def _listed():
    with pytest.MonkeyPatch.context() as patch:
        for label, kind in KINDS.items():
            patch.setitem(FAMILIES, label, kind)
        yield


def true_family(label):
    if label == "ordinal":
        return br.Ordinal(range(4)).holding({"cut_centered": np.array(list(CUTS.values())) + INTERCEPT})
    family = KINDS[label]()
    return family.holding(dict.fromkeys(family.parameters, PARAMETER))


def simulate(label, terms, rows, rng):
    """A table, whose sites have the same effects in every call."""
    family, effects = true_family(label), np.random.default_rng(0).normal(0, CLUSTER_SD, SITES)
    table = pd.DataFrame(rng.normal(size=(rows, 3)), columns=SLOPES.index)
    table = table.assign(
        site=np.arange(rows) % SITES, t=rng.normal(0.5, 0.5, rows), w=rng.uniform(0.5, 1.5, rows)
    )
    table["n"] = rng.integers(1, 9, rows)
    linear = INTERCEPT + table[SLOPES.index] @ SLOPES
    linear += table.t * ("offset" in terms) + effects[table.site] * ("clusters" in terms)
    if family.is_partial:
        time, end = rng.exponential(np.exp(-linear)), rng.exponential(2, rows)
        hazards = np.exp(linear - INTERCEPT)
        return table.assign(y=np.minimum(time, end).round(2), event=time < end, truth=hazards)
    precisions = np.ones(rows)
    if family.response.forms:
        precisions = table.n.to_numpy(float)
    elif family.has_sigma and "weights" in terms:
        precisions = table.w.to_numpy()
    y = family.draw(rng, linear.to_numpy(), SIGMA if family.has_sigma else 1.0, precisions)
    return table.assign(
        y=family.response.observed(y, precisions), truth=last_level(family.predicted(linear.to_numpy()))
    )


def last_level(predicted):
    """Of ordered classes, by row. Any other prediction stays as it is."""
    return np.asarray(predicted).reshape(len(predicted), -1)[:, -1]


def arguments(label, terms):
    left = LEFT_SIDES.get(label, "y")
    formula = (
        f"{left} ~ a + b + c{' + offset(t)' * ('offset' in terms)}{' + (1 | site)' * ('clusters' in terms)}"
    )
    return formula, {"family": KINDS[label](), "weights": "w" if "weights" in terms else None}


def fitted(label, terms, table, **settings):
    formula, options = arguments(label, terms)
    if "blocks" not in terms:
        return br.fit(formula, table, **options, seed=SEED, progress=False, **settings)
    one = ModelOptions(**options).regression(formula, table)
    priors = [BlockPrior(br.ParkCasella(), "outer"), BlockPrior(br.Normal(), "middle", (1,))]
    regression = Regression.of(one.design, priors, None, options["family"])
    return br.Fit(regression, *sample(regression, Settings(seed=SEED, progress=False, **settings)))


class Case(NamedTuple):
    fit: br.Fit
    table: pd.DataFrame
    new: pd.DataFrame
    terms: set


def cases():
    for turn, label in enumerate(KINDS):
        for position, layout in enumerate(LAYOUTS):
            marks = pytest.mark.slow if position == turn % 4 else pytest.mark.exhaustive
            yield pytest.param(
                (label, layout), id=f"{label}-{layout}", marks=() if layout == "everything" else marks
            )


@pytest.fixture(scope="module", params=list(cases()))
def case(request):
    (label, layout), rng = request.param, np.random.default_rng(SEED)
    terms = LAYOUTS[layout]
    table, new = (simulate(label, terms, ROWS, rng) for _ in range(2))
    return Case(fitted(label, terms, table), table, new, terms)


def test_it_recovers_the_truth(case):
    fit, summary = case.fit, case.fit.summary().rename({f"beta[{name}]": name for name in SLOPES.index})
    intercepts = {"ordinal": CUTS, "cox": {}}.get(fit.family.label, {"intercept": INTERCEPT})
    truth = {**SLOPES, **intercepts} | dict.fromkeys(fit.family.parameters, PARAMETER)
    truth |= {"sigma": SIGMA} if fit.family.has_sigma else {}
    truth |= {"cluster_sd[site]": CLUSTER_SD} if "clusters" in case.terms else {}
    found = summary.loc[list(truth)]
    assert fit.diagnostics().converged
    assert (np.abs(found["mean"] - pd.Series(truth)) < MOST_SDS * found["sd"]).all(), found
    assert (found.loc[[*SLOPES.index, *intercepts], "sd"] < 0.25).all()


@pytest.mark.slow
def test_its_mode_is_exact_and_near_its_mean(case):
    table = case.fit.compare()
    assert case.fit.map().kkt < 1e-10
    assert table["distance"].abs().max() < 1
    assert case.fit.select(size=2).names == ["a", "b"]


def test_it_predicts_new_rows(case):
    fit, new = case.fit, case.new
    means = {name: last_level(fit.predict(new, kind="mean")[name]) for name in ("mean", "lower", "upper")}
    truth = new.truth
    if fit.family.is_partial:  # over the hazard of the mean row
        truth = truth * np.exp(-case.table[SLOPES.index].mean() @ SLOPES)

    def mean_draws(rows, **options):
        return fit.predict_draws(rows, kind="mean", **options).isel(level=-1, missing_dims="ignore")

    average = mean_draws(new, draws=100).mean("obs")
    assert abs(means["mean"].mean() - truth.mean()) < MOST_SDS * average.std()
    assert truth.between(means["lower"], means["upper"]).mean() > 0.8
    assert_allclose(mean_draws(new[:20]).mean(("chain", "draw")), means["mean"][:20])
    if "observation" in fit.family.response.intervals:
        drawn = fit.predict_draws(new[:20]).stack(sample=("chain", "draw")).to_numpy()
        found = fit.predict(new[:20], kind="observation", prob=0.8)
        below, at_most = (compare(drawn, found[["upper"]].to_numpy()) for compare in (np.less, np.less_equal))
        error = MOST_SDS * np.sqrt(0.09 / drawn.shape[1])
        assert np.all((below.mean(axis=1) < 0.9 + error) & (at_most.mean(axis=1) > 0.9 - error))
        assert np.all(np.abs(found["mean"] - drawn.mean(axis=1)) < 0.2 * drawn.std(axis=1))


@pytest.mark.slow
def test_its_two_scores_agree_and_beat_an_intercept(case):
    fit = case.fit
    loo, kfold = fit.loo(), fit.kfold(folds=4)
    if fit.family.is_partial:  # whose two scores differ by a constant
        assert 0 < kfold.p < 2 * loo.p + 5
    else:
        assert -loo.p < loo.elpd - kfold.elpd < loo.p + 5
    formula, options = arguments(fit.family.label, case.terms & {"weights"})
    null = br.fit(formula.replace("a + b + c", "1"), case.table, **options, seed=SEED, check=False)
    assert br.compare_models({"full": fit, "null": null})["verdict"].to_dict() == {
        "full": "best",
        "null": "worse",
    }


@pytest.mark.slow
def test_it_is_saved_and_reported(case, tmp_path):
    fit, again = case.fit, br.load(case.fit.save(tmp_path / "fit.nc", rows=True))
    assert (again.family, again.prior) == (fit.family, fit.prior)
    assert again.map().coef.equals(fit.map().coef)
    assert again.predict(case.new[:9]).equals(fit.predict(case.new[:9]))
    assert again.loo().elpd == fit.loo().elpd
    page = again.report(tmp_path / "report.html", progress=False).read_text(encoding="utf-8")
    for text in (
        fit.family.purpose,
        "Clearly better than guessing",
        "Predictive check",
        "have a clear effect",
    ):
        assert text in page


@each_family
def test_its_log_density_is_that_of_its_pymc_model(label):
    import pymc as pm

    terms = LAYOUTS["everything"]
    fit = fitted(label, terms, simulate(label, terms, 60, np.random.default_rng(SEED)), draws=3, chains=1)
    ours = fit.add_log_likelihood()["log_likelihood"]["y"].to_numpy()
    theirs = pm.compute_log_likelihood(
        fit.idata,
        model=fit.model,
        extend_inferencedata=False,
        progressbar=False,
        compile_kwargs={"mode": "FAST_COMPILE"},
    )
    assert_allclose(ours, theirs["y"], rtol=1e-6)


@pytest.mark.parametrize("label", [label for label, kind in KINDS.items() if not kind.is_partial])
def test_its_draws_follow_its_distribution_function(label):
    family, rng = true_family(label), np.random.default_rng(SEED)
    linear, precision = np.full((4, 4000), 0.4), 3.0 if family.has_sigma or family.response.forms else 1.0
    y = family.draw(rng, linear, SIGMA, precision)
    points = np.quantile(y[0], [0.2, 0.5, 0.8], method="lower")
    below = family.cdf(points, np.full(3, 0.4), SIGMA, precision)
    mean = family.predicted(linear) @ np.arange(4) if label == "ordinal" else family.mean(linear)
    differences = {"below": (y[..., None] <= points) - below, "mean": y - mean}
    require_zero_mean({name: batch_means(each) for name, each in differences.items()}, slack=1e-12)


@each_family
def test_its_working_values_have_the_slope_of_its_log_density(label):
    terms, rng = {"weights"}, np.random.default_rng(SEED)
    formula, options = arguments(label, terms)
    regression = ModelOptions(**options).regression(formula, simulate(label, terms, 50, rng))
    regression = regression.holding(dict.fromkeys(regression.family.parameters, PARAMETER))
    sigma, linear = SIGMA if regression.family.has_sigma else 1.0, rng.normal(0, 1.5, 50)
    weights, working_y = regression.working(linear, sigma)
    higher, lower = (regression.log_likelihood(linear + step * np.eye(50), sigma) for step in (1e-5, -1e-5))
    assert np.all(weights > 0)
    slopes = weights * (working_y - linear) / sigma**2
    assert_allclose(slopes, np.sum(higher - lower, axis=1) / 2e-5, rtol=1e-6, atol=1e-8)


def test_an_offset_is_not_taken_from_a_response_that_has_a_link():
    """The intercept and the shape, against quadrature."""
    rng = np.random.default_rng(0)
    t = rng.normal(0.5, 0.3, 12)
    y = rng.gamma(3, np.exp(3 + t) / 3)
    intercept, log_shape = np.meshgrid(np.linspace(1, 5.5, 300), np.linspace(-2, 4, 200))
    shape = np.exp(log_shape)[..., None]
    rows = stats.gamma.logpdf(y, shape, scale=np.exp(intercept[..., None] + t) / shape)
    mass = np.exp(rows.sum(axis=-1) + log_shape) * stats.halfcauchy.pdf(shape[..., 0], scale=5)
    fit = br.fit(
        "y ~ offset(t)", pd.DataFrame({"y": y, "t": t}), family=GammaResponse(), draws=5000, seed=SEED
    )
    posterior = fit.idata["posterior"]
    found = {"intercept": posterior["intercept"].to_numpy(), "shape": np.log(posterior["shape"].to_numpy())}
    expected = {
        "intercept": np.sum(mass * intercept) / mass.sum(),
        "shape": np.sum(mass * log_shape) / mass.sum(),
    }
    require_zero_mean({name: batch_means(found[name]) - expected[name] for name in found}, largest_error=0.01)
