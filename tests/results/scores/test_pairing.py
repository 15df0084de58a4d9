"""Scores are compared on the same rows, in whatever order each fit had them."""

import numpy as np
import pandas as pd
import pytest

import bayesreg as br
from bayesreg.report.sections.accuracy import PredictiveAccuracy
from bayesreg.report.view import ReportView
from bayesreg.results.fit import posterior_of
from bayesreg.results.scores import held_out
from bayesreg.results.scores.pairing import pair_rows

pytestmark = pytest.mark.filterwarnings("ignore::bayesreg.ConvergenceWarning")

RNG = np.random.default_rng(0)
# Cases and then controls, so that the responses agree by position however the rows of each are arranged.
TABLE = pd.DataFrame({"y": np.repeat([1, 0], 40), "site": RNG.integers(8, size=80)})
TABLE = TABLE.assign(a=TABLE["y"] + RNG.normal(size=80), b=TABLE["y"] + RNG.normal(size=80))
SHUFFLE = np.r_[RNG.permutation(40), 40 + RNG.permutation(40)]
LABELS = {
    "numbers": pd.RangeIndex(80),
    "dates": pd.date_range("2024-01-01", periods=80),
    "pairs": pd.MultiIndex.from_product([["case", "control"], range(40)]),
    "numbered by class": pd.Index(np.arange(80) % 40),
    "repeated": pd.Index(np.repeat(["case", "control"], 40)),
}


def logistic(X, y, draws=5, **options):
    return br.fit(X, y, family=br.Bernoulli(), draws=draws, seed=1, check=False, **options)


def orders_of(*fits):
    return pair_rows({str(k): posterior_of(fit) for k, fit in enumerate(fits)})


def assert_undoes_the_shuffle(first, second):
    np.testing.assert_array_equal(orders_of(first, second), [np.arange(80), np.argsort(SHUFFLE)])


@pytest.mark.parametrize("labels", LABELS)
def test_fits_that_dropped_different_rows_are_refused(labels):
    table = TABLE.set_axis(LABELS[labels])
    table.iloc[[0, 40], 2], table.iloc[[39, 79], 3] = np.nan, np.nan
    fits = {name: logistic(f"y ~ {name}", table, missing="drop") for name in "ab"}
    with pytest.raises(br.BayesregError, match="'a' and 'b' are fits of different data: their rows cannot"):
        br.compare_models(fits)


def test_arrays_that_dropped_different_rows_are_refused():
    X = TABLE[["a", "b"]].to_numpy(copy=True)
    X[79, 0] = X[40, 1] = np.nan
    with pytest.raises(br.BayesregError, match="cannot be paired"):
        orders_of(*(logistic(X[:, [j]], TABLE["y"].to_numpy(), missing="drop") for j in (0, 1)))


@pytest.mark.parametrize("labels", ["numbers", "dates", "pairs", "numbered by class"])
def test_labels_pair_the_rows_of_a_saved_fit_too(labels, tmp_path):
    table = TABLE.set_axis(LABELS[labels])
    first, second = logistic("y ~ a", table), logistic("y ~ b", table.iloc[SHUFFLE])
    assert_undoes_the_shuffle(first, second)
    assert_undoes_the_shuffle(first, br.load(second.save(tmp_path / "fit.nc", rows=True)))


@pytest.mark.parametrize("labels", ["numbers", "repeated"])
def test_shared_columns_pair_rows_whose_labels_do_not(labels):
    table, shuffled = (each.set_axis(LABELS[labels]) for each in (TABLE, TABLE.iloc[SHUFFLE]))
    assert_undoes_the_shuffle(logistic("y ~ scale(a)", table), logistic("y ~ b + scale(a)", shuffled))


def test_arrays_are_paired_by_their_values_and_otherwise_by_position():
    X, y = TABLE[["a", "b"]].to_numpy(), TABLE["y"].to_numpy()
    assert_undoes_the_shuffle(logistic(X, y), logistic(X[SHUFFLE], y[SHUFFLE]))
    for other in (logistic(X[:, 1:], y), logistic("y ~ b", TABLE.set_axis(SHUFFLE))):
        np.testing.assert_array_equal(orders_of(logistic(X[:, :1], y), other), [np.arange(80)] * 2)


