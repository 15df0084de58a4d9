"""Tables in memory: the three forms, kinds of column, gaps and refusals."""

import copy
import re
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import bayesreg as br
from bayesreg import BayesregError, BayesregWarning
from bayesreg.encoding import dataset, encoder
from bayesreg.encoding.dataset import make_dataset

pytestmark = pytest.mark.filterwarnings("error::bayesreg.BayesregWarning")

X = np.array([[-1.0, -1], [-1, 1], [1, -1], [1, 1]])
Y = np.array([-2, -2.2, 1.8, 2.4])
FRAME = pd.DataFrame(X, columns=["a", "b"])
TABLE = FRAME.assign(y=Y)


def noise(rows=40, **columns):
    rng = np.random.default_rng(0)
    return pd.DataFrame({"x": rng.normal(size=rows), **columns, "y": rng.normal(size=rows)})


@pytest.mark.parametrize(
    ("arguments", "names"),
    [
        ((X, Y), ("x0", "x1")),
        ((X.astype(np.int8), Y[:, None]), ("x0", "x1")),
        ((X.tolist(), Y.tolist()), ("x0", "x1")),
        ((FRAME, TABLE.y), ("a", "b")),
        ((FRAME, TABLE[["y"]]), ("a", "b")),
        ((pd.DataFrame(X), Y), ("0", "1")),
        ((TABLE, "y"), ("a", "b")),
        ((TABLE, " Y"), ("a", "b")),
        ((TABLE[["a", "y", "b"]], "y"), ("a", "b")),
        ((TABLE.to_dict("list"), "y"), ("a", "b")),
        ((TABLE.to_dict("records"), "y"), ("a", "b")),
        ((TABLE.to_records(index=False), "y"), ("a", "b")),
        ((pa.Table.from_pandas(TABLE), "y"), ("a", "b")),
        ((TABLE.convert_dtypes(), "y"), ("a", "b")),
        ((TABLE.convert_dtypes(dtype_backend="pyarrow"), "y"), ("a", "b")),
        ((TABLE.astype(str), "y"), ("a", "b")),
        ((TABLE.astype(str).map(Decimal), "y"), ("a", "b")),
        (("y ~ .", TABLE), ("a", "b")),
    ],
)
def test_every_form_gives_the_same_numbers(arguments, names):
    data = make_dataset(*arguments)
    np.testing.assert_array_equal(data.X, X)
    np.testing.assert_array_equal(data.y, Y)
    assert (data.encoder.names, data.encoder.response) == (names, "y")
    assert data.usage.lines() == [f"Used 4 rows and 2 predictor columns: {names[0]} and {names[1]}."]


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(
    "arguments",
    [(X, Y), (X, TABLE.y.set_axis(list("pqrs"))), (FRAME > 0, Y), (TABLE.set_axis([9, 7, 7, 1]), "b")],
)
def test_short_cut_agrees_with_the_general_route(arguments, intercept, monkeypatch):
    quick = dataset._of_numbers(*arguments, intercept)
    monkeypatch.setattr(dataset, "_of_numbers", lambda *_: None)
    general = make_dataset(*arguments, intercept=intercept)
    assert (quick.encoder, quick.usage) == (general.encoder, general.usage)
    for field in ("X", "y", "index"):
        np.testing.assert_array_equal(getattr(quick, field), getattr(general, field), strict=True)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((X, Y[:3]), {}, "X has 4 rows but y has 3"),
        ((FRAME, TABLE.y[::-1]), {}, "different indexes"),
        ((X[:0], Y[:0]), {}, "no rows"),
        ((X[:, :0], Y), {}, "no predictors"),
        ((X[:, :, None], Y), {}, "shape is (4, 2, 1)"),
        ((X, X), {}, "one value for each row"),
        (([[1, 2], [3]], [1, 2]), {}, "same length"),
        ((np.where(X > 0, np.inf, X), Y), {}, "'x0' is infinite in row 2"),
        ((X, [1, 2, -np.inf, 3]), {"missing": "drop"}, "'y' is infinite in row 2"),
        ((X, np.array([1, np.nan, 2, 3])), {}, "missing (NaN) in 1 of 4 rows. By column: 'y' (1)"),
        ((np.ma.masked_greater(X, 0), Y), {}, "missing (NaN) in 3 of 4 rows"),
        ((X + 1j, Y), {}, "complex"),
        ((FRAME.assign(b=[[1]] * 4), Y), {}, "'b' holds lists"),
        ((FRAME.set_axis(["x", "x"], axis=1), Y), {}, "More than one column is called 'x'"),
        ((FRAME.set_axis([1, "1"], axis=1), Y), {}, "More than one column is called '1'"),
        ((TABLE, TABLE.y), {}, "would predict itself"),
        ((FRAME, list("uvuv")), {}, "family=Bernoulli()"),
        ((TABLE.rename(columns={"y": "price"}), "prise"), {}, "Did you mean 'price'?"),
        ((TABLE.assign(Ab=1, aB=2), "ab"), {}, "could be 'Ab' or 'aB'"),
        (("data.csv", "y"), {}, "read_table"),
        (("y ~ a", X), {}, "columns have names"),
        ((TABLE, "y ~ a"), {}, "formula comes first"),
        ((TABLE, None), {}, "no response"),
        ((X, Y), {"missing": "omit"}, '"raise", "drop" or "impute"'),
        ((X, Y), {"weights": [1, -1, 1, 1]}, "but one is -1 in row 1"),
        ((X, Y), {"weights": [1, 1]}, "weights has 2"),
        ((X, Y), {"family": br.Bernoulli()}, "exactly two classes"),
    ],
)
def test_refusals_name_the_cause(arguments, options, message):
    with pytest.raises(BayesregError, match=re.escape(message)):
        make_dataset(*arguments, **options)


