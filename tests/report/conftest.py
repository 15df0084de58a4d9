import numpy as np
import pandas as pd
import pytest

import bayesreg as br

NAMES = ["$a$", "<script>alert(1)</script>", "=A1+1", "_under", "sigma", "x" * 90, 'a"b&c\u202e', "intercept"]


@pytest.fixture(scope="session")
def pair(diabetes):
    return {
        "lasso": br.fit(*diabetes, seed=1),
        "ridge": br.fit(*diabetes, prior=br.ConjugateNormal(), seed=1),
    }


@pytest.fixture(scope="session")
def pair_page(pair, tmp_path_factory):
    return br.write_report(pair, tmp_path_factory.mktemp("report") / "pair.html")


@pytest.fixture(scope="session")
def awkward():
    """Hostile names, gaps, weights, penalty factors and a constant column, all at once."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(80, len(NAMES))), columns=NAMES)
    y = (X @ np.array([1, -2, 1.5, 0.5, 0, 1, 0, 0.7]) + rng.normal(size=80)).rename("cost $ <i>$")
    X.iloc[:5, 2] = np.nan
    options = {"weights": rng.uniform(0.5, 2, 80), "penalty_factor": {"$a$": 0, "sigma": 30}}
    with pytest.warns(br.BayesregWarning, match="Constant"):
        return br.fit(X.assign(k=0.1), y, missing="impute", seed=1, **options)


@pytest.fixture(scope="session")
def awkward_page(awkward, tmp_path_factory):
    return awkward.report(tmp_path_factory.mktemp("report") / "awkward.html", title="</title><b>R&D</b>")


@pytest.fixture(scope="session")
def homes():
    """A logged response, categories with a rare level, a column that is seldom not zero, and a long name."""
    rng, rows = np.random.default_rng(0), np.arange(300)
    table = pd.DataFrame({"area": rng.uniform(40, 180, 300).round(), "noise": rng.normal(size=300)})
    table["distance_to_the_nearest_station_in_metres"] = rng.uniform(0, 3000, 300)
    table["district"] = np.where(rows < 3, "castle", np.array(["centre", "north", "west"])[rows % 3])
    table["lift"] = rng.permutation(["yes"] * 100 + ["no"] * 200)
    table["pool"] = np.where(rows >= 296, rows - 270.0, 0.0)
    premium = table["district"].map({"castle": 0.6, "centre": 0.25, "north": 0.0, "west": -0.25})
    linear = 0.008 * table["area"] + premium - 0.2 * (table["lift"] == "yes") + 0.04 * table["pool"]
    return br.fit("log(price) ~ .", table.assign(price=rng.lognormal(5 + linear, 0.15)), seed=1)


@pytest.fixture(scope="session")
def homes_page(homes, tmp_path_factory):
    options = {"note": "For the <board>.\n\nA second\nparagraph.", "source": "homes.csv"}
    return homes.report(tmp_path_factory.mktemp("report") / "homes.html", **options)


@pytest.fixture
def page_of(tmp_path, monkeypatch):
    """Without matplotlib's figures, which take most of a report's time."""
    monkeypatch.setattr("bayesreg.report.page.gallery", lambda views: {})
    return lambda fits, **options: br.write_report(fits, tmp_path / "r.html", **options).read_text("utf-8")
