"""Curves, calibration, and drawing on the user's own axes."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.stats import binomtest

import bayesreg as br
from bayesreg.results.prediction.calibration import binned
from tests.plots.test_every_plot import assert_legible

QUICK = {"draws": 60, "chains": 2, "check": False, "seed": 1}
RIGHT = "bs(x, df=4) + `$z$` + log(dose) + site + seen"

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(2, 150))
    columns = {"x": x, "$z$": rng.integers(0, 2, 150), "dose": rng.lognormal(size=150), "y": x + noise}
    columns |= {"site": np.where(np.arange(150) == 0, "rare", rng.choice(["a", "b"], 150))}
    columns |= {"seen": pd.Timestamp("2024") + pd.to_timedelta(rng.integers(0, 400, 150), "D")}
    found = pd.DataFrame(columns).assign(ill=x + noise > 0, grade=pd.qcut(x + noise, 7, list("abcdefg")))
    return found.assign(
        y=found.y + 30 * (found.site == "rare"), time=np.exp(noise - x), n=4, hits=2 * (x > 0) + 1
    )


@pytest.fixture(scope="module")
def fit(table):
    return br.fit(f"y ~ {RIGHT}", table, **QUICK)


def drawn(figure, gid):
    return [line for axes in figure.axes for line in axes.lines if line.get_gid() == gid]


def test_a_curve_is_the_fit_s_own(fit):
    table, figure = fit.curve("x", by="$z$"), br.plots.curve(fit, "x", by="$z$")
    for gid, column in (("curve", "mean"), ("map", "map")):
        np.testing.assert_allclose(np.ravel([each.get_ydata() for each in drawn(figure, gid)]), table[column])
    (points,) = drawn(br.plots.curve(fit, "site"), "curve")
    np.testing.assert_allclose(points.get_xdata(), fit.curve("site")["mean"])


@pytest.mark.slow
@pytest.mark.parametrize("variable", ["x", "$z$", "dose", "site", "seen"])
def test_a_curve_is_legible(fit, variable, tmp_path):
    assert_legible(br.plots.curve(fit, variable, width=3.5))
    assert_legible(br.plots.curve(br.load(fit.save(tmp_path / "fit.nc")), variable))


@pytest.mark.parametrize(
    ("left", "options"),
    [("ill", {"family": br.Bernoulli()}), ("hits | trials(n)", {"family": br.Binomial()}), ("grade", {})],
)
def test_classes_have_curves_and_calibration(table, left, options):
    fit = br.fit(f"{left} ~ x + `$z$`", table, **QUICK, **options)
    assert_legible(br.plots.curve(fit, "x", by="$z$"))
    with pytest.warns(br.BayesregWarning, match="converge"):
        figure = br.plots.calibration(fit, folds=2)
    assert_legible(figure)
    assert len(drawn(figure, "bins")) == (7 if left == "grade" else 1)
    assert all(np.all((line.get_xydata() >= 0) & (line.get_xydata() <= 1)) for line in drawn(figure, "bins"))


def test_calibration_is_of_held_out_predictions(table):
    fit = br.fit("y ~ x", table[1:141], **QUICK)
    with pytest.warns(br.BayesregWarning, match="converge"):
        (line,) = drawn(br.plots.calibration(fit, folds=2), "bins")
    rows = pd.DataFrame({"predicted": fit.cross_predict(folds=2)["mean"], "y": table.y[1:141]})
    np.testing.assert_allclose(line.get_xydata(), rows.groupby(pd.qcut(rows.predicted, 7)).mean())
    with pytest.raises(br.BayesregError, match="relative hazards"):
        br.plots.calibration(br.fit("Surv(time, ill) ~ x", table, **QUICK))


def test_a_share_has_wilson_s_interval():
    trials = np.array([40.0, 40, 40])
    bins = binned(np.array([0.1, 0.5, 0.9]), np.array([0, 13, 38]) / trials, trials, trials, is_share=True)
    expected = [binomtest(k, 40).proportion_ci(method="wilson") for k in (0, 13, 38)]
    np.testing.assert_allclose(bins[["lower", "upper"]], expected, atol=1e-4)


@pytest.mark.parametrize(
    "plot",
    ["curve", "forest", "geometry", "map_vs_penalized", "mean_vs_map", "strength", "terms", "thresholding"],
)
def test_a_plot_of_one_panel_draws_on_the_axes_given(lasso, plot):
    figure = Figure((10, 6), layout="constrained")
    other, axes = figure.subplots(1, 2)
    arguments = {"curve": (lasso, "bmi"), "thresholding": ()}.get(plot, (lasso,))
    assert getattr(br.plots, plot)(*arguments, ax=axes) is figure
    assert (axes.has_data(), other.has_data(), figure.legends) == (True, False, [])
    assert figure.get_size_inches().tolist() == [10, 6]
    assert_legible(figure)


def test_axes_that_will_not_do_are_refused(lasso):
    with pytest.raises(br.BayesregError, match="2 panels"):
        br.plots.forest({"a": lasso, "b": lasso}, ax=Figure().subplots())
    with pytest.raises(br.BayesregError, match="matplotlib's Axes"):
        br.plots.terms(lasso, ax=Figure())


def test_the_default_geometry_has_its_map_at_a_corner(lasso):
    assert np.count_nonzero(drawn(br.plots.geometry(lasso), "map")[0].get_xydata()) == 1


def test_a_term_that_rests_on_a_few_rows_is_marked(fit):
    ticks = [each.get_text() for each in br.plots.terms(fit).axes[0].get_yticklabels()]
    assert [each for each in ticks if "†" in each] == ["† site ×3"]
