"""Events out of trials, against R's values for cbpp, and against the same trials one to a row."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import bayesreg as br
from bayesreg.cli import main
from tests.correctness.verdict import SEED, batch_means, require_same_distribution, require_zero_mean

HERDS = "cbind(incidence, size - incidence) ~ C(period, reference=1)"
DOSES = pd.DataFrame({"dose": [1, 2, 4, 8, 16], "n": [40, 35, 40, 20, 7], "dead": [3, 9, 22, 18, 7]})
BINOMIAL = {"family": br.Binomial()}
UNSCALED = BINOMIAL | {"standardize": None}


@pytest.fixture(scope="module")
def cbpp(data_folder):
    return pd.read_csv(data_folder / "cbpp.csv")


@pytest.fixture(scope="module")
def fit():
    return br.fit("dead | trials(n) ~ log(dose)", DOSES, **BINOMIAL, draws=4000, seed=SEED)


def coefficients(estimate):
    return [estimate.intercept, *estimate.coef]


@pytest.mark.parametrize(
    ("strength", "expected"),
    [
        (1e-9, [-1.269023, -1.170763, -1.301405, -1.782279]),  # glm
        (0.005, [-1.557590, -0.639111, -0.726652, -0.993958]),  # glmnet, whose n is the 842 trials
        (0.01, [-1.913741, -0.079583, -0.138689, -0.289232]),
    ],
)
def test_the_modes_of_cbpp(cbpp, strength, expected):
    mode = br.find_map(HERDS, cbpp, prior=br.ParkCasella(842 * strength), **UNSCALED)
    assert_allclose(coefficients(mode), expected, atol=1e-6)


def test_the_likelihood_and_the_errors_of_cbpp(cbpp):
    fit = br.fit(HERDS, cbpp, prior=br.Normal(1e4), **UNSCALED, seed=SEED, check=False)
    chance = fit.map().predict(cbpp)
    found = br.Binomial().log_density(cbpp.incidence / cbpp["size"], special.logit(chance), 1.0, cbpp["size"])
    assert found.sum() == pytest.approx(-99.029199, abs=1e-6)
    assert_allclose(fit.summary()["sd"][:4], [0.291468, 0.312881, 0.413056, 0.144920], rtol=0.1)
    assert_allclose(coefficients(fit.penalized()), coefficients(fit.map()), atol=1e-7)


def test_the_herds_of_cbpp(cbpp):
    """At glmer's sd, under 25 points. Posterior means differ from its estimates by the likelihood's skew."""
    options = {"prior": br.Normal(1e4), "cluster_scale": 0.64752, "draws": 4000, "seed": SEED}
    found = br.fit(f"{HERDS} + (1 | herd)", cbpp, **options, **UNSCALED).summary()[:4]
    errors = np.array([0.30677, 0.32677, 0.42759, 0.23351])
    assert np.all(np.abs(found["median"] - [-0.99140, -1.12782, -1.57947, -1.39923]) < 0.15 * errors)
    assert_allclose(found["sd"], errors, rtol=0.06)


def test_cbpp_is_overdispersed_until_it_has_its_herds(cbpp):
    with pytest.warns(br.BayesregWarning, match=r"overdispersed.*Binomial\(\).*random intercept"):
        br.fit(HERDS, cbpp, **BINOMIAL, seed=SEED)
    sd = br.fit(f"{HERDS} + (1 | herd)", cbpp, **BINOMIAL, seed=SEED).summary().loc["cluster_sd[herd]"]
    assert sd["eti95_lb"] < 0.64752 < sd["eti95_ub"]


def test_the_posterior_is_that_of_the_single_trials(fit):
    trials = DOSES.loc[DOSES.index.repeat(DOSES.n)]
    trials["y"] = trials.groupby(level=0).cumcount() < trials.dead
    single = br.fit("y ~ log(dose)", trials, family=br.Bernoulli(), kernel="block", draws=4000, seed=SEED)
    runs = (each.idata["posterior"] for each in (fit, single))
    require_same_distribution(
        *({name: run[name].values for name in ("beta", "intercept", "lam")} for run in runs)
    )


def test_an_intercept_alone_is_the_logit_of_a_beta():
    found = br.fit("dead | trials(n) ~ 1", DOSES, **BINOMIAL, seed=SEED, check=False).idata["posterior"]
    expected = special.digamma(DOSES.dead.sum()) - special.digamma((DOSES.n - DOSES.dead).sum())
    require_zero_mean(
        {"intercept": batch_means(found["intercept"].to_numpy()) - expected}, largest_error=0.005
    )


@pytest.mark.parametrize(
    "left", ["cbind(dead, n - dead)", "cbind(dead, alive)", "`dead` | trials(dead + alive)"]
)
def test_every_spelling_is_the_same_model(left):
    table = DOSES.eval("alive = n - dead").drop(columns="alive" if "n -" in left else "n")
    found, expected = (
        br.find_map(formula, data, prior=br.ParkCasella(2), **BINOMIAL)
        for formula, data in ((f"{left} ~ .", table), ("dead | trials(n) ~ dose", DOSES))
    )
    assert found.coef.equals(expected.coef)


def test_it_predicts_a_probability_or_a_number_of_events(fit):
    new = pd.DataFrame({"dose": [1, 3, 3, 30], "n": [10, 200, 0, 4]})
    chances = fit.predict_draws(new, kind="mean").stack(sample=("chain", "draw")).to_numpy()
    assert_allclose(fit.predict(new[["dose"]])["mean"], chances.mean(axis=1))
    found = fit.predict(new, kind="observation")
    assert_allclose(found["mean"], new.n * chances.mean(axis=1))
    for end, prob in (("lower", 0.025), ("upper", 0.975)):
        below, at = (stats.binom.cdf(found[[end]] - k, new[["n"]], chances).mean(axis=1) for k in (1, 0))
        assert np.all((below < prob) & (at >= prob))
    with pytest.raises(br.BayesregError, match=r"no column 'n'.*needs its trials"):
        fit.predict_draws(new[["dose"]])


def test_arviz_gets_numbers_of_events(fit):
    idata = fit.add_posterior_predictive()
    assert idata["observed_data"]["y"].to_numpy().tolist() == DOSES.dead.tolist()
    assert_allclose(idata["posterior_predictive"]["y"].mean(("chain", "draw")), DOSES.dead, atol=2)
    assert (
        fit.add_prior_predictive()["prior_predictive"]["y"].max(("chain", "draw")).to_numpy().tolist()
        == DOSES.n.tolist()
    )


def test_a_row_with_no_trials_or_no_count_is_left_out():
    table = pd.concat(
        [DOSES, pd.DataFrame({"dose": [3, 5], "n": [0, np.nan], "dead": [0, 2]})], ignore_index=True
    )
    fit = br.fit("dead | trials(n) ~ dose", table, **BINOMIAL, missing="drop", draws=10, check=False)
    assert (fit.usage.rows_used, fit.usage.zero_weight, fit.usage.dropped_for) == (5, 1, {"n": 1})


@pytest.mark.parametrize(
    ("formula", "changes", "message"),
    [
        ("dead ~ dose", {}, r"needs each row's number of trials.*cbind"),
        ("dead | trials(n) ~ dose", {"n": [40, 35, 40, 20, 0]}, "more events than trials in row 4.*: 7 of 0"),
        ("cbind(dead, n - dead) ~ dose", {"n": 20}, "more events than trials in row 2.*: 22 of 20"),
        ("dead | trials(n) ~ dose", {"dead": 0.5}, "whole number.*not their share"),
        ("dead | trials(n) ~ dose", {"n": -1}, "cannot be negative, but 'trials' is -1"),
        ("dead | trials(n) ~ dose", {"dead": 0}, "needs both events and other trials"),
        ("cbind(dead, n, dose) ~ 1", {}, "too many columns"),
        ("dead | cens(n) ~ dose", {}, r"has no cens\(\)"),
        ("dead | trials(n) ~ dead", {}, "would predict itself"),
    ],
)
def test_bad_input_is_refused(formula, changes, message):
    with pytest.raises(br.BayesregError, match=message):
        br.fit(formula, DOSES.assign(**changes), **BINOMIAL)


@pytest.mark.parametrize("family", [br.Gaussian(), br.Bernoulli(), br.Poisson()], ids=str)
def test_another_family_names_this_one(family):
    with pytest.raises(br.BayesregError, match=r"cbind\(\) in a formula needs family=Binomial\(\)"):
        br.fit("cbind(dead, n - dead) ~ dose", DOSES, family=family)


def test_an_unpenalised_column_may_not_single_out_rows_of_only_events():
    table = DOSES.assign(high=DOSES.dose > 10)
    with pytest.raises(br.BayesregError, match=r"'high'.*separate the events.*improper"):
        br.fit("dead | trials(n) ~ dose + high", table, **BINOMIAL, penalty_factor={"high": 0})


def test_the_report_s_code_gives_the_mode(fit):
    from bayesreg.report.recipes.code import recipes

    names = dict(zip("Xyw", fit.training_data(), strict=True))
    exec(recipes(fit._regression, fit.map())[0].code, names)
    assert_allclose([names["intercept"], *names["coef"]], coefficients(fit.map()), atol=1e-7)


@pytest.mark.slow
def test_the_command_line_fits_reports_and_predicts(tmp_path, capsys):
    data, saved, report = (str(tmp_path / name) for name in ("doses.csv", "fit.nc", "report.html"))
    DOSES.to_csv(data, index=False)
    model = ["--formula", "dead | trials(n) ~ log(dose)", "--family", "binomial", "--seed", "1"]
    assert main(["fit", data, *model, "--save", saved]) == 0
    assert main(["report", data, *model, "--out", report]) == 0
    page = (tmp_path / "report.html").read_text("utf-8")
    assert [
        text for text in ("the odds that a trial counts towards dead", "cbind(1 - y, y)") if text not in page
    ] == []
    assert "Fewer than 10" not in page
    capsys.readouterr()
    assert main(["predict", saved, data]) == 0
    assert "probabilities of dead" in capsys.readouterr().err


def varied_trials(seed=1, rows=40):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["x", "z", "u"])
    table["n"] = np.ceil(rng.lognormal(2, 1.2, rows)).astype(int)
    return table.assign(e=rng.binomial(table.n, special.expit(0.6 * table.x - 1)))


@pytest.mark.filterwarnings("ignore:.*Pareto k")
def test_fits_are_paired_by_their_events():
    table, options = varied_trials(), {"seed": SEED, "check": False}
    fit = br.fit("e | trials(n) ~ x", table, **BINOMIAL, **options)
    counts = br.fit("e ~ x + offset(log(n))", table, family=br.Poisson(), **options)
    ranked = br.compare_models({"binomial": fit, "poisson": counts})
    assert abs(ranked["elpd_diff"]).max() == pytest.approx(abs(fit.loo().elpd - counts.loo().elpd), abs=0.1)
    tenfold = br.fit("e | trials(n) ~ x", table.assign(e=10 * table.e, n=10 * table.n), **BINOMIAL, **options)
    with pytest.raises(br.BayesregError, match="their responses differ"):
        br.compare_models({"once": fit, "tenfold": tenfold})


@pytest.mark.slow
def test_the_one_standard_error_rule_is_by_the_deviance():
    table, formula = varied_trials(), "e | trials(n) ~ x + z + u"
    folds = np.arange(40) % 5
    fit = br.fit(formula, table, **BINOMIAL, seed=SEED, check=False)
    shares = table.groupby(folds)["n"].sum() / table.n.sum()

    def deviances(l1):
        for k, share in enumerate(shares):
            new = table[folds == k]
            mode = br.find_map(formula, table[folds != k], prior=br.ParkCasella(l1 * (1 - share)), **BINOMIAL)
            gap = stats.binom.logpmf(new.e, new.n, new.e / new.n) - stats.binom.logpmf(
                new.e, new.n, mode.predict(new)
            )
            yield gap.sum() / new.n.sum()

    best, sparse = (fit.cross_validated(rule=rule, folds=folds).penalty.l1 for rule in ("cv", "cv-1se"))
    least = np.array(list(deviances(best)))
    limit = shares @ least + np.sqrt(shares @ (least - shares @ least) ** 2 / 4)
    assert shares @ list(deviances(sparse)) <= limit < shares @ list(deviances(sparse * 10**0.1))


@pytest.mark.slow
def test_a_few_rows_of_many_trials_are_not_said_to_predict_badly(fit, tmp_path):
    page = fit.report(tmp_path / "report.html", progress=False).read_text(encoding="utf-8")
    for text in (
        "5 rows (142 trials and ",
        "5 rows are too few for a sure test",
        "It ranks a trial",
        "with their trials",
    ):
        assert text in page
    assert "do not show that the model can predict" not in page


def test_counts_may_come_from_rates():
    table = pd.DataFrame({"x": [1, 2, 3], "n": [100, 100, 49], "p": [0.07, 0.29, 1 / 49]})
    mode = br.find_map("cbind(p * n, n - p * n) ~ x", table, prior=br.Normal(1), **BINOMIAL)
    expected = br.find_map("e | trials(n) ~ x", table.assign(e=[7, 29, 1]), prior=br.Normal(1), **BINOMIAL)
    assert coefficients(mode) == coefficients(expected)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("cbind(dead, alive) ~ dose + alive", {}, "would predict itself: 'alive'"),
        ("cbind(dead) ~ dose", {}, "too few columns. Write cbind"),
        ("dead | trials(n) ~ dose", {"likelihood": False}, "The trials belong to the likelihood"),
    ],
)
def test_formulas_that_cannot_be_meant(formula, options, message):
    with pytest.raises(br.BayesregError, match=message):
        br.build_model(formula, DOSES.assign(alive=DOSES.n - DOSES.dead), **BINOMIAL, **options)
