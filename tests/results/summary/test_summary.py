import pickle

import arviz_stats
import numpy as np
import pandas as pd
import pytest

import bayesreg as br
from bayesreg.results.summary import table as summary

pytestmark = pytest.mark.filterwarnings("error")
IN_UNITS = ["map", "penalized", "mean", "median", "sd", "lower", "upper", "mcse", "cv", "ols"]
ERRORS = {"map": 1, "penalized": 1, "mean": 1, "median": 1.3, "sd": 1, "lower": 2.7, "upper": 2.7}  # in MCSEs
UNITLESS = ["ess", "r_hat", "distance"]


def test_the_summary_is_that_of_arviz(fit):
    theirs = arviz_stats.summary(
        fit.idata, var_names=["beta", "intercept", "sigma", "lam"], ci_prob=0.95, round_to="none"
    )
    tails = arviz_stats.ess(fit.idata, method="tail", prob=(0.05, 0.95))
    theirs["ess_tail"] = np.hstack([tails[name] for name in ("beta", "intercept", "sigma", "lam")])
    pd.testing.assert_frame_equal(fit.summary().drop(columns="median"), theirs, rtol=1e-5, check_like=True)


def test_a_summary_can_be_of_some_rows(fit):
    whole = fit.summary()
    for coefs, rows in [
        ("c", ["beta[c]"]),
        ("lam", ["lam"]),
        (["sigma", "d", "intercept", "a"], ["beta[d]", "beta[a]", "sigma", "intercept"]),
        (2, ["beta[a]", "beta[b]"]),
        (np.int64(9), [f"beta[{name}]" for name in "ab"] + list(fit.summary(coefs=4).index[2:])),
    ]:
        fresh = br.Fit(fit._regression, fit.idata, fit.sampling)
        pd.testing.assert_frame_equal(fresh.summary(coefs=coefs), whole.loc[rows], rtol=1e-12)


def test_a_name_of_a_coefficient_and_of_a_parameter_gives_both(table):
    fit = br.fit(table[["a", "b", "y"]].rename(columns={"a": "sigma"}), "y", draws=5, check=False)
    assert fit.summary(coefs="sigma").index.tolist() == ["beta[sigma]", "sigma"]


@pytest.mark.parametrize(
    ("coefs", "cause"),
    [
        ("sigm", "no coefficient or learned parameter 'sigm'. Did you mean 'sigma'"),
        (["a", "scale"], "no coefficient or learned parameter 'scale'"),
        (["a", "a"], "More than one"),
        ([], "no rows"),
        (0, "no rows"),
        (True, "a count, a name or a list"),
        (1.5, "a count, a name or a list"),
    ],
)
def test_a_bad_choice_of_rows_is_refused(fit, coefs, cause):
    with pytest.raises(br.BayesregError, match=cause):
        fit.summary(coefs=coefs)


def test_each_row_is_computed_once_and_only_when_asked_for(wide_fit, monkeypatch):
    widths, table = [], summary._table
    monkeypatch.setattr(
        summary, "_table", lambda values, _: widths.append(values.shape[2]) or table(values, _)
    )
    fit = br.Fit(wide_fit._regression, wide_fit.idata, wide_fit.sampling)
    fit.summary(coefs=["x7", "sigma"])
    assert widths == [2]
    fit.diagnostics(screen=True), fit.summary(), fit.diagnostics(), repr(fit)
    assert sum(widths) == len(fit.summary()) == 123


def test_the_number_of_cores_changes_no_result(wide_fit, monkeypatch):
    def results(cores):
        monkeypatch.setattr("bayesreg.results.chunks.available_cores", lambda: cores)
        fit = br.Fit(wide_fit._regression, wide_fit.idata, wide_fit.sampling)
        return fit.summary(), fit._loo().elpd_i, fit.r2(), fit.predict(), fit.predict_draws()

    monkeypatch.setattr("bayesreg.results.chunks.CACHE_CELLS", 5000)
    assert all(one.equals(three) for one, three in zip(results(1), results(3), strict=True))


