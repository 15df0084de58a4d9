import numpy as np
import pandas as pd
import pytest

import bayesreg as br
from tests.plots.test_every_plot import assert_legible
from tests.plots.test_what_is_drawn import drawn, note

QUICK = {"draws": 100, "chains": 2, "check": False, "seed": 1}
LEVELS = ["site[a]", "site[b]", "site[c]"]


@pytest.fixture(scope="module")
def trial():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(90, 2)), columns=["noise", "dose"]).assign(site=list("abc") * 30)
    return table.assign(y=table["dose"] + 4 * (table["site"] == "b") + rng.normal(size=90))


@pytest.fixture(scope="module")
def fit(trial):
    return br.fit(trial, "y", prior=br.ParkCasella(30), **QUICK)


def rows(axes):
    return [label.get_text() for label in axes.get_yticklabels()]


def test_the_figure_is_the_table_of_terms(fit):
    (axes,) = br.plots.terms(fit).axes
    table = fit.terms().loc[["site", "dose", "noise"]]
    assert rows(axes) == ["site ×3", "dose", "noise"]
    assert table["in_map"].tolist() == [True, True, False]
    np.testing.assert_allclose(drawn(axes, "kept"), [table["importance"][:2], [0, 1]])
    np.testing.assert_allclose(drawn(axes, "dropped"), [table["importance"][2:], [2]])
    ends = np.vstack([bars.get_segments() for bars in axes.collections])[..., 0]
    np.testing.assert_allclose(ends, table[["lower", "upper"]])


def test_terms_are_chosen_by_count_or_name(fit):
    figure = br.plots.terms(fit, terms=2)
    assert rows(figure.axes[0]) == ["site ×3", "dose"]
    assert note(figure).startswith("The 2 largest of 3 terms.")
    assert rows(br.plots.terms(fit, terms=["noise", "site"]).axes[0]) == ["noise", "site ×3"]
    for terms, message in [
        ("site[a]", "no term .* Did you mean 'site'"),
        (0, "from 1 to 200"),
        (0.5, "terms must"),
    ]:
        with pytest.raises(br.BayesregError, match=message):
            br.plots.terms(fit, terms=terms)


def test_fits_side_by_side_are_matched_by_term(fit, trial):
    other = br.fit("y ~ site + dose + noise", trial, prior=br.Horseshoe(), **QUICK)
    figure = br.plots.terms({"lasso": fit, "horseshoe": other})
    assert_legible(figure)
    first, second = figure.axes
    np.testing.assert_allclose(drawn(second, "kept")[0], other.terms()["importance"])
    assert first.get_xlim() == second.get_xlim()
    with pytest.raises(br.BayesregError, match="different terms"):
        br.plots.terms({"all": fit, "one": br.fit("y ~ dose", trial, **QUICK)})


@pytest.mark.slow
def test_coefs_takes_a_term(fit):
    assert rows(br.plots.forest(fit, coefs=["dose", "site"]).axes[0]) == ["dose", *LEVELS]
    for plot in (br.plots.marginals, br.plots.trace):
        assert [axes.get_title("left") for axes in plot(fit, coefs="site").axes][-3:] == LEVELS
    (legend,) = br.plots.paths(fit, coefs="site").legends
    assert [text.get_text().strip() for text in legend.texts] == LEVELS
    with pytest.raises(br.BayesregError, match=r"asks for 3\. A term counts as all its columns"):
        br.plots.geometry(fit, coefs="site")
