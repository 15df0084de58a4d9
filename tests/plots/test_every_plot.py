"""Every plot, for every kind of fit, is legible or gives a clear refusal."""

import itertools

import matplotlib
import pytest
from matplotlib import pyplot
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import bayesreg as br

ELSEWHERE = ("priors", "thresholding", "survival", "curve", "calibration")
OF_A_FIT = [name for name in br.plots.__all__ if name not in ELSEWHERE]
KINDS = ["one", "wide", "names", "ridge", "horseshoe", "student", "binary"]
REFUSED = {
    ("one", "pair"): "needs two",
    ("one", "geometry"): "exactly two",
    **{("horseshoe", plot): "no finite mode" for plot in ("geometry", "map_vs_penalized", "mean_vs_map")},
    ("student", "map_vs_penalized"): "no penalised estimator",
}
QUICK = {
    *(("names", plot) for plot in OF_A_FIT),
    *(("wide", plot) for plot in ("forest", "mean_vs_map")),
    *(("one", plot) for plot in ("forest", "marginals")),
    ("binary", "predictive"),
    ("horseshoe", "forest"),
    *REFUSED,
}
LATER = (pytest.mark.slow, pytest.mark.exhaustive)
CASES = [
    pytest.param(kind, plot, marks=[] if (kind, plot) in QUICK else [LATER[(i + j) % 3 > 0]])
    for (i, kind), (j, plot) in itertools.product(enumerate(KINDS), enumerate(OF_A_FIT))
]


def tick_labels(axis):
    low, high = sorted(axis.get_view_interval())
    ticks = [tick for tick in axis.get_major_ticks() if low <= tick.get_loc() <= high]
    return [tick.label1 for tick in ticks if tick.label1.get_visible() and tick.label1.get_text()]


def assert_legible(figure):
    """All of it is on the canvas, and no tick label touches another."""
    FigureCanvasAgg(figure).draw()
    drawn, (width, height) = figure.get_tightbbox(), figure.get_size_inches()
    assert min(drawn.x0, drawn.y0, width - drawn.x1, height - drawn.y1) > -0.02
    axes = [axis for panel in figure.axes if panel.axison for axis in (panel.xaxis, panel.yaxis)]
    labels = [label for axis in axes for label in tick_labels(axis)]
    boxes = [(label.get_text(), label.get_window_extent()) for label in labels]
    assert not [(a, b) for (a, one), (b, other) in itertools.combinations(boxes, 2) if one.overlaps(other)]


@pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
@pytest.mark.parametrize(("kind", "plot"), CASES)
def test_a_plot_is_legible_and_changes_nothing(made, kind, plot):
    fit, draw = made[kind], getattr(br.plots, plot)
    if (kind, plot) in REFUSED:
        with pytest.raises(br.BayesregError, match=REFUSED[kind, plot]):
            draw(fit)
        return
    before, opened = fit.idata.copy(deep=True), pyplot.get_fignums()
    with matplotlib.rc_context({"font.size": 30, "text.usetex": True}):
        figure = draw(fit)
        assert (matplotlib.rcParams["font.size"], matplotlib.rcParams["text.usetex"]) == (30, True)
    assert isinstance(figure, Figure)
    assert_legible(figure)
    assert pyplot.get_fignums() == opened
    assert fit.idata.identical(before)


@pytest.mark.slow
@pytest.mark.parametrize("plot", OF_A_FIT)
def test_a_plot_is_legible_in_a_narrow_column(lasso, plot):
    assert_legible(getattr(br.plots, plot)(lasso, width=3.5))


@pytest.mark.parametrize("plot", ["priors", "thresholding"])
def test_a_plot_of_a_prior_is_legible_and_shows_in_a_notebook(plot):
    figure = getattr(br.plots, plot)()
    assert_legible(figure)
    assert figure._repr_png_()[0].startswith(b"\x89PNG")


def test_the_check_of_legibility_can_fail():
    figure = Figure((2, 2), layout="constrained")
    figure.subplots().set_xticks([0.5, 0.55], ["one", "other"])
    with pytest.raises(AssertionError):
        assert_legible(figure)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"coefs": "bmj"}, "Did you mean 'bmi'"),
        ({"coefs": ["bmi", "bmi"]}, "More than one"),
        ({"coefs": 0}, "from 1 to"),
        ({"coefs": 2.5}, "a count, a name or a list"),
        ({"width": 700}, "in inches"),
        ({"width": "wide"}, "in inches"),
    ],
)
@pytest.mark.parametrize("plot", ["forest", "marginals", "pair", "trace", "geometry", "paths"])
def test_bad_options_are_refused(lasso, plot, options, message):
    with pytest.raises(br.BayesregError, match=message):
        getattr(br.plots, plot)(lasso, **options)


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_response_of_zeros_and_ones_or_of_one_value(diabetes):
    X, y = diabetes
    options = {"prior": br.Laplace(1), "sigma": 1, "draws": 20, "check": False, "seed": 1}
    assert_legible(br.plots.predictive(br.fit(X, (y > 140) * 1.0, **options)))
    with pytest.raises(br.BayesregError, match="response is constant"):
        br.plots.predictive(br.fit(X, y * 0 + 2, **options))


def test_other_refusals(lasso, made, diabetes):
    fixed = br.fit(*diabetes, prior=br.ParkCasella(5), chains=1, draws=20, check=False, seed=1)
    for plot, argument, message in [
        (br.plots.forest, lasso.idata, "Give a fit"),
        (br.plots.forest, {"a": lasso, "b": made["one"]}, "different coefficients"),
        (br.plots.strength, fixed, "lam is fixed"),
        (br.plots.rank, fixed, "compares chains"),
        (br.plots.priors, br.ParkCasella(), "needs a number for lam"),
        (br.plots.thresholding, "laplace", "Give a prior"),
    ]:
        with pytest.raises(br.BayesregError, match=message):
            plot(argument)
