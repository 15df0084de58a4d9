"""The marks and curves are where the fit, or a closed form, puts them."""

import numpy as np
import pytest
from scipy import signal, stats

import bayesreg as br
from bayesreg.plots._chains import rank_gaps, rank_limits
from bayesreg.plots._figure import few_ticks, panels
from bayesreg.plots._geometry import loss
from bayesreg.plots._labels import labels
from bayesreg.plots._view import FitView


def drawn(axes, gid):
    (line,) = (line for line in axes.lines if line.get_gid() == gid)
    return np.asarray(line.get_xdata(), float), np.asarray(line.get_ydata(), float)


def note(figure):
    return figure.get_supxlabel().replace("\n", " ")


def test_the_forest_is_the_comparison_table(lasso, diabetes):
    (axes,) = br.plots.forest(lasso).axes
    names = [label.get_text() for label in axes.get_yticklabels()]
    table = lasso.compare().mul(diabetes[0].std(ddof=0), axis=0).loc[names]
    for kind in ("mean", "map", "penalized", "ols"):
        np.testing.assert_allclose(drawn(axes, kind)[0], table[kind])
    ends = np.array(axes.collections[0].get_segments())[..., 0]
    np.testing.assert_allclose(ends, table[["lower", "upper"]])
    assert table[["mean", "map"]].abs().max(axis=1).is_monotonic_decreasing


def test_fits_side_by_side_share_a_legend(lasso, made):
    (legend,) = br.plots.forest({"lasso": lasso, "ridge": made["ridge"]}).legends
    entries = ["posterior mean", "MAP", "scikit-learn lasso or ridge", "least squares"]
    assert [text.get_text() for text in legend.texts] == entries


def test_a_crowded_plot_says_how_many_it_shows(made):
    figure = br.plots.forest(made["wide"])
    assert "The 20 largest of 4,088 coefficients" in note(figure)
    fit = made["wide"]
    size = np.maximum(fit.mean().coef.abs(), fit.map().coef.abs()) * fit.training_data()[0].std(ddof=0)
    assert [label.get_text() for label in figure.axes[0].get_yticklabels()] == list(size.nlargest(20).index)


def test_the_marginal_and_its_prior_are_in_the_units_of_the_data():
    x, y = np.array([-3.0, -1, 1, 3]) * 10, np.array([-2, -2.2, 1.8, 2.4])
    fit = br.fit(x[:, None], y, prior=br.Normal(2), sigma=1, draws=5000, seed=1)
    (axes,) = br.plots.marginals(fit).axes
    prior_sd = 2 / x.std()
    at, height = drawn(axes, "prior")
    np.testing.assert_allclose(height, stats.norm.pdf(at, 0, prior_sd))
    precision = x @ x + prior_sd**-2
    at, height = drawn(axes, "posterior")
    exact = stats.norm.pdf(at, x @ y / precision, precision**-0.5)
    assert np.abs(height - exact).max() < 0.05 * exact.max()


def test_estimates_against_each_other(lasso, diabetes):
    table = lasso.compare().mul(diabetes[0].std(ddof=0), axis=0)
    (axes,) = br.plots.map_vs_penalized(lasso).axes
    np.testing.assert_allclose(drawn(axes, "points"), table[["penalized", "map"]].T)
    (axes,) = br.plots.mean_vs_map(lasso).axes
    np.testing.assert_allclose(drawn(axes, "points"), table.query("map != 0")[["map", "mean"]].T)
    np.testing.assert_allclose(drawn(axes, "zeros"), table.query("map == 0")[["map", "mean"]].T)


@pytest.mark.parametrize("kind", ["names", "ridge", "student", "binary"])
def test_the_map_is_the_best_point_of_the_constraint(made, kind):
    view = FitView(made[kind])
    (axes,) = br.plots.geometry(view.fit, coefs=view.design.names_of(two := np.array([3, 8]))).axes
    mode = np.ravel(drawn(axes, "map"))
    (edge,) = (patch.get_xy() for patch in axes.patches if patch.get_gid() == "constraint")
    around, at_mode = loss(view, two, edge[None])[0], loss(view, two, mode[None, None]).item()
    assert around.min() >= at_mode - 1e-9 * np.ptp(around)
    assert np.linalg.norm(edge[around.argmin()] - mode) < 0.02 * np.linalg.norm(mode)


def test_the_contours_are_of_the_rss(lasso, diabetes):
    X, y = diabetes
    moved = lasso.map().coef.copy()
    moved[["bmi", "s5"]] = [100.0, -200.0]
    before, after = (np.sum((y - y.mean() - X @ coef) ** 2) for coef in (lasso.map().coef, moved))
    point = (moved * X.std(ddof=0))[["bmi", "s5"]].to_numpy()
    assert loss(FitView(lasso), np.array([2, 8]), point[None, None]).item() == pytest.approx(after - before)


def test_a_contour_too_small_to_see_gets_an_inset(lasso):
    (inset,) = br.plots.geometry(lasso).axes[0].child_axes
    assert np.mean(inset.get_xlim()) == pytest.approx(drawn(inset, "map")[0])