def test_kinds_of_column():
    table = pd.DataFrame(
        {
            "town": ["Cork", "Ayr ", "None", "Ayr"],
            "sex": pd.Categorical(["m", "f", "f", "m"], ["x", "m", "f"]),
            "grade": pd.Categorical([10, 9, 10, 2]),
            "flag": [True, False, True, True],
            "count": pd.array([1, 5, 2, 2], dtype="Int64"),
            "day": pd.to_datetime(["1970-01-02", "1970-01-01", "1969-12-31", "1971-01-01"]),
            "zoned": pd.to_datetime(["1970-01-01 18:00+06:00"] * 4),
            "text_day": ["1970-01-03"] * 4,
            "wait": pd.to_timedelta([12, 24, 36, 0], unit="h"),
        }
    )
    data = make_dataset(table, Y)
    assert dict(zip(data.encoder.names, data.X.T.tolist(), strict=True)) == {
        "town[Ayr]": [0, 1, 0, 1],
        "town[Cork]": [1, 0, 0, 0],
        "town[None]": [0, 0, 1, 0],
        "sex[f]": [0, 1, 1, 0],
        "grade[2]": [0, 0, 0, 1],
        "grade[9]": [0, 1, 0, 0],
        "grade[10]": [1, 0, 1, 0],
        "flag": [1, 0, 1, 1],
        "count": [1, 5, 2, 2],
        "day": [1, 0, -1, 365],
        "zoned": [0.5] * 4,
        "text_day": [2] * 4,
        "wait": [0.5, 1, 1.5, 0],
    }
    assert data.encoder.sources[:4] == (("town",),) * 3 + (("sex",),)


def test_without_an_intercept_no_level_is_a_baseline():
    table = pd.DataFrame({"sex": list("mffm")})
    assert make_dataset(table, Y, intercept=False).encoder.names == ("sex[f]", "sex[m]")


def test_weights_by_name_are_not_a_predictor():
    for arguments in [(TABLE.assign(w=[1, 2, 3, 4]), "y"), ("y ~ .", TABLE.assign(w=[1, 2, 3, 4]))]:
        data = make_dataset(*arguments, weights="w")
        assert (data.encoder.names, data.weights.tolist()) == (("a", "b"), [1, 2, 3, 4])


@pytest.mark.parametrize("classes", [("no", "yes"), (False, True), (-1, 1), (1, 2)])
def test_two_classes(classes):
    first, second = classes
    data = make_dataset(X, [second, first, first, second], family=br.Bernoulli())
    assert (data.encoder.classes, data.y.tolist()) == (classes, [1, 0, 0, 1])


def test_rows_stay_in_step():
    table = pd.DataFrame(
        {"x": [1, np.nan, 3, 4, 5], "unused": [1, 2, np.nan, 4, 5], "y": [np.nan, 20, 30, 40, 50]},
        index=list("abcde"),
    )
    with pytest.raises(BayesregError, match=re.escape("2 of 5 rows. By column: 'x' (1) and 'y' (1)")):
        make_dataset("y ~ x", table)
    data = make_dataset("y ~ x", table, missing="drop", weights=[1, 2, 3, 4, 5])
    assert data.X[:, 0].tolist() == data.weights.tolist() == (data.y / 10).tolist() == [3, 4, 5]
    assert data.index.tolist() == ["c", "d", "e"]
    assert data.usage.lines() == [
        "Used 3 of 5 rows and 1 predictor column: x.",
        "Dropped 2 rows for missing values in 'x' (1) and 'y' (1). Row labels: a and b.",
    ]


