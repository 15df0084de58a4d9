"""Inputs on which regression tools tend to fail, through the public interface alone."""

import json
import re

import h5py
import numpy as np
import pandas as pd
import pytest

import bayesreg as br

QUICK = {"draws": 50, "chains": 2, "seed": 1, "check": False}
NAMES = ["b-foo", "fixed acidity", "CO(GT)", "1377", "km/h", "σ²", "$a$", "chain", "sigma"]


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.uniform(1, 9, 30), "g": list("abc") * 10, "unused": rng.normal(size=30)})
    return table.assign(y=table.x + (table.g == "b") + rng.normal(size=30))


@pytest.mark.slow
def test_awkward_names_go_unchanged_from_a_file_to_a_plot(tmp_path):
    rng = np.random.default_rng(0)
    pd.DataFrame(rng.normal(size=(40, 10)), columns=[*NAMES, "y"]).to_csv(tmp_path / "t.csv", index=False)
    table = br.read_table(tmp_path / "t.csv")
    fit = br.load(br.fit("y ~ .", table, **QUICK).save(tmp_path / "fit.nc"))
    assert fit.mean().coef.index.tolist() == NAMES
    assert all(name in str(fit) for name in NAMES)
    figure = br.plots.forest(fit)
    figure.canvas.draw()
    assert {text.get_text().replace(r"\$", "$") for text in figure.axes[0].get_yticklabels()} == set(NAMES)


@pytest.mark.slow
def test_a_pair_plot_of_ten_coefficients_says_how_many_it_shows(diabetes):
    from matplotlib.text import Text

    figure = br.plots.pair(br.fit(*diabetes, **QUICK))
    notes = " ".join(text.get_text() for text in figure.findobj(Text))
    shown = int(re.search(r"The (\d) largest of 10 coefficients", notes)[1])
    assert len(figure.axes) <= shown**2 <= 36


def test_a_gap_each_in_the_response_a_predictor_and_an_unused_column(table):
    for row, name in enumerate(["y", "x", "unused"]):
        table.loc[row, name] = np.nan
    with pytest.raises(br.BayesregError, match=r"2 of 30 rows.*'x' \(1\) and 'y' \(1\)"):
        br.fit("y ~ x + g", table, **QUICK)
    fit = br.fit("y ~ x + g", table, missing="drop", **QUICK)
    assert "28 rows (2 dropped)" in str(fit)
    pd.testing.assert_series_equal(fit.mean().coef, br.fit("y ~ x + g", table[2:], **QUICK).mean().coef)


def test_four_rows_predict_one_and_then_seven():
    X = pd.DataFrame({"x1": [-1, -1, 1, 1], "x2": [-1, 1, -1, 1]})
    fit = br.fit(X, [-2, -2.2, 1.8, 2.4], prior=br.Laplace(1), sigma=1, **QUICK)
    new = pd.DataFrame({"x1": np.linspace(-2, 2, 7), "x2": 0.5})
    one, seven = fit.predict(new[:1]), fit.predict(new)
    assert (len(one), len(seven)) == (1, 7)
    pd.testing.assert_frame_equal(one, seven[:1])


@pytest.mark.parametrize("engine", ["gibbs", pytest.param("nuts", marks=pytest.mark.slow)])
def test_a_response_of_pure_noise_converges_or_says_what_to_do(engine, recwarn):
    import arviz as az

    rng = np.random.default_rng(0)
    fit = br.fit(rng.normal(size=(100, 10)), rng.normal(size=100), engine=engine, seed=1, cores=1)
    said = " ".join(str(each.message) for each in recwarn if each.category is br.ConvergenceWarning)
    if engine == "nuts" and (diverged := int(fit.idata.sample_stats["diverging"].sum())):
        assert f"{diverged:,}" in said
        assert "gibbs" in said
    if engine == "gibbs" or not said:
        summary = az.summary(fit.idata, var_names=["beta", "sigma", "lam"], round_to="none")
        assert summary.r_hat.max() <= 1.01
        assert summary.ess_bulk.min() >= 400
    else:
        assert "Fit again with" in said


def texts_in(saved, path=()):
    """The path to each piece of text in JSON data."""
    if isinstance(saved, str):
        yield path
    elif isinstance(saved, dict | list):
        for key, value in saved.items() if isinstance(saved, dict) else enumerate(saved):
            yield from texts_in(value, (*path, key))


@pytest.mark.slow
def test_no_text_in_a_saved_encoding_is_run_by_load_or_predict(table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    formula = "log(y + 9) ~ bs(x, df=4, extrapolation='extend') + C(g, reference='a')"
    path = br.fit(formula, table, **QUICK).save("fit.nc")
    with h5py.File(path) as file:
        original = file.attrs["bayesreg_settings"]
    code, refused = "__import__('pathlib').Path('ran').touch()", 0
    for *parents, last in texts_in(json.loads(original)["encoder"]):
        settings = json.loads(original)
        place = settings["encoder"]
        for key in parents:
            place = place[key]
        place[last] = code
        with h5py.File(path, "r+") as file:
            file.attrs["bayesreg_settings"] = json.dumps(settings)
        try:
            br.load(path).predict(table)
        except br.BayesregError:
            refused += 1
    assert refused >= 10  # so the edits did reach the loader
    assert not (tmp_path / "ran").exists()