def test_the_normal_posterior_has_its_closed_form(make, table):
    fit = make(prior=br.Normal(0.2), sigma=0.8, draws=2500)
    X, y = table[list("abcd")], table["y"]
    sd = X.std(ddof=0).to_numpy()
    Z = ((X - X.mean()) / sd).to_numpy()
    covariance = np.linalg.inv(Z.T @ Z / 0.8**2 + np.eye(4) / 0.2**2)
    mean, spread = covariance @ Z.T @ y / 0.8**2 / sd, np.sqrt(np.diag(covariance)) / sd
    found = fit.compare()
    assert (found["mcse"] < 0.02 * spread).all()
    assert (np.abs(fit.mean().coef - mean) < 4 * found["mcse"]).all()
    assert (np.abs(fit.median().coef - mean) < 5 * found["mcse"]).all()
    np.testing.assert_allclose(found["sd"], spread, rtol=0.03)
    np.testing.assert_allclose(found[["map", "penalized"]], np.c_[mean, mean], rtol=1e-8)
    assert fit.mean().intercept == pytest.approx(fit.summary().loc["intercept", "mean"])


def test_the_mode_holds_learned_parameters_at_their_medians(fit, flat):
    assert fit.map().penalty.l1 == pytest.approx(np.median(flat(fit, "lam")) * np.median(flat(fit, "sigma")))


def test_a_missing_column_is_explained(any_fit):
    found = any_fit.compare()
    absent = {"map", "penalized", "cv", "ols"} - set(found)
    expected = {
        "Normal": {"penalized", "cv"},  # the Student fit
        "Horseshoe": {"map", "penalized", "cv"},
    }.get(type(any_fit.prior).__name__, {"ols"} if any_fit.classes else set())
    assert absent == expected
    assert all(any(column in note.partition(".")[0] for note in found.attrs["notes"]) for column in absent)
    assert np.isfinite(found.to_numpy()).all()
    if "difference" in found:
        assert (found["difference"].abs() < 1e-5 * found["sd"]).all()


def test_a_dask_fit_compares_and_says_what_it_cannot(dask_fit, fit):
    found = dask_fit.compare()
    np.testing.assert_allclose(found["ols"], fit.compare()["ols"])
    assert found.attrs["notes"][0].startswith("There is no cv column")


def test_duplicate_columns_share_their_effect_and_are_flagged():
    x = np.arange(1.0, 6)
    found = br.fit(np.c_[x, x], [1, 5, 2, 3, 4], prior=br.Laplace(5), sigma=1, seed=1).compare()
    assert abs(found["mean"].diff().iloc[1]) < 4 * found["mcse"].sum()
    assert "not unique" in found.attrs["notes"][0]
    assert float(found.attrs["notes"][1].split()[-1].rstrip(".")) < 1e-8  # between the fitted values
    assert not {"difference", "ols"} & set(found)


def test_an_unconverged_penalized_fit_is_flagged(make, monkeypatch):
    fit = make(draws=50)
    stopped = fit.penalized()
    object.__setattr__(stopped, "converged", False)
    monkeypatch.setattr(fit, "penalized", lambda: stopped)
    assert "did not converge" in fit.compare().attrs["notes"][0]
    assert "difference" not in fit.compare()


def test_a_constant_column_gives_zeros_and_leaves_the_others(table, fit):
    with pytest.warns(br.BayesregWarning, match="'flat'"):
        other = br.fit(table[list("abcdy")].assign(flat=0.1), "y", seed=1)
    found = other.compare()
    assert found.loc["flat"].drop(["ess", "r_hat"]).eq(0).all()
    assert found.loc["flat", ["ess", "r_hat"]].tolist() == [4000, 1]
    pd.testing.assert_frame_equal(found.drop("flat"), fit.compare(), rtol=1e-4, atol=1e-8)


@pytest.mark.parametrize("prior", [br.ParkCasella(), br.Normal()], ids=str)
@pytest.mark.parametrize(
    ("shift", "y_unit", "a_unit"), [(1e6, 1, 1), (0, 1e-30, 1), (0, 1e90, 1), (0, 1, 1e25), (0, 1e3, 1e-9)]
)
def test_units_change_the_comparison_only_as_they_must(table, prior, shift, y_unit, a_unit):
    def compare(data):
        return br.fit(data, "y", prior=prior, seed=1, draws=500, check=False).compare()

    data = table[list("abcdy")]
    plain, found = compare(data), compare(data.assign(y=(data["y"] + shift) * y_unit, a=data["a"] * a_unit))
    back = found[IN_UNITS].mul([a_unit, 1, 1, 1], axis=0) / y_unit
    assert_within_monte_carlo_error(back.join(found[UNITLESS]), plain)


