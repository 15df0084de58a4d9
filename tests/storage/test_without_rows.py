"""A fit is saved without its rows unless they are asked for, and takes them back from the same table."""

import copy
import json
import pickle
import re
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import bayesreg as br
from tests.fixtures.recording import NEW_ROWS, record
from tests.fixtures.write import WITHOUT_ROWS, cases
from tests.storage.test_released_fits import assert_as_recorded

FOLDER = Path(__file__).parents[1] / "fixtures" / "format-3"
CASES = cases()[3]
BUILT_IN = [
    pytest.param(name, marks=[] if name in WITHOUT_ROWS[:6] else pytest.mark.slow)
    for name in CASES
    if name != "own-model"
]
BOTH_CURES = r"br\.load\(path, data=table\).*rows=True"
QUICK = {"chains": 2, "draws": 50, "seed": 0, "check": False}


def both(name, folder):
    whole = br.load(FOLDER / f"{name}.nc")
    return whole, br.load(whole.save(folder / "fit.nc"))


def page(fit, path):
    """Its text, less what is said of held-out rows and of the file's contents."""
    text = fit.report(path, folds=False).read_text("utf-8")
    return re.sub(r"(?s)<section[^>]*id=\"checks\".*?</section>", "", text)


@pytest.fixture
def patients():
    rng, n = np.random.default_rng(0), 83
    table = pd.DataFrame(rng.normal(50, 9, (n, 3)), [f"Patient-{k}-Zed" for k in range(n)], ["a", "b", "c"])
    table["ward"] = np.where(np.arange(n) == 7, "rare", rng.choice(["east", "west"], n))
    return table.assign(y=table.a - table.b + rng.normal(size=n))


def all_numbers(path):
    tree = xr.load_datatree(path)
    arrays = [each.to_numpy() for node in tree.subtree for each in node.variables.values()]
    in_settings = re.findall(r"-?\d+\.\d+", tree.attrs["bayesreg_settings"])
    return np.concatenate([np.array(in_settings, float), *(a.ravel() for a in arrays if a.dtype.kind == "f")])


