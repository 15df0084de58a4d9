"""Penalty factors that are learned from the rows, and must be learned again wherever rows are held out."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import bayesreg as br
from bayesreg.estimates.tuning.cross_validation import Fold, Split, splits_of
from bayesreg.validation.splits import assign_folds

pytestmark = pytest.mark.filterwarnings("ignore::bayesreg.ConvergenceWarning")
ADAPTIVE = {"penalty_factor": "adaptive"}
QUICK = {"seed": 1, "chains": 2, "draws": 200}


def sparse(n, p, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p))
    return X, 4 * X[:, 0] - 4 * X[:, 1] + rng.standard_normal(n)


def factors(*data, **options):
    return br.fit(*data, **ADAPTIVE, **options, seed=1, chains=1, draws=1).penalty_factor


@pytest.fixture(scope="module")
def on_noise():
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((100, 50)), rng.standard_normal(100)
    return {"plain": br.fit(X, y, **QUICK), "adaptive": br.fit(X, y, **ADAPTIVE, **QUICK)}


def test_with_many_rows_the_factors_are_those_of_least_squares():
    X, y = sparse(5000, 4)
    y += X[:, 2] + 0.5 * X[:, 3]
    size = np.abs(np.linalg.lstsq((X - X.mean(0)) / X.std(0), y)[0])
    np.testing.assert_allclose(factors(X, y), np.sqrt(np.mean(size**2)) / size, rtol=1e-3)


@pytest.mark.parametrize("shape", [(80, 6), (60, 100)])
@pytest.mark.parametrize("family", [br.Gaussian(), br.StudentT(), br.Bernoulli()], ids=str)
def test_the_factors_favour_the_signal_in_any_units(family, shape):
    X, y = sparse(*shape)
    y, other = (y > 0, y > 0) if family == br.Bernoulli() else (y, 1e4 * y + 7)
    found = factors(X, y, family=family)
    assert set(found.nsmallest(2).index) == {"x0", "x1"}
    units = np.geomspace(1e-5, 1e5, shape[1])
    np.testing.assert_allclose(factors((X + 3) * units, other, family=family), found, rtol=1e-6)


@pytest.mark.parametrize("standardize", ["sd", "l2", None])
@pytest.mark.parametrize("prior", [br.ParkCasella(2), br.Normal(0.5)], ids=str)
def test_the_mode_does_not_depend_on_units(prior, standardize):
    (X, y), units = sparse(50, 3), np.array([1e-3, 1, 1e3])
    options = {"prior": prior, "sigma": 1, "standardize": standardize, **ADAPTIVE}
    np.testing.assert_allclose(
        br.find_map(X * units, y, **options).coef * units, br.find_map(X, y, **options).coef
    )


def test_every_function_learns_the_same_factors():
    X, y = sparse(50, 4)
    table, given = pd.DataFrame(X).add_prefix("x").assign(y=y), {"penalty_factor": factors(X, y)}
    np.testing.assert_allclose(factors(dd.from_pandas(table, npartitions=3), "y"), given["penalty_factor"])
    assert br.penalty_for_bound(X, y, bound=2, **ADAPTIVE) == br.penalty_for_bound(X, y, bound=2, **given)
    first, second = (br.path(X, y, values=[1, 5], **each, **QUICK) for each in (ADAPTIVE, given))
    np.testing.assert_array_equal(first["map"], second["map"])
    estimator = br.BayesianRegressor(**ADAPTIVE, draws=10, random_state=1).fit(X, y)
    np.testing.assert_allclose(estimator.fit_.penalty_factor, given["penalty_factor"])


def test_a_first_estimate_of_zero_gives_a_finite_factor():
    X = np.tile([[1.0, 1], [1, -1], [-1, 1], [-1, -1]], (3, 1))
    assert factors(X, X[:, 0] + X[:, 0] * X[:, 1]).tolist() == pytest.approx([0.5**0.5, 1000])
    assert factors(X, X[:, 0] * X[:, 1]).tolist() == [1, 1]


def test_another_word_is_refused():
    with pytest.raises(br.BayesregError, match='or be "adaptive"'):
        br.fit(*sparse(20, 2), penalty_factor="adaptve")


def test_kfold_is_a_fit_of_the_other_rows_even_after_saving(tmp_path):
    X, y = sparse(40, 10)
    options = {"prior": br.ConjugateNormal(3), "sigma": 1, "seed": 1, **ADAPTIVE}
    fit = br.load(br.fit(X, y, **options).save(tmp_path / "fit.nc"))
    out = assign_folds(np.zeros(len(y)), 2, 0) == 0
    means = br.fit(X[~out], y[~out], **options).predict_draws(X[out], kind="mean").to_numpy()
    expected = np.log(norm.pdf(y[out], means).mean(axis=(0, 1)))
    assert fit.kfold(folds=2).elpd_i[out].sum() == pytest.approx(expected.sum(), abs=0.5)


def test_each_fold_of_cv_learns_its_own_factors(on_noise):
    regression = on_noise["adaptive"]._regression
    data, (training, held_out, *_) = regression.design.data, splits_of(regression)[0]
    prior = br.ParkCasella(5 * len(training) / len(data.y))
    mode = br.find_map(data.X[training], data.y[training], prior=prior, sigma=1, **ADAPTIVE)
    expected = np.mean((data.y[held_out] - mode.predict(data.X[held_out])) ** 2)
    fold = Fold(regression, "lasso", Split(training, held_out))
    assert fold.loss(br.Penalty(l1=5)) == pytest.approx(expected, rel=1e-5)


def test_pure_noise_does_not_make_the_adaptive_lasso_the_winner(on_noise):
    ranking = br.compare_models(on_noise, method="auto", folds=5)
    assert (ranking.attrs["method"], ranking.index[0]) == ("kfold", "plain")


@pytest.mark.filterwarnings("ignore:Pareto k")
def test_leave_one_out_says_what_it_cannot_allow_for(on_noise):
    with pytest.warns(br.BayesregWarning, match="cannot allow for adaptive"):
        on_noise["adaptive"].loo()
    with pytest.warns(br.BayesregWarning, match="cannot allow for adaptive"):
        assert "unduly favours 'adaptive'" in br.compare_models(on_noise).attrs["verdict"]


def test_the_report_is_not_flattered_either(on_noise, tmp_path):
    page = on_noise["adaptive"].report(tmp_path / "report.html").read_text(encoding="utf-8")
    assert "No better than guessing the mean." in page
    assert "overstate the evidence" in page
