"""The report of a spike-and-slab fit."""

import numpy as np
import pandas as pd
import pytest

import bayesreg as br
from tests.report.reading import section, tables, text, value


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.standard_normal((80, 8)), columns=["a", "<i>strong", *"cdefgh"])
    table["twin"] = table["a"] + 0.05 * rng.standard_normal(80)
    table["site"] = rng.choice(["east", "north", "west"], 80)
    return table.assign(y=table["a"] + table["<i>strong"] + rng.standard_normal(80))


@pytest.mark.slow
def test_each_probability_stands_beside_what_the_lasso_keeps(table, tmp_path):
    fit = br.fit(table, "y", prior=br.SpikeAndSlab(), seed=1)
    page = fit.report(tmp_path / "report.html").read_text(encoding="utf-8")
    (rows,), chances = tables(page, "Inclusion"), fit.terms()["inclusion"]
    lasso = br.fit(table, "y", seed=1).cross_validated().coef
    kept = {name.partition("[")[0] for name in lasso.index[lasso != 0]}

    assert list(rows) == list(chances.sort_values(ascending=False).index)
    assert [value(row["probability"]) for row in rows.values()] == pytest.approx(
        chances[list(rows)], abs=5e-4
    )
    assert {name for name, row in rows.items() if row["CV lasso"] == "keeps"} == kept
    assert f"It keeps {len(kept)} of 10 terms." in text(page)
    assert f"{np.sum(chances >= 0.5)} of 10 terms are more likely in the model than out." in text(page)
    ((members, chance),) = fit.inclusion().shared.itertuples(index=False)
    opening = text(section(page, "summary"))
    assert "and so does 1 set of variables" in opening
    assert f"{' and '.join(members)}: these stand in for each other" in opening
    assert tables(page, "Sets that share an effect") == [{f"{chance:.3f}": {"members": ", ".join(members)}}]
    assert "The MAP beside the penalty" not in page
    assert "The most probable models" in page
    assert "<i>" not in page


@pytest.mark.slow
def test_a_fit_with_no_lasso_and_no_effects_says_so(table, tmp_path):
    prior = br.SpikeAndSlab(inclusion=0.01)
    fit = br.fit("y ~ c + d", table, prior=prior, family=br.StudentT(), seed=1)
    page = text(fit.report(tmp_path / "report.html").read_text(encoding="utf-8"))
    assert "No term is more likely in the model than out." in page
    assert "There is none to compare. scikit-learn has no StudentT estimator to cross-validate" in page
