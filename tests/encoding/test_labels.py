"""Codes stay apart, from file to fit to prediction."""

import gzip
import pickle
import warnings

import numpy as np
import openpyxl
import pandas as pd
import pytest

import bayesreg as br
from bayesreg import BayesregError, BayesregWarning
from bayesreg.design.design import summarize_partitions
from bayesreg.encoding.dataset import make_dataset

pytestmark = pytest.mark.filterwarnings(
    "error::bayesreg.BayesregWarning",
    "ignore:.*differ only in case:bayesreg.BayesregWarning",
)

CODES = [
    ["1.1", "1.10", "2.0", "beta"],
    ["1.1", "1.10", "2.0"],
    ["1.1", "1.10"],
    ["0117", "117", "200"],
    ["0117", "0200", "0300"],
    ["0117", "117", "1e3"],
    ["1.1", "1.10", "-9"],
    ["12345678901234567890", "12345678901234567891", "-9"],
    ["038.9", "250.0", "250.00"],
    ["12345678901234567890", "12345678901234567891", "7"],
]


@pytest.fixture
def read(tmp_path):
    def read(cells, suffix=".csv", **options):
        rows = [["v", "y"], *([cell, str(k * k % 17)] for k, cell in enumerate(cells))]
        text = "".join("\t".join(row) + "\n" for row in rows).encode()
        path = tmp_path / f"table{suffix}"
        if suffix == ".xlsx":
            book = openpyxl.Workbook()
            for row in rows:
                book.active.append(row)
            book.save(path)
        else:
            path.write_bytes(gzip.compress(text) if suffix.endswith(".gz") else text)
        return br.read_table(path, **options)

    return read


def learn(table):
    return make_dataset("y ~ C(v) - 1", table)


def levels_of(encoder, matrix):
    return [encoder.categories["C(v)"].levels[j] for j in matrix.argmax(axis=1)]


def trained(table):
    data = learn(table)
    return levels_of(data.encoder, data.X)


def predicted(data, new):
    return levels_of(data.encoder, data.encoder.transform(new))


@pytest.mark.parametrize("suffix", [".csv", ".csv.gz", ".xlsx"])
@pytest.mark.parametrize("codes", CODES, ids=" ".join)
def test_each_code_is_its_own_level_in_training_and_in_a_new_file(read, codes, suffix):
    table = read(codes * 2, suffix)
    assert (table.v.tolist(), table.attrs) == (codes * 2, {})
    data = learn(table)
    assert levels_of(data.encoder, data.X) == codes * 2
    assert predicted(data, read(codes[::-1], suffix)) == codes[::-1]
    for code in codes:
        assert predicted(data, read([code], suffix, text="v")) == [code]


def test_a_part_of_a_table_carries_nothing_of_the_rest(read, tmp_path):
    table = read(["Ann Secret", "Bob Secret"])
    assert b"Secret" not in pickle.dumps(table[["y"]])
    table.attrs["author"] = "Ann"
    table.to_parquet(tmp_path / "t.parquet")
    assert br.read_table(tmp_path / "t.parquet").attrs == {}


def test_forty_codes_survive_a_merge(read):
    codes = [f"{block}.{plot}" for block in range(1, 5) for plot in range(1, 11)]
    assert trained(read(codes).merge(pd.DataFrame({"y": range(17)}))) == codes


def test_a_saved_fit_predicts_the_level_that_was_typed(read, tmp_path):
    table = read(CODES[1] * 10)
    table["y"] += np.tile([0.0, 100, 200], 10)
    fit = br.fit("y ~ C(v)", table, draws=100, seed=1, check=False)
    fit = br.load(fit.save(tmp_path / "fit.nc"))
    with pytest.raises(BayesregError, match=r"such as '1.1' and '1.10' apart.*text="):
        fit.predict(read(["1.10"]))
    assert fit.predict(read(["1.10"], text="v"))["mean"].item() == pytest.approx(table.y[1::3].mean(), abs=2)


@pytest.mark.parametrize(
    ("cells", "numbers", "is_text"),
    [
        (["1.10", "2.5", "1.1"], [1.1, 2.5, 1.1], True),
        (["１.１０", "2.5", "1.1"], [1.1, 2.5, 1.1], True),
        (["1,10", "2,50", "1,1"], [1.1, 2.5, 1.1], True),
        (["05.5", "12.5", "07.0"], [5.5, 12.5, 7], True),
        (["1.10", "1.20", "2"], [1.1, 1.2, 2], False),
        (["4", "4.0", "4.00"], [4, 4, 4], False),
        (["4", "4,0", "0,5"], [4, 4, 0.5], False),
        (["$1.10", "$2.5", "$1.1"], [1.1, 2.5, 1.1], False),
        (["1,10 €", "1.002,5 €", "1,1 €"], [1.1, 1002.5, 1.1], False),
        (["1,10", "1.002,5", "1,1"], [1.1, 1002.5, 1.1], False),
        (["-1.10", "-1.1", "0"], [-1.1, -1.1, 0], False),
        (["1e3", "1000", "2.0"], [1000, 1000, 2], False),
    ],
)
def test_measurements_fit_as_numbers_however_they_are_spelled(read, cells, numbers, is_text):
    table = read(cells)
    assert (table.v.dtype == "str") == is_text
    assert make_dataset("y ~ v", table).X.ravel().tolist() == numbers
    assert make_dataset("v ~ y", table).y.tolist() == numbers


