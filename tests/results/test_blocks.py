"""Every prior as one of several blocks, through the results, a saved file and the report."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayesreg as br
from bayesreg.model import BlockPrior, Regression
from bayesreg.model_options import ModelOptions
from bayesreg.priors import PRIORS
from bayesreg.sampling import Settings, sample

pytestmark = pytest.mark.filterwarnings("ignore:Pareto k")


def table():
    rng = np.random.default_rng(0)
    found = pd.DataFrame(rng.normal(size=(120, 4)), columns=["a", "null", "b", "c"])
    found = found.assign(kind=rng.choice(list("pqr"), 120), site=np.arange(120) % 6)
    return found.assign(y=found.a - 0.7 * found.b + (found.kind == "q") + rng.normal(size=120))


def fit_blocks(prior, formula="y ~ a + null + b + c + kind + (1 | site)"):
    design = ModelOptions().regression(formula, table()).design
    priors = [BlockPrior(prior, "main"), BlockPrior(br.Normal(), "other", (1, 2))]
    regression = Regression.of(design, priors, None, br.Gaussian())
    return br.Fit(regression, *sample(regression, Settings(seed=1, progress=False)))


@pytest.mark.slow
@pytest.mark.parametrize("label", PRIORS)
def test_each_prior_is_compared_saved_and_reported(label, tmp_path):
    fit = fit_blocks(PRIORS[label]())
    compared, again = fit.compare(), br.load(fit.save(tmp_path / "fit.nc"))
    assert fit.diagnostics().converged
    assert_allclose(compared.loc[["a", "null", "b"], "mean"], [1, 0, -0.7], atol=0.3)
    assert again.prior == fit.prior
    pd.testing.assert_frame_equal(again.compare(), compared)
    whole = br.load(tmp_path / "fit.nc", data=table())
    page = whole.report(tmp_path / "report.html", progress=False).read_text(encoding="utf-8")
    assert "Clearly better than guessing" in page
    if PRIORS[label]().mode_obstacle:
        assert "There is no MAP." in page
    else:
        assert compared["difference"].abs().max() < 1e-7
        assert "at the equivalent penalty agree" in page
        assert "½·l2[other]·‖b[other]‖²" in page.replace("<wbr>", "")
        br.plots.geometry(fit, coefs=["a", "b"])


@pytest.mark.slow
def test_only_a_block_with_a_point_mass_has_inclusion_probabilities(tmp_path):
    fit = fit_blocks(br.SpikeAndSlab(), "y ~ a + null + b + c + kind")
    assert fit.inclusion().groups.index.tolist() == ["a", "c", "kind"]
    chances = fit.terms()["inclusion"]
    assert chances["null"] == chances["b"] == 1
    assert chances["c"] < 0.5 < chances["kind"]
    assert fit.select("inclusion", by="term").names == ["a", "null", "b", "kind[p]", "kind[q]", "kind[r]"]
    page = fit.report(tmp_path / "report.html", folds=False).read_text(encoding="utf-8")
    assert "3 of 5 variables probably matter" in page


@pytest.mark.slow
def test_an_unpenalised_null_effect_is_not_said_to_matter(tmp_path):
    fit = br.fit("y ~ a + null + b", table(), prior=br.SpikeAndSlab(), penalty_factor={"null": 0}, seed=1)
    page = fit.report(tmp_path / "report.html", folds=False).read_text(encoding="utf-8")
    assert "2 of 3 variables probably matter" in page
    assert "always in" in page


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Constant")
@pytest.mark.parametrize("prior", [br.ParkCasella(), br.SpikeAndSlab()], ids=str)
@pytest.mark.parametrize("marked", [0, 1], ids=["always", "in one fold"])
def test_a_block_may_be_left_with_no_columns(prior, marked, tmp_path):
    rows = table().assign(rare=1.0 * (np.arange(120) < marked))
    design = ModelOptions().regression("y ~ a + rare + b", rows).design
    priors = [BlockPrior(prior, "rare", (1,)), BlockPrior(br.Normal())]
    regression = Regression.of(design, priors, None, br.Gaussian())
    fit = br.Fit(regression, *sample(regression, Settings(seed=1, progress=False)))
    assert_allclose(fit.compare().loc[["a", "b"], "mean"], [1, -0.7], atol=0.3)
    assert repr(br.load(fit.save(tmp_path / "fit.nc"))) == repr(fit)
    page = fit.report(tmp_path / "report.html", progress=False).read_text(encoding="utf-8")
    assert "Clearly better than guessing" in page
