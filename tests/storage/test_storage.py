import json
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import bayesreg as br
from bayesreg.families import FAMILIES
from bayesreg.priors import PRIORS

FIXTURE = Path(__file__).parents[1] / "fixtures" / "format-1.nc"
NAMES = [
    "b-foo",
    "fixed acidity",
    "CO(GT)",
    "1377",
    "km/h",
    "σ²",
    "$a$",
    "chain",
    "sigma",
    "<b>",
    "a\nb",
    "nan",
]


def block(prior):
    return {"prior": prior, "name": "rest", "columns": None, "is_scaled": True}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "fit.nc"


def assert_same(loaded, fit):
    assert loaded.idata.identical(fit.idata)
    for name in ("prior", "rule", "family", "classes", "sampling", "usage"):
        assert getattr(loaded, name) == getattr(fit, name)
    assert loaded._regression.sigma == fit._regression.sigma


@pytest.mark.slow
def test_a_loaded_fit_does_all_that_it_did(any_fit, table, path):
    loaded = br.load(any_fit.save(path, rows=True))
    assert_same(loaded, any_fit)
    assert repr(loaded) == repr(any_fit)
    for result in (br.Fit.compare, br.Fit.predict, lambda fit: fit.predict(table, kind="mean"), br.Fit.r2):
        np.testing.assert_allclose(result(loaded), result(any_fit), rtol=1e-9, atol=1e-12)
    assert loaded.predict().index.equals(table.index)
    assert loaded.compare().attrs == any_fit.compare().attrs
    assert loaded._loo().elpd == pytest.approx(any_fit._loo().elpd, rel=1e-12)


HYPERPRIORS = [
    br.Gamma(2, 1),
    br.GammaOnSquare(1, 2),
    br.InverseGammaOnSquare(2, 3),
    br.HalfNormal(2),
    br.HalfCauchy(3),
]


@pytest.mark.parametrize(
    "options",
    [{"prior": prior()} for prior in PRIORS.values()]
    + [{"prior": br.ParkCasella(each), "sigma": each} for each in HYPERPRIORS]
    + [
        {"prior": br.ConjugateNormal(br.R2(2, 3)), "standardize": None},
        {"prior": br.Normal(1), "standardize": "l2"},
    ],
    ids=lambda options: str(options["prior"]),
)
def test_every_prior_survives(make, path, options):
    fit = make(draws=5, **options)
    loaded = br.load(fit.save(path, rows=True))
    assert_same(loaded, fit)
    np.testing.assert_array_equal(
        loaded._regression.design.scaling.scale, fit._regression.design.scaling.scale
    )


def test_a_newly_listed_prior_and_family_survive_whatever_their_fields(make, path, monkeypatch):
    @dataclass(frozen=True)
    class NewPrior(br.Laplace):
        groups: int = 1
        label = "new-prior"

    @dataclass(frozen=True)
    class NewFamily(br.Gaussian):
        kind: str = "plain"
        trials: int = 1
        exact: bool = False
        offset: float | None = 0.0
        dispersion: object = 1.0
        label = "new-family"

    monkeypatch.setitem(PRIORS, NewPrior.label, NewPrior)
    monkeypatch.setitem(FAMILIES, NewFamily.label, NewFamily)
    fit = make(
        draws=5, prior=NewPrior(1.0, np.int64(3)), family=NewFamily("1.5", 7, True, None, br.Gamma(2, 1))
    )
    loaded = br.load(fit.save(path, rows=True))
    assert_same(loaded, fit)
    assert repr(loaded.family) == repr(fit.family)


def test_a_rule_cannot_stand_for_a_saved_strength(make, path):
    make(draws=5, prior=br.ParkCasella(1.0)).save(path, rows=True)
    with h5py.File(path, "r+") as file:
        settings = json.loads(file.attrs["bayesreg_settings"])
        settings["blocks"][0]["prior"]["lam"] = "eb"
        file.attrs["bayesreg_settings"] = json.dumps(settings)
    with pytest.raises(br.BayesregError, match="lam is neither a number"):
        br.load(path)