def test_digits_with_leading_zeros_are_a_category(read):
    codes = ["02139", "00501", "10027"]
    for table in (read(codes), pd.DataFrame({"v": codes, "y": [1, 2, 4]})):
        assert make_dataset(table, "y").encoder.names == ("v[00501]", "v[02139]", "v[10027]")
        assert make_dataset("y ~ I(v)", table).X.ravel().tolist() == [2139, 501, 10027]


@pytest.mark.parametrize("family", [br.Gaussian(), br.Poisson()], ids=str)
def test_a_categorical_response_is_not_a_quantity(family):
    kinds = pd.Categorical([1, 2, 3, 5, 6, 7])
    for y in (kinds, pd.Series(kinds)):
        with pytest.raises(BayesregError, match=r"not numeric: it holds the labels.*astype\(float\)"):
            make_dataset(np.arange(6), y, family=family)


def test_numbers_beside_a_stray_word_keep_their_values(read):
    table = read(["1.234", "2.500,5", "n.d.", "7"], thousands=".")
    assert make_dataset("y ~ v", table[table.v != "n.d."]).X.ravel().tolist() == [1234, 2500.5, 7]


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["4.0", "6.0", "8.0"], ["4", "6", "8"]),
        (["-0.0", "0.0", "+1.5"], ["0", "0", "1.5"]),
        (["0,5", "1,0", "1,5"], ["0.5", "1", "1.5"]),
        (["TRUE", "true", "FALSE"], ["True", "True", "False"]),
    ],
)
def test_plain_values_get_the_levels_that_they_would_in_memory(read, cells, levels):
    assert trained(read(cells)) == levels
    assert predicted(learn(read(cells)), read(cells[-1:])) == levels[-1:]


def test_the_table_can_be_saved_as_parquet(read, tmp_path):
    read(["01", "02"]).to_parquet(tmp_path / "t.parquet")
    assert trained(br.read_table(tmp_path / "t.parquet")) == ["01", "02"]


def test_partitions_get_the_same_levels(read):
    dd = pytest.importorskip("dask.dataframe")
    _, encoder, *_ = summarize_partitions("y ~ C(v)", dd.from_pandas(read(CODES[1] * 4), 3))
    assert encoder.categories["C(v)"].levels == tuple(CODES[1])


def in_memory(values):
    return pd.DataFrame({"v": values, "y": range(len(values))})


def found_by(term, old, new):
    """The position among the old values of the level that each new row gets."""
    data = make_dataset(f"y ~ {term}", in_memory(old))
    ((_, rows),) = data.encoder.predictors_in_pieces(new, unseen="average")
    known, given = (data.X, rows.X) if data.clusters is None else (data.clusters, rows.clusters)
    return [known.tolist().index(row) if row in known.tolist() else None for row in given.tolist()]


each_term = pytest.mark.parametrize("term", ["C(v)", "(1 | C(v))"])
DAYS = pd.to_datetime(["2024-01-02", "2024-03-04", "2024-03-29"])


@each_term
@pytest.mark.parametrize(
    ("old", "cell", "position"),
    [
        ([1, 2, 3, 4], "004", 3),
        ([1, 2, 3, 4], "4.0", 3),
        ([1, 2, 3, 4], "005", None),
        ([1000, 2], "1e3", 0),
        ([0.5, 1.25], "1,25", 1),
        (["0117", "0200"], "117", 0),
        (["1.10", "1.20", "1.9"], "1.20", 1),
        (["5%", "10%"], "10%", 1),
        (["1.1", "2", "beta"], "1.10", 0),
        (["0117", "117", "200"], "00117", None),
        (["12345678901234567890", "7"], "12345678901234567891", None),
        (DAYS, "29.03.2024", 2),
        (DAYS, "4 March 2024", 1),
        (DAYS, "30.03.2024", None),
        (["04.03.2024", "29.03.2024"], "2024-03-04", 0),
        (np.float32([0.1, 0.2, 0.3]), "0.3", 2),
        (["0.10000000149011612", "0.20000000298023224"], "0.2", 1),
    ],
)
def test_a_frame_and_a_file_find_the_same_level(read, term, old, cell, position):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*was taken for (the level|a new label)")
        assert found_by(term, old, in_memory([cell])) == found_by(term, old, read([cell])) == [position]


