"""The event of a binary response, and the baseline of a category."""

import warnings

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

import bayesreg as br
from bayesreg.encoding.dataset import make_dataset
from bayesreg.files.formats.parquet_folder import read_parquet_folder

QUICK = {"seed": 1, "chains": 2, "draws": 100, "check": False}
DOSES = ["low", "mid", "high"]


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    x = rng.standard_normal(80)
    return pd.DataFrame(
        {
            "x": x,
            "y": x + rng.standard_normal(80),
            "fate": np.where(2 * x + rng.logistic(size=80) > 0, "died", "survived"),
            "dose": pd.Categorical(rng.choice(DOSES, 80), DOSES, ordered=True),
            "arm": pd.Categorical(rng.choice(["placebo", "drug"], 80), ["unused", "placebo", "drug"]),
        }
    )


def mode(*data, **options):
    noise = {} if "family" in options else {"sigma": 1}
    return br.find_map(*data, prior=br.ParkCasella(1), **noise, **options)


def test_the_other_event_mirrors_the_model(table):
    died, survived = (mode("fate ~ x", table, family=br.Bernoulli(event)) for event in ("died", None))
    assert died.coef["x"] > 1
    np.testing.assert_allclose(died.predict(table), 1 - survived.predict(table), atol=1e-9)


@pytest.mark.parametrize(
    ("values", "event", "classes"),
    [
        ((0, 1), "0", (1, 0)),
        ((0, 1), "1", (0, 1)),
        ((1.0, 2.0), "1.0", (2.0, 1.0)),
        ((False, True), "false", (True, False)),
        ((False, True), np.int64(0), (True, False)),
        (("1.1", "1.10"), "1.1", ("1.10", "1.1")),
    ],
)
def test_the_event_is_matched_by_its_label(table, values, event, classes):
    y = np.array(values)[(table["fate"] == "died").astype(int)]
    fit = br.fit(table[["x"]], y, family=br.Bernoulli(event=event), **QUICK)
    assert fit.classes == classes
    np.testing.assert_array_equal(fit.training_data()[1], y == classes[1])


def test_a_computed_response_takes_an_event(table):
    assert mode("I(y > 0) ~ x", table, family=br.Bernoulli(event=False)).coef["x"] < 0


def test_an_event_that_is_no_class_is_refused(table):
    with pytest.raises(br.BayesregError, match="'died' or 'survived', but it is 'dead'"):
        mode("fate ~ x", table, family=br.Bernoulli("dead"))
    with pytest.raises(br.BayesregError, match="event must be one of"):
        br.Bernoulli(["died"])


@pytest.mark.slow
def test_the_event_is_saved_and_changes_no_fold(table, tmp_path):
    fits = {
        each: br.fit("fate ~ x", table, family=br.Bernoulli(each), **QUICK) for each in ("died", "survived")
    }
    again = br.load(fits["died"].save(tmp_path / "fit.nc"))
    assert (again.family, again.classes) == (br.Bernoulli("died"), ("survived", "died"))
    with warnings.catch_warnings(action="ignore", category=br.ConvergenceWarning):
        ranking = br.compare_models(fits, method="kfold", folds=2)
    assert ranking["dse"].max() < 0.5


def test_a_declared_order_gives_the_event(table):
    fate = pd.Categorical(table["fate"], ["survived", "died", "unknown"])
    for y in (fate, pd.Series(fate)):
        data = make_dataset(table[["x"]], y, family=br.Bernoulli())
        assert (data.encoder.classes, data.y.tolist()) == (("survived", "died"), list(table.fate == "died"))
    assert make_dataset(table[["x"]], fate, family=br.Bernoulli("survived")).encoder.classes[1] == "survived"


@pytest.mark.parametrize("source", ["pandas", "dask", "parquet", "folder"])
@pytest.mark.parametrize(
    ("formula", "options", "names"),
    [
        ("y ~ dose", {"penalty_factor": {"dose": 0}}, ["dose[mid]", "dose[high]"]),
        ("y ~ C(dose)", {}, ["C(dose)[low]", "C(dose)[mid]", "C(dose)[high]"]),
        ("y ~ arm", {}, ["arm[drug]"]),
        ("y ~ C(arm, reference='drug')", {}, ["C(arm)[placebo]"]),
    ],
)
def test_a_declared_order_gives_the_baseline(table, tmp_path, source, formula, options, names):
    formula, given = f"{formula} + x", table.sort_values("dose", ascending=False, ignore_index=True)
    if source != "pandas":
        given = dd.from_pandas(given, npartitions=4)
    if source in ("parquet", "folder"):
        given.to_parquet(tmp_path)
        given = br.read_table(tmp_path) if source == "parquet" else dd.read_parquet(tmp_path)
    coef = mode(formula, given, **options).coef
    assert coef.index.tolist() == [*names, "x"]
    assert coef["x"] == pytest.approx(mode(formula, table, **options).coef["x"])


def test_the_order_that_pandas_gives_unasked_is_not_a_declared_one(table):
    codes = table.assign(code=pd.Categorical(np.where(table["x"] > 0, "9", "10")))
    assert make_dataset("y ~ code", codes).encoder.names == ("code[10]",)


@pytest.mark.parametrize("response", ["events", "I(events / n)", "share"])
def test_counts_and_proportions_are_not_classes(response):
    arms = pd.DataFrame({"arm": ["a", "b"], "events": [30, 20], "share": [0.3, 0.2], "n": 100})
    with pytest.raises(br.BayesregError, match=r"counts or proportions.*trials\(n\).*event="):
        mode(f"{response} ~ arm", arms, family=br.Bernoulli(), weights="n")


def test_other_numbers_are_classes_if_the_caller_says_so():
    y = [2, 4, 4]
    for data in (
        make_dataset(np.arange(3), y, family=br.Bernoulli(4)),
        make_dataset(np.arange(3), pd.Categorical(y), family=br.Bernoulli()),
    ):
        assert (data.encoder.classes, data.y.tolist()) == ((2, 4), [0, 1, 1])


def test_one_and_two_events_are_not_classes():
    arms = pd.DataFrame({"arm": ["a", "b"], "events": [1, 2], "n": 100})
    with pytest.raises(br.BayesregError, match="counts or proportions"):
        make_dataset("events ~ arm", arms, family=br.Bernoulli(), weights="n")
    assert make_dataset("events ~ arm", arms, family=br.Bernoulli()).encoder.classes == (1, 2)


@pytest.mark.parametrize("first", ["drug", "placebo"])
def test_the_order_in_which_a_parquet_dictionary_met_its_values_is_not_declared(table, tmp_path, first):
    rows = table.sort_values("arm", ascending=first == "placebo")
    arm = pa.array(rows["arm"].astype(str).tolist()).dictionary_encode()
    parquet.write_table(pa.table({"y": rows["y"].to_numpy(), "arm": arm}), tmp_path / "rows.parquet")
    for given in (br.read_table(tmp_path / "rows.parquet"), read_parquet_folder(str(tmp_path))):
        assert mode("y ~ arm", given).coef.index.tolist() == ["arm[placebo]"]