@pytest.mark.parametrize("rule", ["eb", "cv-1se"])
def test_a_rule_and_its_sigma_survive(make, path, rule):
    fit = make(prior=br.ParkCasella(rule), draws=100)
    loaded = br.load(fit.save(path, rows=True))
    assert (loaded.rule, loaded.map().penalty, loaded.map().note) == (rule, fit.map().penalty, fit.map().note)


@pytest.mark.parametrize("order", ["C", "F"])
def test_the_rows_come_back_in_their_order_in_memory(order, path):
    """Another order would round the products differently."""
    rng = np.random.default_rng(1)
    X = np.array(rng.normal(size=(200, 6)), order=order)
    fit = br.fit(X, X[:, 0] + rng.standard_t(3, 200), family=br.StudentT(), draws=100, check=False, seed=1)
    loaded = br.load(fit.save(path, rows=True))
    assert loaded._posterior.design.data.X.strides == fit._posterior.design.data.X.strides == X.strides
    assert loaded.map().coef.equals(fit.map().coef)


def test_a_dask_fit_survives_without_rows(dask_fit, table, path):
    loaded = br.load(dask_fit.save(path, rows=True))
    assert_same(loaded, dask_fit)
    assert "X" not in xr.load_datatree(path)["bayesreg_data"]
    pd.testing.assert_frame_equal(loaded.predict(table), dask_fit.predict(table))
    pd.testing.assert_series_equal(loaded.map().coef, dask_fit.map().coef)


@pytest.mark.slow
def test_added_groups_survive_and_arviz_opens_the_file(make, path):
    import arviz

    fit = make(draws=100)
    fit.add_log_likelihood(), fit.add_posterior_predictive(), fit.add_prior_predictive(sigma=1, draws=5)
    fit.idata["sample_stats"] = xr.Dataset({"diverging": (("chain", "draw"), np.eye(4, 100, dtype=bool))})
    loaded = br.load(fit.save(path, rows=True))
    assert_same(loaded, fit)
    assert loaded.diagnostics().divergences == 4
    assert_same(br.load(loaded.save(path, rows=True)), fit)  # over the file that it came from
    with arviz.from_netcdf(path) as tree:
        assert arviz.summary(tree, var_names="sigma", round_to="none")["mean"].item() == pytest.approx(
            fit.summary().loc["sigma", "mean"]
        )


def test_awkward_names_and_labels_survive(path):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(30, 13)), pd.date_range("2020", periods=30), [*NAMES, "y/x"])
    fit = br.fit(data, "y/x", seed=2**70, draws=20, check=False)
    loaded = br.load(fit.save(path, rows=True))
    assert_same(loaded, fit)
    assert loaded.compare().index.tolist() == NAMES
    pd.testing.assert_frame_equal(loaded.predict(data), fit.predict(data))


@pytest.mark.slow
def test_a_loaded_fit_reports_as_before(fit, path, tmp_path):
    pages = [
        each.report(tmp_path / "report.html", title="Mine").read_text("utf-8")
        for each in (fit, br.load(fit.save(path, rows=True)))
    ]
    assert "<title>Mine" in pages[0]
    assert pages[0].splitlines() == pages[1].splitlines()


def test_the_file_of_the_first_release_still_loads():
    """The values come from the file's own arrays, and from the release that wrote it."""
    fit = br.load(FIXTURE)
    assert fit.prior == br.ParkCasella(br.GammaOnSquare(1, 1.78))
    assert (fit.sampling.chains, fit.sampling.draws, fit.sampling.seed) == (2, 50, 1)
    assert fit.mean().coef.index.tolist() == ["log(dose)", "age", "site[east]", "site[north]", "site[west]"]
    with h5py.File(FIXTURE) as file:
        mean = file["posterior/intercept"][:].mean() + file["posterior/beta"][:].mean((0, 1)) @ [
            1,
            40,
            0,
            1,
            0,
        ]
    found = fit.predict({"dose": np.e, "age": 40, "site": "north"}, weights=2)
    assert found["mean"].item() == pytest.approx(mean)
    np.testing.assert_allclose(found, [[4.955627843, 4.302359853, 5.616481801]], rtol=1e-8)
    np.testing.assert_allclose(
        fit.map().coef, [2.091076175, 0.04487060793, -0.1842556749, 0.8924383688, 0.0], rtol=1e-8
    )