def test_imputing_learns_from_the_training_rows_alone():
    table = pd.DataFrame(
        {"x": [1, np.nan, 5, 900], "g": ["a", None, "b", "c"], "y": [1, 2, 3, np.nan]},
    )
    with pytest.warns(BayesregWarning, match="Dropped 1 row for missing values in 'y'"):
        data = make_dataset(table, "y", missing="impute")
    assert data.encoder.names == ("x", "g[b]", "g[(missing)]")
    assert data.encoder.fills == {"x": 3}
    assert data.unknown.tolist() == [[False] * 3, [True, True, False], [False] * 3]
    assert data.X[:, 2].tolist() == [0, 1, 0]
    assert data.usage.imputed == {"g": 1, "x": 1}


def test_new_gaps_follow_the_policy_even_if_training_had_none():
    new = np.array([[np.nan, 7]])
    assert make_dataset(X + 2, Y, missing="impute").encoder.transform(new).tolist() == [[2, 7]]
    with pytest.raises(BayesregError, match="missing values: 'x0' in row 0"):
        make_dataset(X, Y, missing="drop").encoder.transform(new)


def test_categories_at_prediction():
    coder = make_dataset(pd.DataFrame({"g": list("abca")}), Y).encoder
    assert coder.transform({"g": ["b"]}).tolist() == [[0, 1, 0]]
    with pytest.raises(BayesregError, match="Column 'g' has the level 'd' in row 1"):
        coder.transform({"g": ["b", "d"]})
    assert coder.transform({"g": ["d"]}, unseen="average").tolist() == [[0.5, 0.25, 0.25]]


def test_new_data_is_matched_by_name():
    coder = make_dataset(TABLE, "y").encoder
    for new in [{"b": 2, "a": 1, "c": "spare"}, pd.Series({"b": 2, "a": 1}), [1, 2], [[1, 2]]]:
        assert coder.transform(new).tolist() == [[1, 2]]
    assert coder.transform(FRAME[:0]).shape == (0, 2)
    with pytest.raises(BayesregError, match=r"no column 'b'\. Did you mean 'B'"):
        coder.transform({"a": 1, "B": 2})
    with pytest.raises(BayesregError, match="has 3 columns, but the fit needs 2"):
        coder.transform([[1, 2, 3]])


@pytest.mark.parametrize("word", ["oops", "1,5", "<0.1", "1_000", "12 kg"])
def test_one_stray_word_is_named(word):
    values = np.linspace(0, 1, 400).astype(object)
    values[17] = word
    with pytest.raises(BayesregError, match=re.escape(f"Column 'dose' has {word!r} in row 17")):
        make_dataset(noise(400, dose=values), "y")


def test_measurements_that_are_mostly_one_word_are_not_levels():
    values = ["n.d."] * 30 + [f"0.{k}" for k in range(11, 21)]
    with pytest.raises(BayesregError, match=r"'n\.d\.' in row 0"):
        make_dataset(noise(dose=values), "y")


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Id", range(1, 41)),
        ("customer_id", range(500, 900, 10)),
        ("Unnamed: 0", range(40)),
        ("row", np.arange(40.0)[::-1]),
        ("name", [f"Person {k}" for k in range(40)]),
        ("remark", [f"said {k % 30}" for k in range(40)]),
        ("blank", np.nan),
    ],
)
def test_ids_free_text_and_empty_columns_are_left_out_aloud(name, values):
    with pytest.warns(BayesregWarning, match=f"Left out '{name}'"):
        data = make_dataset(noise(**{name: values}), "y")
    assert data.encoder.names == ("x",)
    assert f"Left out '{name}'" in data.usage.lines()[1]


def test_an_id_can_be_asked_for():
    assert make_dataset("y ~ . + Id", noise(Id=range(40))).encoder.names == ("x", "Id")


@pytest.mark.parametrize("name", ["acid", "COVID", "n", "index"])
def test_a_name_alone_does_not_make_an_id(name):
    assert make_dataset(noise(**{name: np.arange(40) % 7}), "y").encoder.names == ("x", name)


def test_a_counter_under_another_name_is_kept_with_a_warning():
    table = noise(t=range(1, 41))
    for gaps in (table, table.assign(y=table.y.mask(table.t == 9))):
        with pytest.warns(BayesregWarning, match="'t' counts the rows"):
            assert make_dataset(gaps, "y", missing="drop").encoder.names == ("x", "t")


