"""The opening, the one ranking, and every coefficient."""

import re

import numpy as np
import pandas as pd
import pytest

import bayesreg as br
from tests.report.reading import chart_names, download, section, tables, text, value
from tests.results.made_up import made_up


def test_the_opening_is_plain_and_has_one_figure(homes_page):
    opening = section(homes_page.read_text(encoding="utf-8"), "summary")
    assert opening.count("<figure") == 1
    assert "<table" not in opening
    words = text(opening)
    assert "For the <board>. A second paragraph." in words
    assert "300 rows of homes.csv are used to predict log(price) from 6 variables" in words
    assert "Clearly better than guessing the mean." in words
    assert "Can it be trusted? Yes." in words
    assert not re.search(r"ParkCasella|R2\(|\de[-−]\d|fit\.|br\.", words)


def said_of(name, words):
    """The first estimate after the name, and its interval."""
    number = r"[+×]?(−?[\d,.]+)%?"
    found = re.search(rf"{re.escape(name)}: {number}(?: points)? \({number} to {number}[,)]", words)
    return [value(each) for each in found.groups()]


def test_each_effect_is_that_of_the_fit_with_its_own_interval(homes, homes_page):
    page = homes_page.read_text(encoding="utf-8")
    words, (table,) = text(section(page, "summary")), tables(page, "Effects")
    for name in ("area", "lift"):
        expected = 100 * (homes.effect(name, kind="ratio").iloc[0][["mean", "lower", "upper"]] - 1)
        assert said_of(name, words) == pytest.approx(expected.tolist(), rel=0.02)
        assert f"{name}: {table[name]['effect (95% interval)']}" in words
    assert "for yes (100 rows), against no (200 rows)" in words


def test_a_column_of_two_values_is_shown_for_the_gap_between_them(pair_page):
    assert "sex per 0.09532" in text(section(pair_page.read_text(encoding="utf-8"), "map"))


@pytest.mark.slow
def test_a_risk_is_in_points_and_a_count_is_a_factor(page_of):
    rng, dosed = np.random.default_rng(0), np.arange(300) % 2
    table = pd.DataFrame({"dosed": dosed, "ill": rng.random(300) < 0.5 - 0.3 * dosed, "t": 2.0 + dosed})
    table["visits"] = rng.poisson(table["t"] * 0.4**dosed)
    risk, rate = (
        br.fit("ill ~ dosed", table, family=br.Bernoulli(), seed=1),
        br.fit("visits ~ dosed + offset(log(t))", table, family=br.Poisson(), seed=1),
    )
    for fit, kind, unit, said in (
        (risk, "difference", 100, f"300 rows ({table['ill'].sum()} events)"),
        (rate, "ratio", 1, "a known part, such as a time at risk"),
    ):
        words, (row,) = text(page_of(fit, folds=False)), fit.effect("dosed", kind=kind).itertuples()
        assert said_of("dosed", words) == pytest.approx(
            unit * np.array([row.mean, row.lower, row.upper]), 0.05
        )
        assert said in words


def test_an_effect_of_a_few_rows_is_flagged_and_not_headlined(homes_page):
    page = homes_page.read_text(encoding="utf-8")
    opening = text(section(page, "summary"))
    assert "pool:" not in opening
    assert "Others that matter: pool (from a few rows)" in opening
    assert "castle" not in opening
    assert "But pool rests on a few rows." in opening
    (table,) = tables(page, "Every coefficient")
    said = {name: (row["rows"], row["against"]) for name, row in table.items()}
    assert said["district[castle]"] == ("3", "a typical level")
    assert said["lift[yes]"] == ("100", "no (200 rows)")
    assert said["pool"] == ("4", "")
    flagged = re.findall('<tr class="few"><th>(.*?)</th>', section(page, "coefficients"))
    assert set(flagged) == {"district[castle]", "pool"}
    assert said["area"] == ("", "")
    assert {name for name, row in table.items() if row["†"]} == set(flagged)  # which a copy keeps


def test_prose_figures_tables_and_the_file_share_one_ranking(homes, homes_page):
    page = homes_page.read_text(encoding="utf-8")
    ranking = homes.terms()["importance"].sort_values(ascending=False)
    listed = [text(each) for each in re.findall("<li><b>(.*?)</b>", section(page, "summary"))][:-1]
    orders = [
        listed,
        chart_names(section(page, "summary")),
        chart_names(section(page, "map")),
        download(page)["term"],
        *(tables(page, label)[0] for label in ("Ranking", "Estimates", "Every coefficient")),
    ]
    for names in orders:
        terms = list(dict.fromkeys(name.partition("[")[0] for name in names if name != "(intercept)"))
        assert terms == [name for name in ranking.index if name in terms or names is not listed]
    assert len(listed) >= 3
    shown = [float(row["importance"]) for row in tables(page, "Ranking")[0].values()]
    assert shown == pytest.approx(ranking.tolist(), rel=5e-3)


