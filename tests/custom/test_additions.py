"""Whatever describes a fit says that the user's model has more than the regression, and names it."""

import pymc as pm
import pytest

import bayesreg as br
from tests.custom.writing import QUICK, TABLE, as_draws_of, censored, normal, written

DATA, OPTIONS = ("y ~ a + b", TABLE), {"penalty_factor": {"a": 0}}
D, Y = TABLE["d"].to_numpy(), TABLE["y"].to_numpy()


def adopted(likelihood):
    model = written(likelihood, *DATA, **OPTIONS)
    own = {each.name: [0.5, 0.6] for each in model.free_RVs if each.name == "gamma"}
    return br.from_idata(as_draws_of(model, br.fit(*DATA, **OPTIONS, **QUICK), **own), model, check=False)


def with_term(term):
    def likelihood(model):
        total = pm.Deterministic("total", model["mu"] + term(model))
        pm.Normal("y", total, model["sigma"], observed=model["y_data"], dims="obs")

    return likelihood


def with_both(model):
    with_term(lambda model: pm.Normal("gamma") * pm.Data("dose", D))(model)
    pm.Potential("belief", -0.5 * (model["beta"][0] - 2) ** 2)


def with_a_study(model):
    normal(model)
    pm.Normal("study", model["beta"][0], 0.1, observed=2.0)
    pm.Potential("small_noise", -model["sigma"])


@pytest.mark.parametrize(
    ("likelihood", "terms", "beliefs"),
    [
        (normal, (), ()),
        (censored, (), ()),
        (lambda m: pm.Potential("fit", pm.logp(pm.Normal.dist(m["mu"], m["sigma"]), Y)), (), ()),
        (with_term(lambda model: D), ("an unnamed array",), ()),
        (with_term(lambda model: pm.Normal("gamma") * model["X"][:, 0] ** 2), ("gamma", "X outside mu"), ()),
        (with_term(lambda model: pm.Deterministic("bend", pm.Normal("gamma") * D)), ("bend",), ()),
        (with_both, ("gamma", "dose"), ("belief",)),
        (with_a_study, (), ("study", "small_noise")),
    ],
)
def test_what_was_added_is_named(likelihood, terms, beliefs):
    fit = adopted(likelihood)
    assert (fit.family.terms, fit.family.beliefs) == (terms, beliefs)
    assert ("Added by hand" in repr(fit)) == bool(terms + beliefs)


@pytest.mark.slow
@pytest.mark.parametrize("is_saved", [False, True])
def test_results_plots_and_the_report_say_so(is_saved, tmp_path):
    fit = adopted(with_both)
    assert "leave out belief" in fit.add_prior_predictive(sigma=1, draws=5)["prior"].attrs["note"]
    fit = br.load(fit.save(tmp_path / "fit.nc", rows=True)) if is_saved else fit
    assert "Added by hand: gamma, dose and belief" in repr(fit)

    plots = (br.plots.forest, br.plots.terms, br.plots.marginals)
    notes = [" ".join(plot(fit).get_supxlabel().split()) for plot in plots]
    assert all("also uses gamma and dose" in note for note in notes)
    assert "prior also has belief" in notes[-1]
    assert "flat" not in notes[-1]

    page = fit.report(tmp_path / "report.html").read_text("utf-8")
    for words in (
        "more than those variables: it also uses gamma and dose",
        "leaves out gamma and dose",
        "added belief",
    ):
        assert words in page