def test_saving_keeps_a_link_and_the_permissions(fit, path, tmp_path):
    path.touch(0o600)
    (link := tmp_path / "latest.nc").symlink_to(path)
    fit.save(link, rows=True)
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o600
    assert_same(br.load(path), fit)


def test_a_name_may_start_with_a_tilde(fit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert_same(br.load(fit.save("~old.nc", rows=True)), fit)


def test_a_fit_whose_draws_were_thinned_is_refused_when_saved_and_not_when_loaded(make, path):
    fit = make()
    before = fit.save(path, rows=True).read_bytes()
    fit.idata["posterior"] = fit.idata["posterior"].isel(draw=slice(None, None, 2))
    with pytest.raises(br.BayesregError, match=r"has been changed.*to_netcdf"):
        fit.save(path, rows=True)
    assert path.read_bytes() == before


def test_a_wrong_place_is_named(fit, tmp_path):
    for request, cause in [
        (lambda: fit.save(tmp_path / "absent" / "fit.nc", rows=True), "no folder"),
        (lambda: fit.save(tmp_path, rows=True), "not an ordinary file"),
        (lambda: br.load(tmp_path / "absent.nc"), "no file"),
        (lambda: br.load(None), "name of a file"),
    ]:
        with pytest.raises(br.BayesregError, match=cause):
            request()


@pytest.mark.parametrize("share", [0, 0.001, 0.5, 0.999])
def test_a_truncated_file_is_refused(path, share):
    whole = FIXTURE.read_bytes()
    path.write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(br.BayesregError, match="truncated"):
        br.load(path)


def test_a_changed_digit_in_the_draws_is_noticed(fit, flat, path):
    content = bytearray(fit.save(path, rows=True).read_bytes())
    content[content.index(flat(fit, "sigma")[:2].tobytes())] ^= 1
    path.write_bytes(content)
    with pytest.raises(br.BayesregError, match="damaged"):
        br.load(path)


def test_foreign_files_are_refused(fit, table, path):
    for write, cause in [
        (table.to_csv, "not a saved fit"),
        (table.to_pickle, "not a saved fit"),
        (fit.idata.to_netcdf, "not written by fit.save"),
    ]:
        write(path)
        with pytest.raises(br.BayesregError, match=cause):
            br.load(path)


def test_a_newer_format_asks_for_an_upgrade(path):
    xr.Dataset(attrs={"bayesreg_format": 99, "bayesreg_version": "9.0"}).to_netcdf(path, engine="h5netcdf")
    with pytest.raises(br.BayesregError, match=r"newer bayesreg \(9.0\).*Upgrade"):
        br.load(path)


@pytest.mark.parametrize(
    "change",
    [
        {"blocks": [block({"kind": "os.system"})]},
        {"blocks": []},
        {"blocks": [block({"kind": "normal", "scale": 1.0}) | {"columns": [0, 99]}]},
        {"blocks": [block({"kind": "normal", "scale": 1.0})] * 2},
        {"blocks": [block({"kind": "laplace", "scale": {"kind": "eval"}})]},
        {"blocks": [block({"kind": "laplace", "scale": -1})]},
        {"blocks": [block({"kind": "laplace", "scale": {"kind": "HalfNormal", "scale": 1}})]},
        {"blocks": [block({"kind": "park-casella", "lam": 1.0})], "sigma": 0},
        {"blocks": [block({"kind": "park-casella", "lam": [1.0]})]},
        {"sigma": "1.0"},
        {"sigma": 1.0},
        {"family": {"kind": "bernoulli"}},
        {"rows": 7},
        {"standardize": "print(1)"},
        {"encoder": {}},
        {"sampling": None},
        {"choice": {"rule": "mine", "sigma": "x"}},
    ],
    ids=str,
)
def test_changed_settings_are_refused(path, change):
    path.write_bytes(FIXTURE.read_bytes())
    with h5py.File(path, "r+") as file:
        file.attrs["bayesreg_settings"] = json.dumps(json.loads(file.attrs["bayesreg_settings"]) | change)
    with pytest.raises(br.BayesregError, match="damaged"):
        br.load(path)
