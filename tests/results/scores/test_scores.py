import subprocess
import sys
import tracemalloc

import arviz_stats
import numpy as np
import pytest
from scipy import stats

import bayesreg as br
from bayesreg.validation.splits import assign_folds


def own(fit):
    """A copy to which groups can be added."""
    return br.Fit(fit._regression, fit.idata.copy(), fit.sampling)


def test_the_log_likelihood_is_that_of_pymc(any_fit):
    import pymc as pm

    fit = own(any_fit)
    some = {"draw": slice(0, 10)}
    theirs = pm.compute_log_likelihood(
        fit.idata.isel(some), model=fit.model, extend_inferencedata=False, progressbar=False,
        compile_kwargs={"mode": "FAST_COMPILE"},
    )  # fmt: skip
    np.testing.assert_allclose(
        fit.add_log_likelihood()["log_likelihood"]["y"].isel(some), theirs["y"], rtol=1e-8
    )


@pytest.mark.filterwarnings("ignore:.*Pareto")
def test_loo_in_chunks_is_that_of_arviz(any_fit, monkeypatch):
    monkeypatch.setattr("bayesreg.results.chunks.CACHE_CELLS", 7 * 2000)
    fit = own(any_fit)
    ours = fit.loo()
    assert "log_likelihood" not in fit.idata
    theirs = arviz_stats.loo(fit.add_log_likelihood())
    assert isinstance(ours, type(theirs))
    assert str(ours) == str(theirs)
    for name in ("elpd", "se", "p", "elpd_i", "pareto_k", "good_k"):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-8)


@pytest.mark.filterwarnings("ignore:.*Pareto")
@pytest.mark.parametrize(("chains", "draws"), [(1, 100), (3, 77), (4, 250)])
def test_loo_of_wide_data_is_that_of_arviz(wide_fit, chains, draws):
    idata = wide_fit.idata.isel(chain=slice(chains), draw=slice(draws))
    fit = br.Fit(wide_fit._regression, idata, wide_fit.sampling)
    ours, theirs = fit.loo(), arviz_stats.loo(fit.add_log_likelihood())
    for name in ("elpd", "se", "p", "elpd_i", "pareto_k", "good_k", "warning"):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-10)


def test_loo_and_refits_agree_with_exact_leave_one_out(table):
    """With σ and the scale fixed, each row's predictive density given the others is Normal."""
    data = table[:20]
    X, y, w = np.c_[np.ones(20), data[["a", "d"]]], data["y"].to_numpy(), data["w"].to_numpy()
    exact = []
    for i in range(20):
        rest = np.arange(20) != i
        covariance = np.linalg.inv((X[rest].T * w[rest]) @ X[rest] / 4 + np.diag([0.0, 1, 1]))
        mean = X[i] @ covariance @ X[rest].T @ (w * y)[rest] / 4
        exact.append(stats.norm.logpdf(y[i], mean, np.sqrt(X[i] @ covariance @ X[i] + 4 / w[i])))
    fit = br.fit(X[:, 1:], y, weights=w, prior=br.Normal(1), sigma=2, standardize=None, seed=1, draws=2500)
    for found in (fit.loo(), fit.kfold(folds=20)):
        np.testing.assert_allclose(found.elpd_i, exact, atol=0.06)
        assert found.elpd == pytest.approx(sum(exact), abs=0.12)
        assert found.p > 1  # so the tolerance is well below what leaving out changes