def test_the_download_has_every_coefficient_as_numbers(pair, pair_page, homes, homes_page):
    found = download(pair_page.read_text(encoding="utf-8")).set_index(["fit", "coefficient"])
    for name, fit in pair.items():
        expected = fit.compare().drop(columns=["difference", "distance", "mcse"])
        np.testing.assert_allclose(found.loc[name].loc[expected.index, expected.columns], expected, rtol=1e-5)
    found = download(homes_page.read_text(encoding="utf-8")).set_index("coefficient")
    expected = homes.compare(scale="percent")["upper"]
    np.testing.assert_allclose(found.loc[expected.index, "percent_upper"], expected, rtol=1e-4)


def test_a_name_in_the_download_is_not_a_formula(awkward, awkward_page):
    names = {"'=A1+1" if name == "=A1+1" else name for name in awkward.mean().coef.index}
    assert set(download(awkward_page.read_text(encoding="utf-8"))["coefficient"]) == names


@pytest.mark.slow
@pytest.mark.parametrize("prior", [br.ParkCasella(), br.SpikeAndSlab()], ids=["lasso", "point-mass"])
def test_no_table_has_a_lower_ess_than_the_verdict(prior, page_of):
    rng = np.random.default_rng(2)
    X = rng.normal(size=(30, 600))
    page = page_of(br.fit(X, 5 * X[:, 417] + rng.normal(size=30), prior=prior, seed=1), folds=False)
    least = int(re.search(r"sample size at least ([\d,]+)", text(page))[1].replace(",", ""))
    (every,), (others,) = tables(page, "Every coefficient"), tables(page, "Other parameters")
    assert len(every) == 600
    assert min(float(row["ESS"]) for row in (every | others).values() if row["ESS"]) >= least


@pytest.mark.slow
@pytest.mark.parametrize("count", [1, 2])
def test_ten_thousand_columns_take_under_five_megabytes(pair, count, tmp_path):
    rng = np.random.default_rng(0)
    names = [f"gene_{k:05}_expression_in_tissue_A" for k in range(10_000)]
    table = pd.DataFrame(rng.integers(0, 3, (30, 10_000)), columns=names).assign(y=rng.lognormal(size=30))
    fit = made_up("log(y) ~ .", table, pair["lasso"].sampling, draws=50)
    path = br.write_report(dict.fromkeys(["lasso", "again"][:count], fit), tmp_path / "r.html", folds=False)
    assert path.stat().st_size < 5e6
    page = path.read_text(encoding="utf-8")
    (shown,) = tables(page, "Every coefficient")
    assert (len(download(page)), set(shown)) == (count * 10_000, set(names))
    assert shown[names[0]].get("again: 97.5%") == [None, shown[names[0]]["97.5%"]][count - 1]


@pytest.mark.slow
def test_a_fit_that_did_not_converge_says_so_first(diabetes, page_of):
    page = page_of(br.fit(*diabetes, draws=30, check=False, seed=1))
    opening = text(section(page, "summary"))
    assert opening.startswith("Bayesian regression of target Do not rely on this report yet.")
    assert "Can it be trusted? No, not yet." in opening
    assert "What the analyst can do: fit again with draws=" in opening
    assert "Clearly better" not in opening
    assert not download(page)["converged"].any()
    for name in ("variables", "map", "prediction", "coefficients"):
        assert section(page, name).count("<table") == section(page, name).count("did not converge.</caption>")


def test_a_failed_check_is_told_in_plain_words_with_its_cure(page_of):
    rng = np.random.default_rng(0)
    x = rng.normal(size=300)
    fit = br.fit(
        x, rng.negative_binomial(1, 1 / (1 + np.exp(1 + x))), family=br.Poisson(), seed=1, check=False
    )
    page = page_of(fit, folds=False)
    assert "Only with care." in text(section(page, "summary"))
    assert "Overdispersion: The counts vary more than this model allows" in text(section(page, "summary"))
    assert fit.checks().loc["overdispersion", "cure"][1:] in text(section(page, "summary"))
    assert "Does the model produce data like these? No." in text(section(page, "prediction"))


@pytest.mark.slow
def test_a_response_of_a_few_grades_is_remarked_on(page_of):
    rng = np.random.default_rng(0)
    x = rng.normal(size=300)
    fit = br.fit(x, np.clip(np.round(x + 1.5 * rng.normal(size=300)), -4, 4), seed=1)
    assert "Mostly." in (words := text(page_of(fit)))
    assert "Only roughly. The response takes only 9 values" in words


