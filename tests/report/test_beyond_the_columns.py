"""What the report and the predictive check say of counts, weighted classes and clusters."""

import numpy as np
import pytest

import bayesreg as br
from bayesreg.plots._frequencies import bin_starts
from tests.report.reading import tables, text, value
from tests.results.made_up import clustered_table, draws_of, made_up

TABLE = clustered_table()


@pytest.fixture(scope="module")
def sampling(pair):
    return pair["lasso"].sampling


def read(fit, folder):
    return fit.report(folder / "report.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_the_report_of_clustered_counts(sampling, tmp_path):
    table = TABLE.rename(columns={"site": "<i>$site"})
    formula = "count ~ a + b + offset(log(t)) + (1 | `<i>$site`)"
    fit = made_up(formula, table, sampling, family=br.NegativeBinomial(), weights="w")
    page, sd = read(fit, tmp_path), np.median(draws_of(fit, "cluster_sd"))
    said = [
        f"The 6 clusters of <i>$site differ by a standard deviation (sd) of {sd:.3f}",
        f"cluster_sd[<i>$site] = {sd:.4f} (posterior medians)",
        f"dispersion = {np.median(draws_of(fit, 'dispersion')):.3f}",
        "changes in the log rate",
        "for new rows of known clusters",
        f"those of {TABLE['w'].sum()} rows",
        "offset(log(t))",
    ]
    assert [each for each in said if each not in text(page)] == []
    assert "<i>" not in page
    assert "overdispersed" not in page
    (found,) = tables(page, "Other parameters")
    assert value(found["cluster_sd[<i>$site]"]["median"]) == pytest.approx(sd, rel=1e-3)


@pytest.mark.slow
def test_the_report_of_clusters_alone_has_no_coefficients_to_judge(sampling, tmp_path):
    page = text(read(made_up("y ~ (1 | site) + (1 | rater)", TABLE, sampling), tmp_path))
    assert "The 3 clusters of rater" in page
    assert "The model has only intercepts" in page


@pytest.mark.slow
def test_the_report_says_that_counts_are_overdispersed(sampling, tmp_path):
    table = TABLE.assign(count=TABLE["count"] * (np.arange(90) % 3 == 0) * 3)
    page = text(
        read(made_up("count ~ a + b + offset(log(t))", table, sampling, family=br.Poisson()), tmp_path)
    )
    assert "Does the model suit the data? No. overdispersion: The counts are overdispersed" in page


def test_the_check_of_counts_shows_weighted_frequencies(sampling):
    table = TABLE.assign(count=TABLE["count"].clip(upper=9), t=0.5)
    fit = made_up("count ~ a + b + offset(log(t))", table, sampling, family=br.Poisson(), weights="w")
    left, _ = br.plots.predictive(fit).axes
    (observed,) = (line for line in left.lines if line.get_gid() == "observed")
    np.testing.assert_array_equal(observed.get_ydata(), np.bincount(table["count"], table["w"]))
    (medians,) = (each for each in left.collections if each.get_gid() == "replicated")
    zeros = table["w"].to_numpy() @ np.exp(-fit.predict_draws(kind="mean")).mean(("chain", "draw")).to_numpy()
    assert medians.get_segments()[0][0, 1] == pytest.approx(zeros, abs=2)


@pytest.mark.parametrize("ends", [(0, 0), (0, 14), (0, 357), (3, 40), (950, 1100), (1e6, 1e12)])
def test_bins_are_few_whole_and_keep_zero_alone(ends):
    starts = bin_starts(*ends)
    assert 2 <= len(starts) <= 14
    assert np.all(starts % 1 == 0)
    assert np.all(np.diff(starts) > 0)
    assert (starts[:2].tolist() == [0, 1]) == (ends[0] == 0)
