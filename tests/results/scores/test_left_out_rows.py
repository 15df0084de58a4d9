"""Rows that are left out, by a fold or by a weight of 0, must not shape the fit of the others."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.stats import norm

import bayesreg as br
from bayesreg.estimates.tuning.cross_validation import Fold, Split, splits_of
from bayesreg.model_options import ModelOptions
from bayesreg.validation.splits import assign_folds

pytestmark = pytest.mark.filterwarnings("ignore::bayesreg.ConvergenceWarning")
FIXED = {"prior": br.ConjugateNormal(1), "sigma": 1}
IMPUTED = "y ~ log(a) + a:b + a * site"


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    a, b, site = np.exp(1.5 * rng.standard_normal(40)), rng.standard_normal(40), np.tile(list("pq"), 20)
    return pd.DataFrame({"a": a, "b": b, "site": site, "y": a + b + rng.standard_normal(40)})


@pytest.fixture
def gappy(table):
    return table.assign(a=table.a.mask(table.index % 3 == 0), site=table.site.mask(table.index % 4 == 1))


@pytest.mark.parametrize("saved", [False, True])
@pytest.mark.slow
def test_kfold_imputes_from_the_other_rows(gappy, saved, tmp_path):
    options = {**FIXED, "missing": "impute", "seed": 1}
    fit = br.fit(IMPUTED, gappy, **options)
    fit = br.load(fit.save(tmp_path / "fit.nc", rows=True)) if saved else fit
    out = assign_folds(np.zeros(len(gappy)), 2, 0) == 0
    apart = br.fit(IMPUTED, gappy[~out], **options)
    design = fit._regression.design
    part = design.take(np.flatnonzero(~out))
    np.testing.assert_allclose(part.stacked.data.X, apart.training_data()[0])
    held_out = design.data.take(np.flatnonzero(out), part.encoder)
    np.testing.assert_allclose(held_out.X, apart._regression.design.encoder.transform(gappy[out]))

    means = apart.predict_draws(gappy[out], kind="mean").to_numpy()
    expected = np.log(norm.pdf(gappy.y[out], means).mean(axis=(0, 1)))
    assert np.median(np.abs(fit.kfold(folds=2).elpd_i[out] - expected)) < 0.05


@pytest.mark.slow
def test_cv_imputes_from_the_other_rows(gappy, monkeypatch):
    monkeypatch.setattr("bayesreg.estimates.tuning.cross_validation._TABLES", None)  # as many as a fit has
    regression = ModelOptions(**FIXED, missing="impute").regression(IMPUTED, gappy)
    training, held_out, *_ = splits_of(regression)[0]
    apart = br.find_map(IMPUTED, gappy.iloc[training], **FIXED, missing="impute")
    expected = np.mean((gappy.y.iloc[held_out] - apart.predict(gappy.iloc[held_out])) ** 2)
    loss = Fold(regression, "ridge", Split(training, held_out)).loss(br.Penalty(l2=40 / len(training)))
    assert loss == pytest.approx(expected)


@pytest.mark.slow
def test_a_column_with_no_value_in_a_fold_is_constant_there(table):
    fit = br.fit("y ~ a + b", table.assign(b=table.b[:2]), **FIXED, missing="impute")
    part = fit._regression.design.take(np.arange(2, 40))
    assert part.constant.tolist() == [False, True]


@pytest.mark.parametrize("family", [br.Gaussian(), br.StudentT()], ids=str)
def test_a_baseline_of_one_row_can_be_held_out(table, family):
    table.loc[0, "site"] = "alone"
    options = {**FIXED, "penalty_factor": {"site": 0}, "family": family, "seed": 1}
    out = (folds := assign_folds(np.zeros(len(table)), 2, 0)) == folds[0]
    apart = br.fit("y ~ a + b + site", table[~out], **options)
    mean = apart.predict_draws(table[:1].assign(site="p"), kind="mean").to_numpy()
    expected = np.log(np.exp(family.log_density(table.y[0], mean, 1.0, 1.0)).mean())
    found = br.fit("y ~ a + b + site", table, **options).kfold(folds=2)
    assert found.elpd_i[0].item() == pytest.approx(expected, abs=0.1)


def test_cv_takes_a_baseline_of_one_row(table):
    def strength(level):
        data = table.assign(site=table.site.mask(table.index == 0, level))
        return br.fit(data, "y", prior=br.ParkCasella("cv"), sigma=1, penalty_factor={"site": 0}).prior.lam

    assert strength("alone") == pytest.approx(strength("zoo"))  # either way, the row is predicted as "p"


@pytest.mark.parametrize("missing", ["raise", "drop", "impute"])
@pytest.mark.parametrize("lazy", [False, True])
def test_zero_weights_equal_leaving_the_rows_out(table, lazy, missing):
    table["w"] = np.where(table.index < 4, 0, 1 + table.index % 3)
    table.loc[:3, ["a", "site", "y"]] = [[-1, "rare", 0], [np.nan, "p", 0], [1e9, None, 0], [1, "p", np.nan]]
    if missing != "raise":
        table.loc[10, "a"] = np.nan
    options = {"weights": "w", "missing": missing, "seed": 1, "draws": 20}
    whole, rest = (
        br.fit("y ~ log(a) + site", dd.from_pandas(each, npartitions=1) if lazy else each, **options)
        for each in (table, table[4:])
    )
    xr.testing.assert_allclose(*(each.idata["posterior"].to_dataset() for each in (whole, rest)), rtol=1e-9)
    assert (whole.usage.zero_weight, whole.usage.rows_used) == (4, rest.usage.rows_used)
    assert (whole.usage.dropped_for, whole.usage.imputed) == (rest.usage.dropped_for, rest.usage.imputed)
    assert "Left out 4 rows whose weight is 0." in whole.usage.lines()
    assert "4 of weight 0 left out" in repr(whole)


def test_weights_that_are_all_zero_are_refused(table):
    with pytest.raises(br.BayesregError, match="Every weight is 0"):
        br.fit(table, "y", weights=np.zeros(40))


@pytest.mark.parametrize("sigma", [1e-16, 1e-30])
def test_loo_calls_weights_of_rounding_error_unreliable(table, sigma):
    fit = br.fit("y ~ a + b", table, sigma=sigma, seed=1, draws=200)
    with pytest.warns(br.BayesregWarning, match="unreliable"):
        found = fit.loo()
    rss = np.sum((table.y - fit.least_squares().predict(table)) ** 2)
    assert found.elpd == pytest.approx(-rss / (2 * sigma**2))