@pytest.mark.filterwarnings("ignore::bayesreg.ConvergenceWarning")
@pytest.mark.parametrize("kind", ["student", "bernoulli"])
def test_kfold_scores_each_row_by_a_fit_of_the_other_folds(make, kinds, flat, kind):
    fit = make(draws=2000, **kinds[kind])
    X, y, w = fit.training_data()
    out = assign_folds(y.to_numpy() * (kind == "bernoulli"), 2, 0) == 1
    options = kinds[kind] | {"prior": fit.prior, "weights": None if w is None else w[~out]}
    refit = br.fit(X[~out], y[~out], seed=2, draws=2000, **options)
    linear, held = (
        flat(refit, "intercept") + X[out].to_numpy() @ flat(refit, "beta").T,
        y[out].to_numpy()[:, None],
    )
    if w is None:
        density = stats.bernoulli.pmf(held, 1 / (1 + np.exp(-linear)))
    else:
        density = stats.t.pdf(held, 3, linear, flat(refit, "sigma") / np.sqrt(w[out].to_numpy()[:, None]))
    error = density.std(axis=1) / density.mean(axis=1) / np.sqrt(1000)  # two runs, each worth 2,000 draws
    assert np.median(error) < 0.02
    assert (np.abs(fit.kfold(folds=2).elpd_i[out] - np.log(density.mean(axis=1))) < 4 * error).all()


def test_refits_that_do_not_converge_are_reported(make):
    with pytest.warns(br.ConvergenceWarning, match="2 of 2 refits did not converge"):
        assert make(draws=20).kfold(folds=2).warning


def test_kfold_chooses_the_strength_again_in_each_fold(make, monkeypatch):
    from bayesreg.estimates.tuning import rules

    fit, seen, resolve = make(prior=br.ConjugateNormal("eb")), [], rules.resolve
    monkeypatch.setattr(
        rules, "resolve", lambda each, *rest: seen.append(each.design.n) or resolve(each, *rest)
    )
    fit.kfold(folds=3)
    assert seen == [40, 40, 40]


def test_folds_are_even_and_share_out_a_rare_class():
    y = (np.arange(50) < 5).astype(float)
    folds = assign_folds(y, 5, 0)
    assert np.bincount(folds).tolist() == [10] * 5
    assert sorted(folds[:5]) == [0, 1, 2, 3, 4]


def test_loo_copes_with_a_row_whose_likelihood_is_constant():
    X = np.r_[0, np.linspace(1, 2, 19)]
    found = br.fit(X, X + np.cos(9 * X), prior=br.Normal(1), sigma=1, intercept=False, seed=1).loo()
    assert found.elpd_i[0] == pytest.approx(stats.norm.logpdf(1))
    assert not found.warning


@pytest.mark.filterwarnings("ignore:Pareto k")
def test_loo_is_unchanged_by_prediction_and_by_its_caller(fit, table):
    first = fit.loo()
    first.elpd_i[:] = 0
    fit.predict(table[:1]), fit.predict(table[:7])
    assert fit.loo().elpd_i.equals(own(fit).loo().elpd_i)


def test_a_high_pareto_k_points_to_kfold(wide_fit):
    with pytest.warns(br.BayesregWarning, match=r"of 25 rows.*fit\.kfold\(\)"):
        wide_fit.loo()
    fits = {"one": wide_fit, "same": wide_fit}
    with pytest.warns(br.BayesregWarning, match='method="kfold"'):
        assert "unreliable" in br.compare_models(fits).attrs["verdict"]
    assert br.compare_models(fits, method="auto", folds=3).attrs["method"] == "kfold"


def test_loo_never_holds_the_whole_log_likelihood():
    X = np.random.default_rng(0).normal(size=(1000, 4))
    fit = br.fit(X[:, :3], X[:, 0] + X[:, 3], seed=1)
    tracemalloc.start()
    found = fit.loo()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1000 * 4000 * 8 / 2
    assert found.p == pytest.approx(5, abs=0.6)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's peak memory")