@pytest.mark.slow
def test_the_three_paths_run_from_zero_to_least_squares(lasso, diabetes):
    ordinary = lasso.least_squares().coef * diabetes[0].std(ddof=0)
    figure = br.plots.paths(lasso)
    assert [axes.get_title("left") for axes in figure.axes] == ["Lasso", "Bayesian lasso", "Ridge"]
    for axes in figure.axes:
        lines = {line.get_label().strip(): line.get_ydata() for line in axes.lines}
        for name in ("bmi", "bp", "sex"):  # their posterior sds are about 3
            assert lines[name][0] == pytest.approx(0, abs=0.5)
            assert lines[name][-1] == pytest.approx(ordinary[name], abs=0.5)


def test_a_given_path_is_drawn_on_its_own_grid(diabetes):
    X, y = diabetes
    path = br.path(X[["bmi", "bp"]], y, values=[1.0, 10.0, 100.0], seed=1)
    for axes, kind in zip(br.plots.paths(path).axes, ["map", "median"], strict=True):
        (line,) = (line for line in axes.lines if line.get_label().strip() == "bmi")
        np.testing.assert_allclose(line.get_xdata(), [1, 10, 100])
        np.testing.assert_allclose(line.get_ydata(), path[kind].sel(coef="bmi") * X["bmi"].std(ddof=0))


def test_the_cross_validated_strength_gives_the_cross_validated_fit(lasso, diabetes):
    (axes,) = br.plots.strength(lasso).axes
    mode = br.find_map(*diabetes, prior=br.ParkCasella(drawn(axes, "cv")[0][0]), sigma=lasso.map().sigma)
    np.testing.assert_allclose(mode.coef, lasso.cross_validated().coef, atol=1e-3)
    lam, height = drawn(axes, "posterior")
    assert np.trapezoid(height, np.log(lam)) == pytest.approx(1, abs=0.02)
    lam, height = next(line for line in axes.lines if line.get_label() == "prior").get_data()
    share = 20 / (20 + lam**2)  # R2(1, 1) makes this uniform
    np.testing.assert_allclose(height, 2 * share * (1 - share), rtol=1e-3)


def test_a_penalty_is_minus_the_log_prior():
    left, right = br.plots.priors([br.Laplace(0.5), br.Normal(2)], sigma=3).axes
    for prior, penalty, exact in zip(
        left.lines, right.lines, [stats.laplace(0, 0.5), stats.norm(0, 2)], strict=True
    ):
        b = prior.get_xdata()
        np.testing.assert_allclose(prior.get_ydata(), exact.pdf(b))
        np.testing.assert_allclose(penalty.get_ydata(), 9 * (exact.logpdf(0) - exact.logpdf(b)), atol=1e-9)


def test_thresholding_matches_the_closed_forms():
    sigma, shift = 2.0, 2.0**2 / 1.5
    (axes,) = br.plots.thresholding(br.Laplace(1.5), sigma=sigma).axes
    x, mode = drawn(axes, "map")
    np.testing.assert_allclose(mode, x - x.clip(-shift, shift), atol=1e-12)
    above, below = (np.exp(-z / 1.5) * stats.norm.cdf((z - shift) / sigma) for z in (x, -x))
    np.testing.assert_allclose(
        drawn(axes, "mean")[1], x - shift * (above - below) / (above + below), atol=1e-4
    )


def test_the_predictive_check_reports_the_coverage(lasso, diabetes):
    bands, y = lasso.predict(), diabetes[1]
    figure = br.plots.predictive(lasso)
    stated = float(note(figure).partition("%")[0]) / 100
    assert stated == pytest.approx(y.between(bands["lower"], bands["upper"]).mean(), abs=0.015)
    at, height = next(line for line in figure.axes[0].lines if line.get_label() == "observed").get_data()
    exact = stats.gaussian_kde(y, 0.9 * len(y) ** -0.2)(at)
    assert np.abs(height - exact).max() < 0.05 * exact.max()


@pytest.mark.slow
@pytest.mark.parametrize("correlation", [0, 0.8])
def test_the_rank_band_holds_chains_that_agree_and_not_one_that_is_off(correlation):
    def share_outside(values):
        gaps = [np.abs(rank_gaps(series)).max() for series in np.moveaxis(values, 2, 0)]
        return np.mean(gaps > rank_limits(values))

    noise = np.random.default_rng(0).normal(size=(4, 1000, 500))
    values = signal.lfilter([np.sqrt(1 - correlation**2)], [1, -correlation], noise, axis=1)
    assert share_outside(values) < 0.025  # 1%, and three standard errors
    values[0] += 0.7
    assert share_outside(values[..., :100]) > 0.95


def test_labels_are_plain_short_and_distinct():
    assert labels(["$a$", "two\nlines"], [0, 1]) == [r"\$a\$", "two lines"]
    assert labels(["aaaa1bbbb", "aaaa2bbbb"], [4, 6], most=5) == ["aa…bb #5", "aa…bb #7"]


@pytest.mark.parametrize(
    ("limits", "expected"),
    [((-6e-4, 6e-4), ["−0.0005", "0", "0.0005"]), ((-6e-5, 6e-5), ["−5e−5", "0", "5e−5"])],
)
def test_an_axis_keeps_to_one_notation(limits, expected):
    _, (axes,) = panels(1, 4, least=3, height=2)
    axes.set_xlim(limits)
    few_ticks(axes.xaxis, 4)
    assert [label.get_text() for label in axes.get_xticklabels()][1:-1] == expected
