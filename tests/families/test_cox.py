"""Cox regression, against R's glmnet and survival for the veteran, pbc and heart data."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayesreg as br
from bayesreg.families.concordance import discordance
from bayesreg.families.risk_sets import RiskSets
from bayesreg.results.checks.proportional_hazards import failed_share, trends
from bayesreg.results.survival.baseline import cumulative_hazards
from bayesreg.results.survival.risk_groups import risk_groups
from studies.ranked import partial_likelihood
from tests.correctness.verdict import SEED, batch_means, require_zero_mean

CELLS = ["smallcell", "adeno", "large"]
FORMULAS = {
    "veteran": "Surv(time, status) ~ trt + smallcell + adeno + large + karno + diagtime + age + prior",
    "strata": "Surv(time, status) ~ trt + karno + diagtime + age + prior + strata(celltype)",
    "pbc": "Surv(time, status == 2) ~ . - id",
    "heart": "Surv(start, stop, event) ~ . - id",
}
# By glmnet's λ, of which 0 is coxph: the coefficients of the scaled columns, and then the log-likelihood.
MODES = {
    ("veteran", "breslow", 0.1): "0 .105181 .199710 0 -.501697 0 0 0 -480.395265",
    ("veteran", "efron", 0.1): "0 .106682 .202378 0 -.504791 0 0 0 -479.661215",
    (
        "veteran",
        "breslow",
        0.02,
    ): ".092636 .307046 .388188 .078788 -.606967 .000939 -.044566 .002498 -475.772481",
    (
        "veteran",
        "efron",
        0.02,
    ): ".094880 .309447 .391208 .079416 -.610570 .002782 -.046128 .002239 -474.990844",
    (
        "veteran",
        "breslow",
        0,
    ): ".144964 .408616 .472698 .158969 -.651336 -.000973 -.089795 .032885 -475.179399",
    ("veteran", "efron", 0): ".147297 .411037 .475787 .159631 -.655201 .000860 -.091445 .032551 -474.397112",
    ("strata", "breslow", 0.02): ".099455 -.699546 0 -.076557 .034405 -317.552019",
    ("strata", "efron", 0.02): ".101936 -.705042 0 -.077490 .036278 -316.879359",
    ("strata", "efron", 0): ".142947 -.763956 -.036363 -.124152 .076870 -316.601305",
    ("pbc", "breslow", 0.1): "0 .082888 0 .035333 0 0 .149062 .382850 0 -.178472 .223123 0 0 0 0 .077408 "
    ".170454 -481.977335",
    ("pbc", "efron", 0.1): "0 .082475 0 .036121 0 0 .148906 .383303 0 -.179009 .222830 0 0 0 0 .077198 "
    ".170613 -481.905657",
    ("pbc", "breslow", 0.02): "0 .272835 -.060193 .006997 0 .018624 .235716 .357631 .080953 -.274022 .238469 "
    "0 .165935 0 0 .198260 .321807 -467.807238",
    ("pbc", "efron", 0.02): "0 .272068 -.060286 .007773 0 .018584 .235556 .358279 .080811 -.274763 .238053 "
    "0 .166003 0 0 .198007 .322065 -467.734437",
    ("heart", "breslow", 0.05): ".135092 -.169164 -.119704 0 -292.211416",
    ("heart", "efron", 0.05): ".135416 -.169551 -.120232 0 -291.982254",
    ("heart", "breslow", 0.01): ".229714 -.246917 -.212058 0 -290.854532",
    ("heart", "efron", 0.01): ".230013 -.247347 -.212556 0 -290.625423",
    ("heart", "efron", 0): ".255165 -.266294 -.238573 -.005024 -290.565616",
}
# By the Laplace prior's rate: the means and the sds, from importance sampling.
POSTERIORS = {
    ("veteran", "breslow", 13.7): (
        ".0308 .1296 .2030 -.0059 -.4960 .0118 -.0065 -.0060",
        ".0634 .0926 .1033 .0611 .1050 .0596 .0605 .0600",
    ),
    ("veteran", "efron", 13.7): (
        ".0315 .1308 .2053 -.0059 -.4994 .0126 -.0069 -.0059",
        ".0636 .0928 .1035 .0611 .1051 .0597 .0605 .0600",
    ),
    ("pbc", "efron", 5.52): (
        "-.0302 .2614 -.0809 .0484 .0448 .0541 .2332 .3559 .0840 -.2558 .2104 .0141 .1712 "
        "-.0337 .0203 .1849 .3112",
        ".0853 .1147 .0886 .0821 .0986 .0904 .1021 .1110 .0910 .1175 .0985 .0695 .1028 "
        ".0713 .0864 .1011 .1351",
    ),
}
QUICK = {"seed": SEED, "draws": 200, "check": False}


def numbers(text):
    return np.array(text.split(), float)


@pytest.fixture(scope="module")
def tables(data_folder):
    veteran, pbc, heart = (pd.read_csv(data_folder / f"{name}.csv") for name in ("veteran", "pbc", "heart"))
    veteran = veteran.assign(**{each: 1.0 * (veteran.celltype == each) for each in CELLS})
    return {
        "veteran": veteran,
        "strata": veteran,
        "pbc": pbc.dropna().eval("sex = sex == 'f'"),
        "heart": heart,
    }


def simulated(n=200, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.standard_normal((n, 3)), columns=list("abc")).assign(g=np.arange(n) % 2)
    event, censoring = rng.exponential(50 * np.exp(0.5 * table.b - table.a)), rng.exponential(100, n)
    return table.assign(time=np.ceil(np.minimum(event, censoring)), died=1 * (event < censoring))


@pytest.fixture(scope="module")
def fit():
    return br.fit("Surv(time, died) ~ a + b + c + strata(g)", simulated(), seed=SEED)


def random_spells(rng, n=60):
    stop = rng.integers(1, 15, n)
    start = np.floor(stop * rng.random(n)) * (rng.random(n) < 0.5)
    return pd.DataFrame(
        {"stop": stop, "start": start, "event": rng.random(n) < 0.6, "stratum": rng.integers(3, size=n)}
    )


@pytest.mark.parametrize(("data", "ties", "strength"), MODES)
def test_the_modes_are_those_of_glmnet_and_coxph(tables, data, ties, strength):
    table, (*expected, likelihood) = tables[data], numbers(MODES[data, ties, strength])
    prior = br.ParkCasella(len(table) * (strength or 1e-12))
    fit = br.fit(FORMULAS[data], table, family=br.Cox(ties), prior=prior, draws=4, chains=1, check=False)
    mode, (X, y, _) = fit.map(), fit.training_data()
    assert_allclose(mode.coef * X.std(ddof=0), expected, atol=1e-6)
    assert np.array_equal(mode.coef == 0, np.equal(expected, 0))
    assert partial_likelihood(y, (X @ mode.coef).to_numpy(), ties=ties) == pytest.approx(likelihood, abs=1e-6)
    assert mode.penalty.to_glmnet(n=len(X), sd_y=1)["lambda"] == pytest.approx(strength, abs=1e-11)
    assert (mode.intercept, mode.kkt < 1e-12) == (0, True)


@pytest.mark.parametrize(("data", "ties", "rate"), POSTERIORS)
def test_the_posterior_means_and_sds(tables, data, ties, rate):
    prior, (mean, sd) = br.Laplace(1 / rate), map(numbers, POSTERIORS[data, ties, rate])
    fit = br.fit(
        FORMULAS[data], tables[data], family=br.Cox(ties), prior=prior, draws=5000, seed=SEED, check=False
    )
    standard = (fit.idata.posterior["beta_scaled"].to_numpy() - mean) / sd
    moments = {"mean": batch_means(standard), "sd": batch_means(standard**2 - 1) / 2}
    require_zero_mean(moments, slack=0.0005 / sd, largest_error=0.02)


@pytest.mark.slow
def test_the_survival_probabilities_and_their_sds(tables):
    table, times = tables["veteran"], [30, 90, 180, 365]
    options = {"family": br.Cox("breslow"), "prior": br.Laplace(1 / 13.7), "seed": SEED, "check": False}
    fit = br.fit(FORMULAS["veteran"], table, draws=2500, **options)
    average = table.mean(numeric_only=True).to_frame().T
    mean, sd = numbers(".7209 .4474 .1713 .0529"), numbers(".0385 .0451 .0360 .0207")
    chances = np.exp(-cumulative_hazards(fit._posterior, np.zeros(4, int), np.array(times, float)))
    standard = (chances.T.reshape(4, -1, 4) - mean) / sd
    require_zero_mean({"mean": batch_means(standard), "sd": batch_means(standard**2 - 1) / 2}, slack=0.01)
    found = fit.survival(average, times=times, prob=0.9).iloc[0]
    assert_allclose(found["mean"], chances.mean(axis=1))
    assert_allclose([found["lower"], found["upper"]], np.quantile(chances, [0.05, 0.95], axis=1))


@pytest.mark.parametrize(("ties", "expected"), [("breslow", 0.736256), ("efron", 0.736029)])
def test_the_concordance_and_the_test_of_proportional_hazards(tables, ties, expected):
    table, family = tables["veteran"], br.Cox(ties)
    fit = br.fit(FORMULAS["veteran"], table, family=family, prior=br.Flat(), **QUICK)
    data, hazards = fit._posterior.design.dataset, fit.map().predict(table).to_numpy()
    scores = family.response.scores(data.outcomes, hazards, np.ones(len(table)))
    assert scores["concordance"] == pytest.approx(expected, abs=1e-6)
    assert scores["partial_likelihood"] == pytest.approx(numbers(MODES["veteran", ties, 0])[-1], abs=1e-6)
    check = fit.checks().loc["proportional hazards"]
    assert (check.verdict, "'karno' rises" in check.finding) == ("failed", True)
    if ties == "efron":  # as cox.zph gives them
        sets = RiskSets.of(data.outcomes, np.ones(len(table)), ties)
        found = trends(sets, data.X.T.astype(float), np.log(hazards), failed_share(sets, data.outcomes))
        assert found.together == (pytest.approx(34.5525, abs=1e-4), 8)
        assert found.each[4] == pytest.approx(12.9352, abs=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_proportional_hazards_get_no_alarm(seed):
    table = simulated(600, seed).assign(w=np.linspace(50, 900, 600))
    fit = br.fit("Surv(time, died) ~ a + b + c", table, weights="w" if seed % 2 else None, **QUICK)
    assert fit.checks().loc["proportional hazards", "verdict"] == "passed"


def test_the_fading_effect_of_the_karnofsky_score_is_found(data_folder):
    with pytest.warns(br.BayesregWarning, match="not proportional.*'karno' rises"):
        br.fit("Surv(time, status) ~ karno + age + trt", pd.read_csv(data_folder / "veteran.csv"), seed=SEED)


def test_crossing_hazards_of_a_category_are_sent_to_strata():
    table, rng = simulated(400), np.random.default_rng(0)
    table = table.assign(
        arm=np.where(table.g, "surgery", "drug"), time=rng.weibull(np.where(table.g, 0.5, 2))
    )
    with pytest.warns(br.BayesregWarning, match=r"not proportional.*strata\(arm\)"):
        br.fit("Surv(time, died) ~ arm + a", table, seed=SEED)


@pytest.mark.parametrize("ties", ["efron", "breslow"])
@pytest.mark.parametrize("spread", [1, 40])
def test_the_compiled_likelihood_is_the_plain_one(ties, spread):
    rng = np.random.default_rng(0)
    y, weights = random_spells(rng), rng.uniform(0.2, 3, 60)
    sets = RiskSets.of(y.to_numpy(float), weights, ties)
    linear, steps = sets.leveled(rng.normal(0, spread, 60)), 1e-5 * np.eye(60)
    terms = sets.terms(linear)
    assert terms.values.sum() == pytest.approx(partial_likelihood(y, linear, weights, ties), rel=1e-12)
    rise = partial_likelihood(y, linear + steps, weights, ties) - partial_likelihood(
        y, linear - steps, weights, ties
    )
    assert_allclose(terms.slopes, rise / 2e-5, atol=1e-6)


def test_pairs_are_counted_as_one_by_one():
    rng = np.random.default_rng(1)
    y, weights, risks = random_spells(rng), rng.uniform(0.2, 3, 60), rng.integers(9, size=60).astype(float)
    stop, start, event, stratum = y.to_numpy(float).T
    outlives = (stop > stop[:, None]) | ((stop == stop[:, None]) & (event == 0))
    pairs = (
        outlives
        * (start < stop[:, None])
        * (stratum == stratum[:, None])
        * np.outer(weights * event, weights)
    )
    sets = RiskSets.of(y.to_numpy(float), weights, "efron")
    wrong = pairs * (1 + np.sign(risks - risks[:, None])) / 2
    assert_allclose(discordance(sets, risks), [wrong.sum(axis=1), pairs.sum(axis=1)], atol=1e-10)
    highest = np.where(pairs > 0, risks, -1).max(axis=1)[sets.rows]
    assert_allclose(np.append(risks, -1)[sets.riskiest(risks)[sets.times]], highest)


@pytest.mark.slow
def test_a_fold_is_scored_by_all_the_rows_less_the_training_rows():
    """Under so strong a prior, the offset is the whole linear predictor."""
    table, labels = simulated(), np.arange(200) % 4
    fit = br.fit("Surv(time, died) ~ c + offset(a)", table, prior=br.Normal(1e-9), **QUICK)
    y, linear = fit.training_data()[1], table.a.to_numpy()
    others = (partial_likelihood(y[labels != k], linear[labels != k]) for k in range(4))
    assert fit.kfold(folds=labels).elpd == pytest.approx(4 * partial_likelihood(y, linear) - sum(others))
    assert fit.loo().elpd == pytest.approx(partial_likelihood(y, linear))


@pytest.mark.slow
def test_noise_is_not_flattered_by_any_score():
    table = simulated(150)
    noise = pd.DataFrame(np.random.default_rng(1).standard_normal((150, 25))).add_prefix("x")
    fits = {
        name: br.fit(noise, table[["time", "died"]], family=br.Cox(), prior=br.Normal(scale), **QUICK)
        for name, scale in (("loose", 0.3), ("none", 1e-6))
    }
    for method in ("loo", "kfold"):
        assert br.compare_models(fits, method=method).index[0] == "none"
    default = br.fit(noise, table[["time", "died"]], family=br.Cox(), **QUICK)
    assert not default.cross_validated(rule="cv-1se").coef.any()


def test_the_mode_is_exact_where_the_columns_order_every_event():
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((40, 100)), np.column_stack([rng.random(40), rng.random(40) < 0.8])
    for prior in (br.ParkCasella(3), br.ParkCasella(0.01), br.ConjugateNormal(0.1)):
        assert br.find_map(X, y, family=br.Cox(), prior=prior).kkt < 1e-11


def test_every_way_to_give_the_response_is_one_model():
    table = simulated()
    X, options = table[list("abc")], {"prior": br.ParkCasella(5.0), "family": br.Cox()}
    expected = br.find_map("Surv(time, died) ~ . - g", table, prior=options["prior"]).coef
    records = np.rec.fromarrays([table.died > 0, table.time], names="died, time")
    labeled = table.assign(died=np.where(table.died, "dead (any cause)", "alive"))
    early, late = table.assign(start=0, time=0.5, died=0), table.assign(start=0.5)
    pieces = pd.concat([early, late]).assign(patient_id=np.tile(np.arange(200), 2))
    with pytest.warns(br.BayesregWarning, match="Left out 'patient_id'"):
        split = br.find_map("Surv(start, time, died) ~ . - g", pieces, **options)
    for mode in (
        split,
        br.find_map(X, table[["time", "died"]], **options),
        br.find_map(X.to_numpy(), table[["time", "died"]].to_numpy(), intercept=False, **options),
        br.find_map(X, np.column_stack([np.zeros(200), table.time, table.died]), **options),
        br.find_map(X, records, prior=options["prior"]),
        br.find_map("Surv(time, died == 'dead (any cause)') ~ . - g", labeled, **options),
        br.find_map('Surv(time, died != "alive") ~ . - g', labeled.astype({"died": "category"}), **options),
        br.find_map("Surv(time / 365, died == 1) ~ 0 + a + b + c", table[::-1], **options),
    ):
        assert_allclose(mode.coef, expected, atol=1e-10)


@pytest.mark.slow
def test_an_event_by_its_label_is_saved_and_read_again(tmp_path):
    table = simulated().assign(died=lambda rows: np.where(rows.died, "yes", "no"))
    fit = br.fit("Surv(time, died == 'yes') ~ a", table, **QUICK)
    again = br.load(fit.save(tmp_path / "fit.nc"), data=table)
    assert again.training_data()[1]["event"].tolist() == (table.died == "yes").tolist()


def test_dates_give_a_time_but_no_predictor_and_no_order():
    table = simulated().drop(columns="g")
    entry = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(200) % 7, "D")
    dated = table.assign(entry=entry, exit=entry + pd.to_timedelta(table.time, "D"))
    plain = br.fit("Surv(time, died) ~ .", table, **QUICK)
    with pytest.warns(br.BayesregWarning, match="Left out 'entry' and 'exit'.*give away"):
        beside = br.fit("Surv(time, died) ~ .", dated, **QUICK)
    for fit in beside, br.fit("Surv(exit - entry, died) ~ . - time", dated, **QUICK):
        assert_allclose(fit.mean().coef, plain.mean().coef)
        assert "autocorrelation" not in fit.checks().index
        assert fit.cross_predict(folds=2)["mean"].notna().all()


def test_labels_that_are_censored_together_are_named():
    table = simulated().assign(s=["alive", "dead", "dead", "unknown"] * 50)
    with pytest.warns(br.BayesregWarning, match=r"'alive' \(50\) and 'unknown' \(50\) all count as censored"):
        br.fit("Surv(time, s == 'dead') ~ a", table, **QUICK)


def test_no_certainty_is_claimed_where_there_are_no_events():
    table = simulated().assign(start=60.0, k=(np.arange(200) < 3) * 1)
    table = table.assign(time=table.time / 10 + 62, died=table.died * (1 - table.k))
    fit = br.fit("Surv(start, time, died) ~ a + strata(k)", table, **QUICK)
    found = fit.survival(table.iloc[[0, 5]], times=[30, 60, 61])
    assert found.iloc[0].isna().all()
    assert_allclose(found["mean"].iloc[1], [np.nan, 1, 1])
    assert found["lower"].iloc[1, 2] < found["lower"].iloc[1, 1] == 1
    assert fit.survival(table[5:6])["mean"].columns.min() > 60


@pytest.mark.slow
def test_intervals_without_rows_cover_those_with_them(tmp_path):
    rng = np.random.default_rng(SEED)
    table = pd.DataFrame({"a": rng.standard_normal(300), "time": 500 * rng.weibull(5, 300), "died": 1})
    fit, times = br.fit("Surv(time, died) ~ a", table, **QUICK), np.arange(50, 600, 37)
    whole, bare = (
        each.survival(table[:3], times=times) for each in (fit, br.load(fit.save(tmp_path / "f.nc")))
    )
    assert (bare["lower"] <= whole["lower"] + 1e-12).all(axis=None)
    assert (bare["upper"] >= whole["upper"] - 1e-12).all(axis=None)
    assert "wider" in bare.attrs["notes"][0]


def test_the_estimators_point_to_fit():
    with pytest.raises(br.BayesregError, match=r"No estimator takes Cox"):
        br.BayesianRegressor(family=br.Cox()).fit(np.eye(3), np.ones((3, 2)))


def test_an_id_whose_events_recur_gets_a_frailty():
    table = simulated().assign(start=0, patient_id=np.arange(200) % 40)
    with pytest.warns(br.BayesregWarning, match="random intercept"):
        assert br.fit("Surv(start, time, died) ~ .", table, **QUICK).usage.clusters == {"patient_id": 40}


@pytest.mark.parametrize(
    ("formula", "change", "message"),
    [
        ("Surv(time, died) ~ a", {"time": lambda t: t.time - 5}, "time cannot be negative, but 'time' is -"),
        ("Surv(time, died) ~ a", {"died": 0}, "no events: 'died' is 0 in every row"),
        ("Surv(time, died) ~ a", {"died": lambda t: t.died + t.g}, r"codes 0, 1 and 2.*died == 2"),
        ("Surv(time, died) ~ a", {"died": lambda t: t.died + 1}, r"codes 1 and 2.*died == 2"),
        ("Surv(time, s) ~ a", {"s": ["alive", "dead"] * 100}, "event.*s == 'alive' or s == 'dead'"),
        ("Surv(time, s == 'died') ~ a", {"s": ["alive", "dead"] * 100}, "'s' is never 'died'"),
        ("Surv(time, s == 'dead') ~ a", {"s": ["Dead", "dead"] * 100}, "both 'dead' and 'Dead'"),
        ("Surv(time, s == 'dead') ~ a", {"s": [None, "dead"] * 100}, "missing"),
        ("Surv(d, died) ~ a", {"d": pd.Timestamp("2020-01-01")}, "length of time.*exit - entry"),
        ("Surv(d, died) ~ a", {"d": "2020-01-01"}, "length of time"),
        ("Surv(time, event=died) ~ a", {}, "with no names"),
        ("Surv(time, died) ~ a + frailty(g)", {}, r"\(1 \| id\)"),
        ("Surv(died, time) ~ a", {}, "event comes last"),
        ("Surv(s, time, died) ~ a", {"s": 3}, "must stop after it starts, but 'time' is . and 's' is 3"),
        ("Surv(time) ~ a", {}, "two or three columns"),
        ("Surv(time, died) ~ a + time", {}, "predict itself"),
        ("Surv(time, died) ~ a + died", {}, "predict itself"),
        ("Surv(time, died) ~ g + strata(g)", {}, "both a stratum and a predictor"),
        ("Surv(time, died) ~ a + strata(b)", {}, r"like a measurement.*strata\(C\(b\)\)"),
        ("Surv(time, died) ~ a + strata(k)", {"k": np.arange(200)}, "nothing to compare"),
        ("Surv(time, died) ~ a:strata(g)", {}, "can only be added"),
        ("time ~ a + strata(g)", {}, r"needs family=Cox\(\)"),
    ],
)
def test_a_fault_in_the_response_is_named(formula, change, message):
    with pytest.raises(br.BayesregError, match=message):
        br.fit(formula, simulated().assign(**change))


def test_faults_in_arrays_and_options_are_named():
    table = simulated()
    with pytest.raises(br.BayesregError, match="event beside its time"):
        br.fit(table[["a"]], table.time, family=br.Cox())
    with pytest.raises(br.BayesregError, match="'died' is also a column of X"):
        br.fit(table[["a", "died"]], table[["time", "died"]], family=br.Cox())
    with pytest.raises(br.BayesregError, match='"efron" or "breslow"'):
        br.Cox("exact")


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (lambda t: (t.c > 1) & (t.died == 0), "put the events in order"),
        (lambda t: 2 * t.g, "do not differ in 'k'"),
    ],
)
def test_an_improper_posterior_is_refused_and_a_penalty_mends_it(column, message):
    table, formula = simulated().assign(k=column), "Surv(time, died) ~ a + k + strata(g)"
    with pytest.raises(br.BayesregError, match=message):
        br.fit(formula, table, penalty_factor={"k": 0})
    assert br.fit(formula, table, seed=SEED).diagnostics().converged


def test_two_of_many_columns_that_order_the_events_are_found():
    rng = np.random.default_rng(0)
    X, events = rng.standard_normal((60, 200)), rng.random(60) < 0.7
    y = np.column_stack([np.exp(-X[:, 0] - 0.7 * X[:, 1]), events])
    options = {"family": br.Cox(), "penalty_factor": {"x8": 0, "x9": 0}, "prior": br.Horseshoe()}
    with pytest.raises(br.BayesregError, match=r"'x0' and 'x1'.*improper"):
        br.fit(X, y, **options)


@pytest.mark.slow
def test_curves_fall_and_end_with_their_stratum(fit):
    table = simulated()
    ends, new = table.groupby("g").time.max(), table[:2]
    found = fit.survival(new, times=[0, 10, 50, ends.max()])
    assert (found["mean"][0] == 1).all()
    assert (found["mean"].iloc[:, :3].diff(axis=1).iloc[:, 1:] < 0).all(axis=None)
    assert found["mean"][ends.max()].isna().tolist() == (ends < ends.max()).tolist()
    assert "follow-up" in found.attrs["notes"][0]
    assert_allclose(found["mean"][50], fit.survival(times=50)["mean"][50][:2])
    for rows, times, message in (
        (new.assign(g=7), 5, "not seen"),
        (new.drop(columns="g"), 5, "no column 'g'"),
        (new, -1, "from 0 up"),
    ):
        with pytest.raises(br.BayesregError, match=message):
            fit.survival(rows, times=times)


@pytest.mark.slow
def test_with_no_predictors_the_curve_is_near_kaplan_and_meier(tmp_path):
    table = simulated()
    null = br.fit("Surv(time, died) ~ 1", table, family=br.Cox("breslow"), seed=SEED)
    deaths = table[table.time <= 40].groupby("time").died.sum()
    at_risk = np.array([(table.time >= time).sum() for time in deaths.index])
    mean = np.prod((at_risk / (at_risk + 1)) ** deaths)  # of exp(−Gamma(deaths, at risk))
    assert null.survival(table[:1], times=40)["mean"].iloc[0, 0] == pytest.approx(mean, abs=0.004)
    assert "no parameters" in str(null)
    assert "events" in null.report(tmp_path / "null.html", progress=False).read_text("utf-8")


@pytest.mark.slow
def test_a_fit_without_rows_keeps_no_one_event(fit, tmp_path):
    table, again = simulated(), br.load(fit.save(tmp_path / "fit.nc"))
    knots = again._posterior.kept.knots
    for g, rows in table.groupby("g"):
        times = knots.times[knots.strata == g]
        assert rows.groupby(pd.cut(rows.time, times), observed=False).died.sum().min() >= 10
        assert (rows.time >= rows.time[(rows.died == 1) & (rows.time <= times[-1])].max()).sum() >= 10
        assert_allclose(again.survival(rows[:3], times=times), fit.survival(rows[:3], times=times))
    gaps = again.survival(table, times=[20, 40])["mean"] - fit.survival(table, times=[20, 40])["mean"]
    assert gaps.abs().max(axis=None) < 0.06
    assert br.load(tmp_path / "fit.nc", data=table).survival(table[:3]).equals(fit.survival(table[:3]))
    with pytest.raises(br.BayesregError, match="not the table"):
        br.load(tmp_path / "fit.nc", data=table.assign(died=table.died[::-1].to_numpy()))


def test_only_like_risk_sets_are_compared(fit):
    table = simulated()
    for formula, family, message in (
        ("Surv(time, died) ~ a", None, "strata differ"),
        ("Surv(time, died) ~ a + strata(g)", br.Cox("breslow"), "same method for ties"),
        ("time ~ a", None, "only with another"),
    ):
        with pytest.raises(br.BayesregError, match=message):
            br.compare_models({"one": fit, "other": br.fit(formula, table, family=family, **QUICK)})


@pytest.mark.slow
def test_the_predictive_check_of_a_right_model_allows_for_imputed_values():
    rng = np.random.default_rng(SEED)
    a, b = rng.standard_normal((2, 1500))
    table = pd.DataFrame({"a": np.where(rng.random(1500) < 0.5, np.nan, a), "b": b, "died": 1})
    table["time"] = rng.exponential(np.exp(-2 * a - 0.5 * b))
    fit = br.fit("Surv(time, died) ~ a + b", table, missing="impute", **QUICK)
    found = risk_groups(fit._posterior, rng)
    late = int(0.9 * len(found.times))
    replicated = found.replicated[..., late]
    assert np.all(np.abs(found.observed[:, late] - replicated.mean(axis=0)) < 4 * replicated.std(axis=0))


@pytest.mark.slow
def test_imputation_keeps_a_confounder_adjusted():
    rng, n = np.random.default_rng(SEED), 1500
    severity = rng.standard_normal(n)
    table = pd.DataFrame(
        {"drug": severity + rng.standard_normal(n), "time": rng.exponential(np.exp(-severity))}
    )
    table = table.assign(died=rng.random(n) < 0.8, severity=np.where(rng.random(n) < 0.35, np.nan, severity))
    found = br.fit("Surv(time, died) ~ .", table, missing="impute", prior=br.Flat(), **QUICK).summary()
    assert np.all(np.abs(found["mean"] - [0, 1]) < 4 * found["sd"])
    assert found["sd"].max() < 0.07


@pytest.mark.slow
@pytest.mark.parametrize("ties", ["efron", "breslow"])
def test_skglm_agrees(ties):
    for prior, factors in ((br.ParkCasella(5.0), {"a": 0}), (br.ElasticNet(5.0, 1.0), None)):
        options = {"family": br.Cox(ties), "prior": prior, "penalty_factor": factors}
        fit = br.fit("Surv(time, died) ~ a + b + c", simulated(), **options, **QUICK)
        assert fit.penalized().converged
        assert fit.compare()["difference"].abs().max() < 1e-8


@pytest.mark.slow
def test_the_figures(fit):
    lines = br.plots.survival(fit).axes[0].lines
    assert [line.get_label() for line in lines] == ["g[0]", "g[1]"]
    table = simulated()[:2].set_axis(["A $x$", "B"])
    time, chance = br.plots.survival(fit, table, until=30).axes[0].lines[1].get_xydata()[-1]
    assert (time, chance) == (30, fit.survival(table, times=30)["mean"].iloc[1, 0])
    low, _, high = br.plots.predictive(fit, individuals=False).axes[0].lines
    assert len(low.get_xdata()) <= 13
    assert low.get_ydata()[1] > high.get_ydata()[1]