@pytest.mark.slow
@pytest.mark.parametrize("name", BUILT_IN)
def test_a_fit_without_rows_gives_the_same_results(name, tmp_path):
    whole, bare = both(name, tmp_path)
    names_an_id = name == "repeating-id"  # in its verdict on the chains, where the saved fit has a digest
    assert repr(bare) == repr(whole) or names_an_id
    for result in ("summary", "compare", "terms", *["checks"] * (not names_an_id)):
        ours, theirs = (getattr(fit, result)() for fit in (bare, whole))
        pd.testing.assert_frame_equal(ours, theirs, rtol=1e-9)
        assert ours.attrs == theirs.attrs
    ours, theirs = (record(fit)["numbers"] for fit in (bare, whole))
    assert ours.keys() == theirs.keys() - {"training", "loo"}
    ours.pop("survival", None)  # whose baseline is coarser; test_cox.py holds it to the whole one
    for result, numbers in ours.items():
        np.testing.assert_allclose(numbers, theirs[result], rtol=1e-9, err_msg=result)
    if "map" in ours:
        assert repr(bare.map()) == repr(whole.map())
        offset = 0.0 if name == "poisson" else None
        rows = (
            NEW_ROWS.assign(first=1, second=0, third=2, fourth=0, fifth=0) if name == "sparse" else NEW_ROWS
        )
        new = (fit.map().predict(rows, offset=offset) for fit in (bare, whole))
        np.testing.assert_allclose(*new, rtol=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("name", BUILT_IN)
def test_a_fit_without_rows_gives_the_same_report(name, tmp_path, monkeypatch):
    monkeypatch.setattr("bayesreg.report.page.gallery", lambda views: {})
    whole, bare = both(name, tmp_path)
    assert page(bare, tmp_path / "r.html") == page(whole, tmp_path / "r.html")


@pytest.mark.slow
@pytest.mark.parametrize("name", [each for each in BUILT_IN if "dask" not in each.values[0]])
def test_the_table_restores_everything(name, tmp_path):
    _, table, options = CASES[name]
    whole = br.load(FOLDER / f"{name}.nc")
    fit = br.load(whole.save(tmp_path / "fit.nc"), data=table, offset=options.get("offset"))
    assert_as_recorded(fit, FOLDER / f"{name}.nc")
    assert fit.usage == whole.usage
    pd.testing.assert_frame_equal(fit.training_data()[0], whole.training_data()[0])
    pd.testing.assert_frame_equal(fit.compare(), whole.compare(), atol=1e-9)
    assert (
        fit.idata["observed_data"]["y"].to_numpy().tolist()
        == whole.idata["observed_data"]["y"].to_numpy().tolist()
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", ["park-casella", "imputed-clusters", "own-model"])
def test_the_draws_are_plotted_and_reported_in_full(name, tmp_path):
    _, bare = both(name, tmp_path)
    for plot in (br.plots.marginals, br.plots.forest, br.plots.trace, br.plots.terms):
        assert plot(bare).axes
    text = bare.report(tmp_path / "r.html").read_text("utf-8")
    assert "saved without its rows" in text
    assert "Chains that have converged overlap" in text


@pytest.mark.parametrize("name", ["park-casella", "bernoulli"])
def test_what_needs_the_rows_names_both_ways_to_them(name, tmp_path):
    whole, bare = both(name, tmp_path)
    for needs in (
        *(bare.loo, bare.kfold, bare.cross_predict, bare.predict, bare.training_data, bare.select),
        *(bare.add_log_likelihood, bare.add_posterior_predictive, bare.add_prior_predictive),
        lambda: bare.model,
        lambda: bare.map(kind="joint"),
        lambda: bare.cross_validated(folds=3),
        lambda: bare.save(tmp_path / "again.nc", rows=True),
        lambda: br.compare_models({"a": bare, "b": whole}),
        lambda: br.plots.predictive(bare),
        lambda: br.plots.paths(bare),
        lambda: br.plots.geometry(bare),
    ):
        with pytest.raises(br.BayesregError, match=BOTH_CURES):
            needs()


@pytest.mark.slow
@pytest.mark.parametrize("missing", ["drop", "impute"])
def test_the_file_holds_no_value_or_label_of_any_row(patients, missing, tmp_path):
    patients.iloc[:9, 2] = np.nan
    fit = br.fit("y ~ .", patients, missing=missing, **QUICK)
    fit.add_log_likelihood(), fit.add_posterior_predictive(), fit.add_prior_predictive(sigma=1, draws=5)
    cells = patients.dropna().select_dtypes("number").to_numpy().ravel()
    for rows in (True, False):
        path = fit.save(tmp_path / "fit.nc", rows=rows)
        tree = xr.load_datatree(path)
        assert np.isin(cells, all_numbers(path)).any() == rows
        assert (b"-Zed" in path.read_bytes()) == rows
        assert any(fit.usage.rows_used in node.sizes.values() for node in tree.subtree) == rows
    assert "log_likelihood" in fit.idata.children


def test_no_product_with_a_rare_level_is_saved(patients, tmp_path):
    """The covariances of an indicator that marks one row are that row's values, less the means."""
    fit = br.load(br.fit("y ~ .", patients, missing="impute", **QUICK).save(tmp_path / "fit.nc"))
    design = fit._regression.design
    factor, rare = design.encoder.joint.factor.toarray(), design.names.index("ward[rare]")
    assert np.count_nonzero(factor[rare]) == np.count_nonzero(factor[:, rare]) == 1
    assert "root" not in xr.load_datatree(tmp_path / "fit.nc")["bayesreg_data"]


def test_the_model_of_a_wide_table_s_gaps_is_too_small_to_hold_it():
    rng = np.random.default_rng(0)
    X = rng.binomial(2, 0.4, (40, 300)).astype(float)
    joint = br.find_map(
        X, rng.normal(size=40), prior=br.Normal(1), sigma=1, missing="impute"
    )._outline.encoder.joint
    assert joint.factor.nnz < X.size / 10


@pytest.mark.slow
def test_a_group_s_basis_does_not_show_a_rare_row(patients, tmp_path):
    table = patients.assign(odd=(np.arange(83) == 7) * 1.0)
    prior = br.GroupLasso(groups=dict.fromkeys(["a", "b", "odd"], "all"))
    fit = br.fit("y ~ a + b + odd + c", table, prior=prior, **QUICK)
    bare = br.load(fit.save(tmp_path / "fit.nc"))
    (basis,), drawn = bare._regression.design.scaling.bases, bare.idata["posterior"]
    np.testing.assert_array_equal(basis.forward, np.eye(3))
    np.testing.assert_allclose(drawn["beta_scaled"], drawn["beta"] * fit._regression.design.x_sd)
    pd.testing.assert_frame_equal(bare.compare(), fit.compare())


@pytest.mark.slow
def test_ids_that_became_clusters_unasked_are_saved_as_digests(patients, tmp_path):
    table = patients.assign(patient_id=[f"Name{k % 60}Zed" for k in range(83)])
    with pytest.warns(br.BayesregWarning, match="id that repeats"):
        fit = br.fit(table, "y", **QUICK)
    path = fit.save(tmp_path / "fit.nc")
    assert b"Zed" not in path.read_bytes()
    pd.testing.assert_frame_equal(br.load(path).predict(table), fit.predict(table))
    pd.testing.assert_frame_equal(br.load(path, data=table).cluster_effects(), fit.cluster_effects())


@pytest.mark.slow
def test_a_model_with_imputations_and_no_intercept_knows_its_table(patients, tmp_path):
    patients.iloc[:20, 0] = np.nan
    fit = br.fit(patients, "y", intercept=False, missing="impute", **QUICK)
    path = fit.save(tmp_path / "fit.nc")
    for again in (br.load(path), br.load(path, data=patients)):
        pd.testing.assert_frame_equal(again.terms(), fit.terms())


def test_the_dates_must_be_the_same_too(tmp_path):
    table, path = CASES["forwards"][1], FOLDER / "forwards-without-rows.nc"
    with pytest.raises(br.BayesregError, match="not the table"):
        br.load(path, data=table.assign(seen=table.seen[::-1].to_numpy()))
    with pytest.raises(br.BayesregError, match="lacks the dates in 'seen'"):
        br.load(path, data=table.drop(columns="seen"))


@pytest.mark.slow
def test_a_user_s_variables_of_each_row_are_left_out(tmp_path):
    whole, bare = both("own-model", tmp_path)
    assert "mu" in whole.idata["posterior"]
    assert "mu" not in bare.idata["posterior"]
    pd.testing.assert_frame_equal(bare.summary(), whole.summary())
    with pytest.raises(br.BayesregError, match="from_idata"):
        br.load(tmp_path / "fit.nc", data=CASES["own-model"][1])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda table: table[1:], "82 usable rows, and the fit had 83"),
        (lambda table: table.assign(b=table.b + (np.arange(83) == 5) * 0.01), "differs in 'b'"),
        (lambda table: table.assign(y=table.y[::-1].to_numpy()), "another order, or edited"),
        (lambda table: table[::-1], "another order"),
        (lambda table: table.drop(columns="a"), "no column 'a'"),
        (lambda table: table.drop(columns="y"), r"data=\(X, y\)"),
    ],
)
@pytest.mark.parametrize("rows", [False, True])
def test_another_table_is_refused(patients, change, cause, rows, tmp_path):
    path = br.fit("y ~ .", patients, **QUICK).save(tmp_path / "fit.nc", rows=rows)
    with pytest.raises(br.BayesregError, match=cause):
        br.load(path, data=change(patients))


