"""Unless its author asks, a report names no cluster and no row, and shows no row by itself."""

import base64
import re

import numpy as np
import pandas as pd
import pymc as pm
import pytest

import bayesreg as br
from bayesreg.cli import main
from bayesreg.plots._residuals import bin_means
from tests.report.reading import tables, text


@pytest.fixture(scope="module")
def visits():
    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(30), 8)
    table = pd.DataFrame({"patient": [f"ID{each:02}x" for each in patient], "dose": rng.normal(size=240)})
    table["y"] = table.dose + rng.normal(size=30)[patient] + rng.normal(size=240)
    table.loc[0, "patient"], table.loc[1:3, "dose"] = "ID00X", np.nan
    return table.set_axis([f"ID-visit-{each}" for each in range(240)])


@pytest.fixture(scope="module")
def unsettled(visits):
    """So short a run that the verdict names the worst parameter, which is some patient's effect."""
    with pytest.warns(br.BayesregWarning, match="differ only in case"):
        fit = br.fit("y ~ dose + (1 | patient)", visits, missing="drop", seed=1, draws=40, check=False)
    effects = fit.idata["posterior"]["cluster_effect"].to_numpy()
    effects[0, :, 7] += 10
    assert "ID" in fit.diagnostics().message
    return fit


def everything(page):
    """With the text of its figures."""
    figures = re.findall(r'src="data:image/svg\+xml;base64,([^"]*)"', page)
    svgs = [base64.b64decode(each).decode() for each in figures]
    return re.sub(r"base64,[^\"]*", "", " ".join([page.replace("<wbr>", ""), *svgs]))


@pytest.mark.slow
def test_no_patient_and_no_row_is_named(unsettled, tmp_path):
    page = everything(unsettled.report(tmp_path / "r.html", folds=3).read_text("utf-8"))
    assert "ID" not in page
    for kept in ("Dropped 3 rows", "an entry of cluster_effect", "differ only in case", "31 clusters of"):
        assert kept in page
    assert "outside its interval" not in page


@pytest.mark.slow
def test_the_author_can_ask_for_them(unsettled, tmp_path):
    page = unsettled.report(tmp_path / "r.html", folds=False, individuals=True).read_text("utf-8")
    assert len(tables(page, "Clusters")[0]) == 30
    for shown in ("ID-visit-1", "ID00X", "outside its interval"):
        assert shown in everything(page)


@pytest.mark.slow
def test_the_command_has_the_same_default(visits, tmp_path, page_of):
    visits[1:].to_csv(data := tmp_path / "visits.csv", index=False)
    command = ["report", str(data), "--formula", "y ~ dose + (1 | patient)", "--missing", "drop"]
    command += ["--prior", "park-casella", "--no-held-out", "--out", str(page := tmp_path / "r.html")]
    for flags in ([], ["--individuals"]):
        assert main(command + flags) == 0
        assert ("ID" in everything(page.read_text("utf-8"))) == bool(flags)


@pytest.mark.slow
def test_the_entries_of_a_user_s_vector_are_not_named(visits, tmp_path):
    codes, patients = pd.factorize(visits.patient[4:])
    with br.build_model("y ~ dose", visits[4:], likelihood=False) as model:
        model.add_coord("patient", list(patients))
        mean = model["mu"] + pm.Normal("frailty", dims="patient")[codes]
        pm.Normal("y", mean, model["sigma"], observed=model["y_data"], dims="obs")
        fit = br.from_idata(pm.sample(30, tune=100, chains=2, random_seed=1, quiet=True), model, check=False)
    page = everything(fit.report(tmp_path / "r.html").read_text("utf-8"))
    assert "ID" not in page
    assert "The entries of frailty are not shown." in page
    assert "ID05x" in everything(fit.report(tmp_path / "r.html", individuals=True).read_text("utf-8"))


@pytest.mark.parametrize("family", [br.Gaussian(), br.Poisson(), br.Bernoulli()], ids=str)
def test_a_summary_of_residuals_has_at_most_ten_points(family):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 1))
    y = family.draw(rng, x[:, 0], 1.0, 1.0)
    fit = br.fit(x, y, family=family, seed=1, draws=100, check=False)

    def most_points(individuals):
        axes = br.plots.predictive(fit, individuals=individuals).axes[-1]
        return max(len(line.get_xdata()) for line in axes.lines)

    assert most_points(False) == 10
    assert most_points(True) > 300


@pytest.mark.parametrize("count", [5, 39, 40, 333])
def test_no_bin_is_so_small_that_it_shows_a_row(count):
    fitted = np.random.default_rng(0).normal(size=count).round(1)
    means, sizes = np.unique(bin_means(fitted), return_counts=True)
    assert sizes.min() >= min(count, 20)
    assert means @ sizes == pytest.approx(fitted.sum())
    assert len(means) > 5 or count < 100


def test_the_density_does_not_end_at_an_outlying_response():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(200, 1)), np.append(rng.normal(size=199), 14.3)
    fit = br.fit(x, y, seed=1, draws=100, check=False)
    (observed,) = [
        each
        for each in br.plots.predictive(fit, individuals=False).axes[0].lines
        if each.get_label() == "observed"
    ]
    grid, density = observed.get_data()
    assert grid.max() < 6
    assert np.trapezoid(density, grid) == pytest.approx(0.995, abs=0.01)


@pytest.mark.parametrize("rows", [1, 2])
def test_the_value_of_a_few_rows_is_neither_shown_nor_saved(rows, page_of, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"dose": 731.416 * (np.arange(60) < rows), "hit": rng.binomial(10, 0.5, 60), "m": 10}
    )
    saved = br.fit("hit | trials(m) ~ dose", table, seed=1, check=False).save(tmp_path / "fit.nc")
    assert "731.4" not in text(page_of(br.load(saved), folds=False))
    assert b"731.416" not in saved.read_bytes()