def test_a_counter_may_start_anywhere_but_years_and_days_are_trends():
    with pytest.warns(BayesregWarning, match="'customer' counts the rows"):
        make_dataset(noise(customer=range(1001, 1041)), "y")
    table = noise(Year=range(1981, 2021), day=pd.date_range("2020", periods=40))
    assert make_dataset(table, "y").usage.columns == ("x", "Year", "day")


@pytest.mark.parametrize("name", ["Sr. No.", "Row #", "id_number", "userid", "Participant"])
def test_other_names_for_a_row_number(name):
    with pytest.warns(BayesregWarning, match="Left out"):
        assert make_dataset(noise(**{name: range(1, 41)}), "y").encoder.names == ("x",)


@pytest.mark.parametrize(
    "form", ["{} kg", "{}.5m2", "EUR {}.50", "<{}", "{}:30", "2023-0{}", "Mar-2{}", "'{}"]
)
def test_quantities_do_not_become_levels_in_silence(form):
    table = noise(g=[form.format(k % 5 + 1) for k in range(40)])
    with pytest.warns(BayesregWarning, match="category of 5 levels.*look like quantities"):
        make_dataset(table, "y")
    assert make_dataset("y ~ C(g)", table).X.shape == (40, 5)


@pytest.mark.parametrize("levels", ["18-24|25-34|35-44|45+", "1st|2nd|3rd|4th", "Q1|Q2|Q3|Q4", "1|2|3|4"])
def test_ordinary_levels_pass_without_remark(levels):
    assert make_dataset(noise(g=pd.Categorical(levels.split("|") * 10)), "y").X.shape == (40, 5)


@pytest.mark.parametrize(
    ("values", "remark"),
    [(pd.Categorical([f"p{k}" for k in range(40)]), "names or ids"), (["a", "#REF!"] * 20, "error.*#REF!")],
)
def test_other_doubtful_levels(values, remark):
    with pytest.warns(BayesregWarning, match=remark):
        make_dataset(noise(g=values), "y")


def test_dates_with_named_months_are_not_levels():
    with pytest.raises(BayesregError, match=r"'14-Mar-2023'.*read_table"):
        make_dataset(noise(day=["14-Mar-2023", "15-Apr-2023"] * 20), "y")


def test_the_first_row_with_a_gap_is_named():
    with pytest.raises(BayesregError, match="first such row has the label 7"):
        make_dataset(noise().drop(index=7).reindex(range(40)), "y")


def test_levels_that_differ_only_in_case_are_remarked_on():
    with pytest.warns(BayesregWarning, match="'Yes' and 'yes'"):
        make_dataset(noise(g=["yes", "Yes", "no", "no"] * 10), "y")


@pytest.mark.slow
def test_limits(monkeypatch):
    def levels(count):
        return pd.Categorical(np.arange(2000) % count)

    assert make_dataset(noise(2000, g=levels(1000)), "y").X.shape == (2000, 1001)
    with pytest.raises(BayesregError, match="100,001 levels, and the limit is 100,000"):
        make_dataset(noise(100_001, g=pd.Categorical(range(100_001))), "y")
    with pytest.raises(BayesregError, match="widest term, g:h, has 999,000"):
        make_dataset("y ~ g:h", noise(2000, g=levels(1000), h=levels(999)))
    with pytest.raises(BayesregError, match="past the limit of 20,000"):
        make_dataset("y ~ .**9", noise(3, **{f"v{j}": 1.5 for j in range(300)}))
    monkeypatch.setattr(encoder, "MAX_ADDED_CELLS", 10_000)
    with pytest.raises(BayesregError, match="10,000 added cells"):
        make_dataset(noise(2000, g=levels(10)), "y")


@pytest.mark.parametrize("missing", ["raise", "drop", "impute"])
@pytest.mark.parametrize("formula", [None, "y ~ .", "y ~ a + log(b + 2)"])
def test_the_callers_data_is_neither_changed_nor_shared(missing, formula):
    table = TABLE.assign(w=[1.0, 2, 3, 4])
    if missing != "raise":
        table.loc[1, "a"] = np.nan
    before = copy.deepcopy(table)
    arguments = (formula, table) if formula else (table, "y")
    for weights in (None, table.w):
        data = make_dataset(*arguments, weights=weights, missing=missing)
        new = data.encoder.transform(table if missing == "impute" else table[2:])
        for array in (data.X, data.y, new, *([] if weights is None else [data.weights])):
            array[...] = 99
        pd.testing.assert_frame_equal(table, before)


def test_arrays_are_not_shared():
    data = make_dataset(X, Y)
    assert not any(
        np.shares_memory(a, b) for a in (data.X, data.y, data.encoder.transform(X)) for b in (X, Y)
    )