def test_loo_of_100_000_rows_takes_under_a_gigabyte():
    script = (
        "import numpy as np, bayesreg as br\n"
        "X = np.random.default_rng(0).normal(size=(100_000, 11))\n"
        "found = br.fit(X[:, :10], X[:, 0] + X[:, 10], seed=1).loo()\n"
        # Not ru_maxrss, which starts from the peak of the process that runs the tests.
        "print(found.p, open('/proc/self/status').read().partition('VmHWM:')[2].split()[0])"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    effective, kilobytes = map(float, done.stdout.split())
    print(done.stdout)
    assert effective == pytest.approx(12, abs=1)
    assert kilobytes * 1024 < 1e9


def test_lasso_and_ridge_tie_on_diabetes(diabetes):
    priors = {"lasso": br.ParkCasella(), "ridge": br.ConjugateNormal()}
    found = br.compare_models(
        {name: br.fit(*diabetes, prior=prior, seed=1) for name, prior in priors.items()}
    )
    assert found["verdict"].tolist() == ["indistinguishable"] * 2
    assert "are indistinguishable" in found.attrs["verdict"]


def test_a_sure_but_small_difference_is_a_tie(make):
    found = br.compare_models({sigma: make(sigma=sigma) for sigma in (5.0, 5.1)})
    assert -found.loc[5.1, "elpd_diff"] > 2 * found.loc[5.1, "dse"]
    assert "too small to matter" in found.attrs["verdict"]


@pytest.mark.filterwarnings("ignore:Pareto k")
@pytest.mark.parametrize("method", ["loo", "kfold"])
def test_a_model_without_the_signal_is_worse(fit, table, method):
    fits = {"blind": br.fit(table[["c", "d", "y"]], "y", seed=1), "full": fit}
    found = br.compare_models(fits, method=method, folds=4)
    blind, full = (each.loo() if method == "loo" else each.kfold(folds=4) for each in fits.values())
    assert found["verdict"].to_dict() == {"full": "best", "blind": "worse"}
    assert "'full' predicts best" in found.attrs["verdict"]
    assert found.loc["blind", "elpd_diff"] == pytest.approx(blind.elpd - full.elpd)
    assert found.loc["blind", "dse"] == pytest.approx(np.sqrt(60) * (blind.elpd_i - full.elpd_i).std())


@pytest.mark.filterwarnings("ignore::bayesreg.BayesregWarning")
def test_stacking_survives_a_row_that_no_model_can_explain(table):
    data = table[["a", "b", "y"]].assign(y=table["y"] + 60 * (np.arange(60) == 0))
    found = br.compare_models({s: br.fit(data, "y", sigma=s, seed=1, draws=100) for s in (1.0, 1.1)})
    assert np.isfinite(found["weight"]).all()
    assert found["weight"].sum() == pytest.approx(1)


def test_fits_of_different_data_are_refused(fit, table, make):
    data = table[list("abcdy")]
    shuffled = data.assign(y=data["y"].to_numpy()[::-1])
    for other in (data[1:], shuffled, data.assign(y=np.log(data["y"]))):
        with pytest.raises(br.BayesregError, match="'a' and 'b' are fits of different data"):
            br.compare_models({"a": fit, "b": br.fit(other, "y", draws=5, check=False)})
    linear = br.fit(data[["a"]], (table["answer"] == "yes") * 1.0, draws=5, check=False)
    with pytest.raises(br.BayesregError, match="classes"):
        br.compare_models({"a": make(family=br.Bernoulli(), draws=5), "b": linear})
    for fits in ([fit, fit], {"a": fit}, {"a": fit, "b": fit.idata}):
        with pytest.raises(br.BayesregError, match="two or more fits"):
            br.compare_models(fits)


def test_impossible_requests_are_refused(fit, make):
    for request, cause in [
        (lambda: fit.kfold(folds=1), "at least 2"),
        (lambda: fit.kfold(folds=61), "at most the number of rows"),
        (make(draws=10).loo, "at least 100 draws"),
        (lambda: br.fit([1, 2, 4], [1, 3, 2], check=False).kfold(folds=3), "Without fold 1.*Too few rows"),
    ]:
        with pytest.raises(br.BayesregError, match=cause):
            request()


def test_a_dask_fit_says_that_it_has_no_rows(dask_fit, fit):
    names = ["loo", "kfold", "add_log_likelihood", "add_posterior_predictive", "add_prior_predictive"]
    compare = lambda: br.compare_models({"a": fit, "b": dask_fit})  # noqa: E731
    for request in (*(getattr(dask_fit, name) for name in names), dask_fit.training_data, compare):
        with pytest.raises(br.BayesregError, match="needs the rows"):
            request()