def test_the_same_table_is_known_after_a_text_file_and_with_other_columns(patients, tmp_path):
    fit = br.fit("y ~ a + log(b) + ward", patients, **QUICK)
    patients.assign(c="x", more=1).iloc[:, ::-1].to_csv(tmp_path / "t.csv", float_format="%.14g")
    again = br.load(fit.save(tmp_path / "fit.nc"), data=pd.read_csv(tmp_path / "t.csv"))
    np.testing.assert_allclose(again.predict(), fit.predict(), rtol=1e-9)


@pytest.mark.slow
def test_arrays_and_weights_are_given_again_as_they_were(patients, tmp_path):
    X, y, weights = patients[["a", "b"]].to_numpy(), patients.y, np.linspace(1, 2, 83)
    fit = br.fit(X, y, weights=weights, **QUICK)
    path = fit.save(tmp_path / "fit.nc")
    pd.testing.assert_frame_equal(br.load(path, data=(X, y), weights=weights).predict(), fit.predict())
    with pytest.raises(br.BayesregError, match="give them again as weights="):
        br.load(path, data=(X, y))
    with pytest.raises(br.BayesregError, match="not the table"):
        br.load(path, data=(X, y), weights=weights[::-1])


@pytest.mark.parametrize("kind", [br.BayesianRegressor, br.BayesianClassifier])
def test_a_pickled_estimator_holds_no_rows(patients, kind):
    X, y = patients.drop(columns="y"), patients.y if kind is br.BayesianRegressor else patients.y > 0
    folds = pd.Series([f"Site{k % 3}Zed" for k in range(83)], patients.index)
    with warnings.catch_warnings(action="ignore"):
        estimator = kind(chains=2, draws=50, random_state=0, check=False, folds=folds).fit(X, y)
    content = pickle.dumps(estimator)
    cells = patients.select_dtypes("number").to_numpy().ravel()
    assert not any(cell.tobytes() in content for cell in cells)
    assert all(cell.tobytes() in pickle.dumps(estimator.fit_) for cell in patients.a.to_numpy()[:3])
    again = pickle.loads(content)
    np.testing.assert_array_equal(again.predict(X), estimator.predict(X))
    np.testing.assert_allclose(again.feature_importances_, estimator.feature_importances_)
    pd.testing.assert_frame_equal(again.fit_.compare(), estimator.fit_.compare())
    assert b"Zed" not in content
    assert len(copy.deepcopy(estimator).fit_.predict()) == len(copy.copy(estimator).fit_.predict()) == len(X)


@pytest.mark.parametrize("part", ["kept", "margins", "scaling"])
def test_a_damaged_part_is_refused(part, tmp_path):
    tree = xr.load_datatree(FOLDER / "group-lasso-without-rows.nc")
    tree.attrs["bayesreg_settings"] = json.dumps(json.loads(tree.attrs["bayesreg_settings"]) | {part: {}})
    tree.to_netcdf(tmp_path / "fit.nc", engine="h5netcdf")
    with pytest.raises(br.BayesregError, match="damaged"):
        br.load(tmp_path / "fit.nc")