def test_repeated_labels_of_one_table_go_by_position_and_of_a_shuffled_one_are_refused():
    table = TABLE.set_axis(TABLE["site"].to_numpy())
    first = logistic("y ~ a", table)
    np.testing.assert_array_equal(orders_of(first, logistic("y ~ b", table)), [np.arange(80)] * 2)
    with pytest.raises(br.BayesregError, match="cannot be paired"):
        orders_of(first, logistic("y ~ b", table.iloc[SHUFFLE]))


def test_a_predictor_that_was_shuffled_on_purpose_leaves_the_rows_in_place():
    fits = (logistic("y ~ a + b", each) for each in (TABLE, TABLE.assign(a=TABLE["a"].to_numpy()[SHUFFLE])))
    np.testing.assert_array_equal(orders_of(*fits), [np.arange(80)] * 2)


def test_an_intercept_alone_does_not_unpair_the_others():
    shuffled = TABLE.iloc[SHUFFLE].reset_index(drop=True)
    _, first, second = orders_of(
        logistic("y ~ 1", TABLE), logistic("y ~ a", TABLE), logistic("y ~ a", shuffled)
    )
    np.testing.assert_array_equal(first, SHUFFLE[second])


@pytest.fixture(scope="module")
def twins():
    """One model of the same rows in two orders. Only the second has folds of its own."""
    table, options = TABLE.assign(half=np.arange(80) % 2), {"seed": 1, "check": False}
    shuffled = table.iloc[np.random.default_rng(1).permutation(80)]
    return {
        "given": br.fit("a ~ b + (1 | site)", table, **options),
        "shuffled": br.fit("a ~ b + (1 | site)", shuffled, folds="half", **options),
    }


@pytest.mark.parametrize(
    "options",
    [{"method": "kfold"}, {"folds": 2, "clusters": True}, {"folds": np.arange(80) % 3}],
    ids=["own folds", "clusters", "labels"],
)
def test_refits_of_the_same_rows_in_another_order_do_not_differ(twins, options):
    found = br.compare_models(twins, **options)
    np.testing.assert_allclose(found[["elpd_diff", "dse"]], 0, atol=1e-6)


def test_leave_one_out_subtracts_each_row_from_itself(twins):
    given, shuffled = (
        pd.Series(fit.loo().elpd_i.to_numpy(), fit.training_data()[1].index) for fit in twins.values()
    )
    expected = np.sqrt(80) * (given - shuffled).std(ddof=0)
    assert br.compare_models(twins)["dse"].max() == pytest.approx(expected)
    assert expected < 0.2  # Monte Carlo error alone


@pytest.mark.parametrize(("by_refits", "most"), [(True, 1e-6), (False, 0.2)])
def test_the_report_pairs_the_rows(twins, by_refits, most, monkeypatch):
    monkeypatch.setattr(held_out, "_are_slow_to_refit", lambda views: not by_refits)
    fits = twins if by_refits else twins | {"shuffled": br.fit("a ~ b + (1 | site)", TABLE[::-1], seed=1)}
    accuracy = PredictiveAccuracy(ReportView.ranked(fits), None, False)
    assert all(("leave-one-out" not in each.method) == by_refits for each in accuracy.found.values())
    assert max(error for _, error in accuracy._gaps().values()) < most


def test_tables_that_lost_different_rows_and_their_labels_are_refused():
    first, second = (TABLE.drop(TABLE.index[rows]).reset_index(drop=True) for rows in ([0, 40], [39, 79]))
    with pytest.raises(br.BayesregError, match="cannot be paired"):
        orders_of(logistic("y ~ a", first), logistic("y ~ a + b", second))
    clipped = first.assign(a=first["a"].clip(-1, 1))
    np.testing.assert_array_equal(
        orders_of(logistic("y ~ a", first), logistic("y ~ a", clipped))[1], range(78)
    )