def test_the_order_of_the_columns_does_not_matter(table, fit):
    assert_within_monte_carlo_error(
        br.fit(table[list("dbyca")], "y", seed=1).compare().sort_index(), fit.compare()
    )


def assert_within_monte_carlo_error(found, plain):
    """Rounding can send a chain another way, so equal seeds need not give equal draws."""
    np.testing.assert_allclose(found[["cv", "ols"]], plain[["cv", "ols"]], rtol=1e-6)
    error = np.hypot(found["mcse"], plain["mcse"])
    assert (error < 0.06 * plain["sd"]).all()
    for column, multiple in ERRORS.items():
        assert ((found[column] - plain[column]).abs() < 4 * multiple * error).all(), column
    np.testing.assert_allclose(np.log(found["ess"]), np.log(plain["ess"]), atol=0.5)


def test_results_are_computed_once_and_cannot_be_spoiled(make, monkeypatch):
    fit = make(draws=100)
    before, coef, alpha = fit.compare(), fit.map().coef.copy(), fit.penalized().estimator.alpha
    monkeypatch.setattr(summary, "_table", None)
    monkeypatch.setattr("bayesreg.estimates.tuning.cross_validation.cross_validate", None)
    spoiled = fit.compare()
    spoiled.iloc[:] = 0
    spoiled.attrs["notes"].append("mine")
    for each in (fit.summary(), fit.map().coef, fit.cross_validated().coef, fit.mean().coef):
        each.iloc[:] = 0
    fit.penalized().estimator.alpha = 0
    pd.testing.assert_frame_equal(fit.compare(), before)
    assert fit.compare().attrs == {"notes": []}
    assert fit.penalized().estimator.alpha == alpha
    np.testing.assert_array_equal(fit.map().coef, coef)
    np.testing.assert_array_equal(fit.cross_validated().coef, before["cv"])
    np.testing.assert_array_equal(fit.summary()["mean"][:4], before["mean"])


def test_a_fit_pickles_after_its_model_is_built(fit):
    assert fit.model is fit.model
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(fit)).summary(), fit.summary())


def test_r2_follows_its_definition(any_fit, flat):
    X, y, weights = any_fit.training_data()
    posterior = any_fit.idata["posterior"]
    fitted = X.to_numpy() @ flat(any_fit, "beta").T + (
        flat(any_fit, "intercept") if "intercept" in posterior else 0
    )
    w = np.ones(len(y)) if weights is None else weights.to_numpy()

    def variance(values):
        return w @ (values - w @ values / w.sum()) ** 2 / (len(y) - 1)

    if any_fit.classes:
        fitted = 1 / (1 + np.exp(-fitted))
        noise = np.mean(fitted * (1 - fitted), axis=0)
    elif isinstance(any_fit.family, br.StudentT):
        noise = variance(y.to_numpy()[:, None] - fitted)
    else:
        noise = flat(any_fit, "sigma") ** 2 if "sigma" in posterior else 8.0**2
    r2 = variance(fitted) / (variance(fitted) + noise)
    np.testing.assert_allclose(
        any_fit.r2()[["mean", "lower"]], [r2.mean(), np.quantile(r2, 0.025)], rtol=1e-8
    )


def test_r2_of_wide_data_follows_its_definition(wide_fit, flat):
    explained = np.var(wide_fit.training_data()[0].to_numpy() @ flat(wide_fit, "beta").T, axis=0, ddof=1)
    r2 = explained / (explained + flat(wide_fit, "sigma") ** 2)
    np.testing.assert_allclose(wide_fit.r2()[["mean", "median"]], [r2.mean(), np.median(r2)], rtol=1e-10)


def test_r2_needs_no_rows(dask_fit, fit):
    assert dask_fit.r2()["mean"] == pytest.approx(fit.r2()["mean"], abs=0.003)
