"""The default is `ParkCasella()`, unless a few effects are far larger than the rest."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, sparse, stats
from sklearn.linear_model import Lasso

import bayesreg as br
from bayesreg.cli import main
from bayesreg.results.fit import posterior_of
from bayesreg.results.scores.refits import map_refits
from bayesreg.sampling import Settings
from bayesreg.validation.folds import Folds
from benchmarks import workloads
from studies import default_prior as study

QUIET = {"seed": 1, "progress": False, "check": False, "chains": 2, "draws": 200}


def few_strong(n=40, p=80, size=10):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, p))
    return X, size * X[:, :3].sum(axis=1) + rng.standard_normal(n)


@pytest.fixture(scope="module")
def fit():
    return br.fit(*few_strong(), **QUIET)


@pytest.mark.slow
def test_a_few_strong_effects_are_recovered_and_the_choice_is_said(fit, tmp_path):
    assert fit.prior == br.AdaptiveLasso(br.R2(0.25))
    assert_allclose(fit.mean().coef[:3], 10, atol=0.7)
    assert "chosen because a few effects are far larger" in repr(br.load(fit.save(tmp_path / "fit.nc")))
    page = fit.report(tmp_path / "report.html", folds=False).read_text("utf-8")
    assert "Bayesian adaptive lasso" in page
    assert "A few effects are far larger than the rest" in page


@pytest.mark.parametrize("prior", [br.ParkCasella(), br.ConjugateNormal()], ids=str)
def test_a_named_prior_stays_and_gets_a_warning(prior):
    with pytest.warns(br.BayesregWarning, match=r"contradict a prior of one width.*x0.*AdaptiveLasso"):
        assert type(br.fit(*few_strong(), prior=prior, seed=1).prior) is type(prior)


@pytest.mark.slow
@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array], ids=["dense", "sparse"])
def test_one_huge_effect_does_not_leave_the_rest_to_fit_the_noise(storage):
    rng, beta, findings = np.random.default_rng(0), np.eye(100)[0] * 40, []
    for _ in range(5):
        X = rng.standard_normal((200, 100)) * (rng.random((200, 100)) < 0.25)
        y = X @ beta + rng.standard_normal(200)
        plain, default = (br.fit(storage(X), y, prior=each, **QUIET) for each in (br.ParkCasella(), None))
        assert isinstance(default.prior, br.AdaptiveLasso)
        error, plain_error = (np.sum((each.mean().coef - beta) ** 2) for each in (default, plain))
        assert error < plain_error / 5
        findings.append(plain.checks().loc["prior against the data", "finding"])
    # In some data sets, a width of its own happens to move the effect too.
    assert any("suits x0 leaves the other coefficients free to fit" in each for each in findings)


def test_the_mode_is_the_lasso_with_the_learned_factors(fit):
    (X, y), mode, factors = few_strong(), fit.map(), fit.penalty_factor.to_numpy()
    assert factors[:3].max() < 0.1 * np.median(factors)
    divisors = X.std(axis=0) * factors
    lasso = Lasso(**mode.penalty.to_sklearn(n=len(y)), tol=1e-13, max_iter=10**6).fit(X / divisors, y)
    assert_allclose(mode.coef, lasso.coef_ / divisors, atol=1e-6)
    assert (mode.coef == 0).sum() > 40
    assert fit.compare()["difference"].abs().max() < 1e-6


def test_the_factors_are_the_medians_of_the_rates():
    X, y = few_strong(30, 5, size=1)
    fit = br.fit(X, y, prior=br.AdaptiveLasso(), seed=1, draws=5000)
    drawn = fit.idata["posterior"].to_dataset().stack(sample=["chain", "draw"])
    lam, shape, sizes = (
        drawn["lam"].values,
        drawn["shape"].values,
        abs(drawn["beta_scaled"] / drawn["sigma"]).values,
    )
    below = stats.gamma.cdf(
        fit.penalty_factor.values[:, None] * np.median(lam), shape + 1, scale=1 / (shape / lam + sizes)
    )
    assert_allclose(below.mean(axis=1), 0.5, atol=0.015)


@pytest.mark.parametrize("shape", [1.0, 2.5, 400.0])
def test_the_density_of_the_latent_precision_is_the_laplace_prior_s_averaged(shape):
    x, factor = np.array([-12.0, -3, 0, 2, 9]), 1.7

    def exact(at):
        def given(log_rate):
            half = (factor * np.exp(log_rate)) ** 2 / 2 * np.exp(-at)
            return half * np.exp(-half + log_rate) * stats.gamma.pdf(np.exp(log_rate), shape, scale=1 / shape)

        grid = np.linspace(-25, 6, 200_001)
        return integrate.trapezoid(given(grid), grid)

    expected = np.array([exact(at) for at in x])
    found = np.exp(br.AdaptiveLasso().log_mixing_density(x, np.full(5, factor), shape))
    assert_allclose(found, expected, rtol=1e-5, atol=1e-300)


def test_folds_decide_for_themselves():
    """The effects are all in the first half of the rows."""
    X, y = few_strong(80)
    X[40:, :3], y[40:] = 0, np.random.default_rng(1).standard_normal(40)
    fit = br.fit(X, y, **QUIET)
    posterior = posterior_of(fit)
    folds = Folds.of([posterior.regression], np.arange(80) // 40)
    priors, _ = map_refits(
        lambda refit, _: refit.regression.only_block.prior.label,
        posterior,
        Settings.like(fit.sampling),
        folds,
        check=False,
    )
    assert (fit.prior.label, *priors) == ("adaptive-lasso", "park-casella", "adaptive-lasso")


def test_a_column_on_one_side_of_the_classes_keeps_its_posterior_mean():
    X, y = few_strong(200, 60, size=3)
    X[:, -1] = y > np.sort(y)[-4]
    with np.errstate(all="ignore"):
        fit = br.fit(X, y > 0, family=br.Bernoulli(), **QUIET)
    assert fit.prior.shape == br.Pareto(1, 3)


@pytest.mark.slow
def test_a_few_loci_that_hardly_change_the_predictions_leave_the_default_alone(data_folder):
    from bayesreg.model.one_width import few_wide
    from bayesreg.model_options import ModelOptions
    from benchmarks import workloads

    mice = workloads.load("mice")
    regression = ModelOptions().regression(mice.X, mice.y)
    found = few_wide(regression.design.reduced, regression.unit_sd, regression.design.dof, None)
    assert found.log_bayes_factor > 5
    assert not found.matters


@pytest.mark.slow
def test_the_default_report_leads_with_it(tmp_path, capsys):
    X, y = few_strong()
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(tmp_path / "data.csv", index=False)
    options = f"--target y --seed 1 --draws 100 --no-held-out --format json --out {tmp_path / 'report.html'}"
    assert main(["report", str(tmp_path / "data.csv"), *options.split()]) == 0
    assert list(json.loads(capsys.readouterr().out)) == ["adaptive lasso", "lasso", "ridge"]


@pytest.mark.parametrize(
    "name",
    [
        "diabetes",
        "dense",
        "eye",
        "wheat",
        *(pytest.param(each, marks=pytest.mark.slow) for each in ["riboflavin"]),
    ],
)
def test_it_stays_on_the_benchmarks_data(name, request):
    if name not in ("diabetes", "dense"):
        request.getfixturevalue("data_folder")
    assert isinstance(br.fit(*workloads.load(name)[:2], **QUIET).prior, br.ParkCasella)


@pytest.mark.slow
def test_a_sample_of_the_study():
    found = study.trial("Gaussian", "wide", "5 of 1", np.random.default_rng(0))
    assert found["default"] < study.WORST_RATIO * min(found["lasso"], found["ridge"])
    assert found["cover"] >= 0.8


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (lambda: br.AdaptiveLasso("cv"), "no one penalty"),
        (lambda: br.AdaptiveLasso(shape=br.Gamma(2, 1)), "Pareto"),
        (lambda: br.ParkCasella(br.Pareto(1, 1)), "shape of AdaptiveLasso only"),
        (lambda: br.find_map(*few_strong(), prior=br.AdaptiveLasso(1, 2), sigma=1), "needs sampling"),
        (lambda: br.fit(*few_strong(), penalty_factor="adaptive"), r"prior=AdaptiveLasso\(\)"),
    ],
)
def test_refusals(make, said):
    with pytest.raises(br.BayesregError, match=said):
        make()


def counted_classes(rows, columns, trials):
    rng = np.random.default_rng(0)
    X, counts = rng.standard_normal((rows, columns)), rng.integers(1, trials + 1, rows)
    return X, counts, rng.binomial(counts, 1 / (1 + np.exp(-3 * X[:, 0])))


@pytest.mark.parametrize("offset", [False, True])
@pytest.mark.parametrize(("rows", "columns", "trials"), [(15, 30, 8), (60, 40, 4)])
def test_weights_and_trials_decide_as_the_rows_written_out_do(rows, columns, trials, offset):
    X, counts, events = counted_classes(rows, columns, trials)
    table = pd.DataFrame(X).add_prefix("x")
    right = " + ".join(table) + " + offset(shift)" * offset
    table = table.assign(shift=np.linspace(-1, 1, rows), events=events, trials=counts)
    weighted = pd.concat(
        [table.assign(y=1, w=events), table.assign(y=0, w=counts - events)], ignore_index=True
    )
    written_out = weighted.loc[weighted.index.repeat(weighted["w"])].reset_index(drop=True)

    def fits(**options):
        options |= {"seed": 1, "check": False, "draws": 100}
        yield br.fit(f"y ~ {right}", written_out, family=br.Bernoulli(), **options)
        yield br.fit(f"y ~ {right}", weighted, weights="w", family=br.Bernoulli(), **options)
        yield br.fit(f"events | trials(trials) ~ {right}", table, **options)

    first, *others = (
        each.checks().loc["prior against the data", "figure"] for each in fits(prior=br.ParkCasella())
    )
    assert others == pytest.approx([first, first], rel=1e-6)
    first, *others = (each.prior for each in fits())
    assert isinstance(first, br.AdaptiveLasso)
    assert list(map(str, others)) == [str(first), str(first)]