@pytest.fixture
def opening(page_of):
    """The summary of a made-up table's fit, whose response is noise plus what is given."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"age": rng.uniform(20, 60, 100), "treated": np.arange(100) % 2})
    table = table.assign(site=["base", *["a", "b", "a"] * 33], area=rng.lognormal(0, 1, 100))
    noise = rng.normal(size=100)

    def opening(formula, signal="0 * age", folds=None, **options):
        fit = br.fit(formula, table.assign(y=table.eval(signal) + noise), seed=1, **options)
        return text(section(page_of(fit, folds=folds), "summary"))

    return opening


@pytest.mark.slow
def test_an_effect_that_interacts_is_averaged(opening):
    words = opening("y ~ treated * age", "3 * treated * (age - 30)")
    ages = np.random.default_rng(0).uniform(20, 60, 100)
    assert said_of("treated", words)[0] == pytest.approx(3 * (ages.mean() - 30), abs=1)
    assert "That is an average, as it may vary with age" in words
    assert said_of("age", opening("y ~ age * site", "2 * age"))[0] == pytest.approx(20, abs=0.5)


@pytest.mark.slow
def test_the_terms_of_one_variable_make_one_effect_and_a_curve(opening, page_of, monkeypatch):
    words = opening("y ~ age + I(age ** 2)", "(age - 30) ** 2")
    start, end = map(int, re.search(r"as it goes from (\d+) to (\d+)\. It follows a curve", words).groups())
    assert said_of("age", words)[0] == pytest.approx((end - 30) ** 2 - (start - 30) ** 2, abs=1)
    monkeypatch.undo()
    x = np.linspace(0, 6, 80)
    fit = br.fit("y ~ bs(x, df=5)", pd.DataFrame({"x": x, "y": np.sin(x) + np.cos(40 * x) / 5}), seed=1)
    assert "Curves along x." in section(page_of(fit, folds=False), "variables")


def test_the_guess_says_that_it_knows_the_offset(opening):
    assert "No better than guessing from the offset alone." in opening("y ~ area + offset(age)", "age")


@pytest.mark.slow
def test_the_logarithm_of_a_column_is_read_as_its_growth(opening):
    words = opening("y ~ log(area)", "100 * log(area)")
    assert said_of("area", words)[0] == pytest.approx(100 * np.log(2), abs=0.5)
    assert "as it doubles from" in words


@pytest.mark.slow
def test_a_rare_baseline_is_flagged(opening):
    words = opening("y ~ age + C(site, reference='base')", "0.1 * age + 14 * (site == 'base')")
    assert "But site rests on a few rows." in words
    assert "site:" not in words
    assert "site: " in opening("y ~ C(site, reference='base')", "5 * (site == 'b')")


@pytest.mark.slow
def test_no_verdict_outruns_its_evidence(opening):
    assert "No better than guessing the mean." in opening("y ~ 1")
    assert "Can it be trusted? As far as it was checked." in opening("y ~ age", folds=False)
    assert "The one variable's effect is not clear" in opening("y ~ 0 + site", "5 + 0 * age")
    assert "2 of 2 variables have" in opening(
        "y ~ 0 + site + C(treated)", "5 + 2 * treated + 3 * (site == 'b')"
    )


def test_a_hint_under_a_point_mass_is_not_exactly_nothing(opening):
    words = opening("log(y) ~ age + area", "9 + 0 * age", prior=br.SpikeAndSlab(inclusion=0.05))
    assert "hints" in words
    assert ": 0%" not in words


def test_each_fit_has_its_own_importance_in_the_download(pair, pair_page):
    found = download(pair_page.read_text(encoding="utf-8")).set_index(["fit", "coefficient"])["importance"]
    assert found["ridge"].to_dict() == pytest.approx(pair["ridge"].terms()["importance"].to_dict(), rel=1e-5)


@pytest.mark.slow
def test_only_an_even_effect_is_for_each_step(opening):
    assert "for each 10 more" in opening("log(y) ~ age", "20 + age", folds=False)
    assert "for each" not in opening("log1p(y) ~ age", "20 + age", folds=False)
    assert "It follows a curve" in opening("y ~ age + offset(log(age))", "age", folds=False)


def test_a_threshold_is_crossed(opening):
    assert said_of("age", opening("y ~ I(age > 52)", "9 * (age > 52)", folds=False))[0] == pytest.approx(
        9, abs=1
    )


def test_a_sign_that_was_imposed_is_told(opening):
    assert "allowed only a negative coefficient for age" in opening("y ~ age", signs={"age": -1}, folds=False)


def test_a_treatment_s_verdict_is_that_of_its_number(opening):
    options = {"treatment": "treated", "folds": False}
    crossing = opening("y ~ treated * age", "(treated - 0.5) * (age - age.mean())", **options)
    assert "Its average effect is not clear." in crossing
    assert "It has a clear effect." in opening("y ~ treated + age", "3 * treated", **options)
    early = opening("y ~ treated + age", "3 * treated", draws=8, check=False, **options)
    assert "What does the treatment do? It is too early to say." in early