@each_term
def test_another_spelling_of_a_number_is_remarked_on(term):
    with pytest.warns(BayesregWarning, match="'004', which was taken for the level '4'"):
        assert found_by(term, [3, 4], in_memory(["004"])) == [1]


@each_term
@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (["1.1", "1.10", "2.1"], [1.1], "cannot tell levels such as '1.1' and '1.10' apart"),
        (["1.1", "1.10", "2.1"], [2.10], "cannot tell levels"),
        (["0117", "117"], [117], "cannot tell levels"),
        ([1.1, 1.2], ["1.1", "1.10"], "has both '1.1' and '1.10'"),
        (DAYS, ["04.03.2024"], "read in two ways"),
        (["04.03.2024", "05.03.2024"], DAYS[1:2], "read in two ways"),
        ([1234, 5], ["1,234"], "read in two ways"),
        (["12345678901234567890", "7"], [12345678901234567890.0], "lost the last digits"),
        ([12345678901234567890.0, 7], ["12345678901234567890"], "lost the last digits"),
    ],
)
def test_a_label_that_may_or_may_not_be_a_level_is_refused(term, old, new, message):
    with pytest.raises(BayesregError, match=message):
        found_by(term, old, in_memory(new))


def test_a_number_names_a_baseline():
    data = make_dataset("y ~ C(v, reference=1.2)", in_memory(["1.10", "1.20", "1.9"]))
    assert data.encoder.names == ("C(v)[1.10]", "C(v)[1.9]")


@pytest.mark.parametrize("dtype", ["float32", "Float32", "float32[pyarrow]"])
def test_single_precision_gives_the_levels_that_were_meant(dtype):
    doses = in_memory([0.1, 0.2, 0.3])
    single = doses.astype({"v": dtype})
    assert trained(single) == trained(single.astype(float)) == ["0.1", "0.2", "0.3"]
    assert predicted(learn(single), doses) == predicted(learn(doses), single) == ["0.1", "0.2", "0.3"]


def test_levels_that_were_learned_from_moments_take_a_files_dates(read):
    data = learn(pd.DataFrame({"v": pd.to_datetime(["2024-01-02", "2024-02-01"]), "y": [1, 2]}))
    assert predicted(data, read(["01/02/2024"], dayfirst=True)) == ["2024-02-01 00:00:00"]


@pytest.mark.parametrize("old", [[False, True], [0, 1], [0.0, 1.0], ["FALSE", "TRUE"]])
@pytest.mark.parametrize("new", [[False, True], [0, 1], [0.0, 1.0], ["false", "true"]])
def test_booleans_and_zero_and_one_are_the_same_levels(read, old, new):
    data = learn(pd.DataFrame({"v": old, "y": [1, 2]}))
    for table in (pd.DataFrame({"v": new}), read(list(map(str, new)))):
        np.testing.assert_array_equal(data.encoder.transform(table), np.eye(2))


def test_true_is_not_the_first_of_several_numbers():
    with pytest.raises(BayesregError, match="the level 'True'"):
        predicted(learn(pd.DataFrame({"v": [1, 2], "y": [1, 2]})), pd.DataFrame({"v": [True]}))


@pytest.mark.parametrize(
    ("cells", "classes"),
    [
        (["01", "02", "02"], ("01", "02")),
        (["0", "1.0", "1"], (0, 1)),
        (["1.00", "2.00", "2.00"], (1, 2)),
        (["FALSE", "TRUE", "true"], (False, True)),
    ],
)
def test_the_classes_of_a_response(read, cells, classes):
    table = read(cells)
    for data in (
        make_dataset(table, "v", family=br.Bernoulli()),
        make_dataset(table[["y"]], table.v, family=br.Bernoulli()),
    ):
        assert (data.encoder.classes, data.y.tolist()) == (classes, [0, 1, 1])


@pytest.mark.parametrize("cells", [["01/02/2024", "03/04/2024"], ["1,234", "5,678"], ["$5", "€6"]])
def test_text_settles_a_column_that_cannot_be_read_as_values(read, cells):
    with pytest.raises(BayesregError, match="text="):
        read(cells)
    assert read(cells, text=["v"]).v.tolist() == cells
    with pytest.raises(BayesregError, match="no column 'w'"):
        read(cells, text="w")


def test_padded_row_labels_stay_as_typed(tmp_path):
    (tmp_path / "t.csv").write_text(",y\n007,1\n010,2\n")
    assert br.read_table(tmp_path / "t.csv").index.tolist() == ["007", "010"]
