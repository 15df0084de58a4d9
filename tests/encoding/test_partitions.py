"""A Dask data frame gives what the same rows give in memory."""

import os
import subprocess
import sys
import warnings
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from bayesreg import BayesregError
from bayesreg.design.design import summarize_partitions
from bayesreg.design.moments import Moments
from bayesreg.encoding.dask import passes
from bayesreg.encoding.dask.statistics import is_partitioned
from bayesreg.encoding.dataset import make_dataset
from bayesreg.files.formats.parquet_folder import read_parquet_folder
from bayesreg.storage.encoding import encoder_to_dict

dask = pytest.importorskip("dask")
dd = pytest.importorskip("dask.dataframe")

ROWS = 240
CUTS = [0, 0, 1, 50, 50, 51, 130, 200, ROWS, ROWS]  # empty partitions first, last and between


def split(table, cuts=CUTS):
    parts = [table.iloc[start:stop] for start, stop in pairwise(cuts)]
    return dd.from_delayed([dask.delayed(part) for part in parts], meta=table.iloc[:0])


@pytest.fixture
def table():
    rng = np.random.default_rng(5)
    table = pd.DataFrame(
        {
            "a": rng.normal(size=ROWS),
            "far": 1e8 + rng.normal(size=ROWS),
            "size": rng.uniform(1, 9, ROWS),
            "count": rng.integers(3, 6, ROWS),
            "flag": rng.random(ROWS) < 0.3,
            "town": np.sort(rng.choice(["Ayr", "Bath", "Cork", "Deal"], ROWS)),
            "side": pd.Categorical(rng.choice(["left", "right"], ROWS), ["left", "never", "right"]),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, ROWS), unit="D"),
        }
    )
    return table.assign(y=2 * table.a + (table.far - 1e8) + (table.town == "Cork") + rng.normal(size=ROWS))


@pytest.fixture
def gappy(table):
    table.loc[:60, "far"] = np.nan  # whole partitions have no value
    table.loc[[70, 140], "size"] = np.nan
    table.loc[[90, 210], "town"] = None
    table.loc[100, "day"] = pd.NaT
    table.loc[[150, 220], "y"] = np.nan
    table.loc[150, "town"] = "Eton"  # a level that goes with its only row
    return table


def heard(function, *arguments, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        return function(*arguments, **options), [str(each.message) for each in caught]


def assert_same(lazy, eager, lazy_options=None, **options):
    (moments, encoder, usage, tables), said = heard(summarize_partitions, *lazy, **(lazy_options or options))
    data, expected = heard(make_dataset, *eager, **options)
    assert (replace(usage, imputations=0), said) == (data.usage, expected)
    saved, wanted = encoder_to_dict(encoder), encoder_to_dict(data.encoder)
    assert (saved.pop("fills") or {}) == pytest.approx(wanted.pop("fills") or {}, rel=1e-14)
    assert saved == wanted

    rows = np.column_stack([data.X, data.y]).astype(np.longdouble)
    if tables:  # each has imputations of its own, so only the columns with no gaps can be compared
        known = np.flatnonzero(np.append(~data.unknown.any(axis=0), True))
        rows, moments = rows[:, known], moments.select(known)
    weights = np.ones(len(rows)) if data.weights is None else data.weights
    shifted = rows - rows[0]
    offset = np.average(shifted, axis=0, weights=weights)
    scatter = (shifted - offset).T * weights @ (shifted - offset)
    norms = np.sqrt(np.diag(scatter)) + (np.diag(scatter) == 0)
    assert (moments.rows, moments.weight) == (len(rows), pytest.approx(weights.sum()))
    np.testing.assert_allclose(moments.mean, (rows[0] + offset).astype(float), rtol=1e-13, atol=1e-13)
    assert np.abs((moments.root.T @ moments.root - scatter) / np.outer(norms, norms)).max() < 1e-12


def test_table_and_name(table):
    assert_same((split(table), "y"), (table, "y"))


def test_predictors_and_response(table):
    lazy = split(table)
    assert_same((lazy.drop(columns="y"), lazy.y), (table.drop(columns="y"), table.y))
    assert_same((lazy.a, lazy[["y"]]), (table.a, table[["y"]]))


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ . - day",
        "exp(y / 9) ~ log(size) + I(a**2) + C(count, reference=4)",
        "y ~ town * side + a:side",
        "y ~ 0 + side + a",
    ],
)
@pytest.mark.parametrize("missing", ["drop", "impute"])
def test_formulas_with_gaps(gappy, formula, missing):
    assert_same((formula, split(gappy)), (formula, gappy), missing=missing)


def test_weights_by_name_and_as_a_series(table):
    lazy = split(table)
    assert_same((lazy, "y"), (table, "y"), weights="size")
    assert_same((lazy, "y"), (table, "y"), {"weights": 2 * lazy["size"]}, weights=2 * table["size"])


def test_no_intercept(table):
    assert_same((split(table), "y"), (table, "y"), intercept=False)


@pytest.mark.parametrize("missing", ["raise", "impute"])
def test_ids_text_and_empty_columns(table, missing):
    table = table.assign(Id=range(ROWS), note=[f"row {k}" for k in range(ROWS)], void=np.nan, t=range(ROWS))
    assert_same((split(table), "y"), (table, "y"), missing=missing)


def test_partitions_larger_than_a_chunk(gappy, monkeypatch):
    monkeypatch.setattr(passes, "_CHUNK_CELLS", 1)
    assert_same((split(gappy, [0, ROWS]), "y"), (gappy, "y"), missing="impute")


def test_columns_named_by_numbers(table):
    table = table[["a", "far", "y"]].set_axis([0, 1, 2], axis=1)
    assert_same((split(table), "2"), (table, "2"))


@pytest.mark.parametrize(
    "spoil",
    [
        lambda t: t.assign(a=t.a.mask(t.index == 99)),
        lambda t: t.assign(a=t.a.mask(t.index == 99, np.inf)),
        lambda t: t.assign(a=t.a.astype(str).mask(t.index == 99, "oops")),
        lambda t: t.assign(size=t["size"].mask(t.index == 99, -1)),
        lambda t: t.assign(y=np.nan),
        lambda t: t.rename(columns={"y": "yy"}),
        lambda t: t.iloc[:0],
    ],
    ids=["gap", "infinity", "word", "weight", "no response", "misspelt", "no rows"],
)
def test_same_refusals(table, spoil):
    table = spoil(table.set_axis(np.arange(ROWS)))
    with pytest.raises(BayesregError) as eager:
        make_dataset(table, "y", weights="size")
    with pytest.raises(BayesregError) as lazy:
        summarize_partitions(split(table), "y", weights="size")
    assert str(lazy.value).removeprefix("In partition 5: ") == str(eager.value)


def test_refusals_of_its_own(table):
    lazy = split(table)
    X = lazy[["a"]]
    for arguments, message in [
        (("y ~ poly(a, 2)", lazy), r"poly\(a, 2\) is learned from all the rows"),
        ((X, table.y), "Dask series with the same partitions"),
        ((X, split(table, [0, ROWS]).y), "Dask series with the same partitions"),
        ((X, split(table[::-1]).y), "different indexes"),
        ((table[["a"]], lazy.y), r"y\.compute\(\)"),
        ((lazy, lazy.y), "also a column of X"),
    ]:
        with pytest.raises(BayesregError, match=message):
            summarize_partitions(*arguments)


def test_numbers_are_read_once(table):
    reads = []

    def read(start):
        reads.append(start)
        return table[["a", "far", "y"]].iloc[start : start + 80]

    lazy = dd.from_map(read, [0, 80, 160], meta=table[["a", "far", "y"]].iloc[:0])
    summarize_partitions(lazy, "y")
    summarize_partitions(lazy[["a", "far"]], lazy.y)
    assert sorted(reads) == [0, 0, 80, 80, 160, 160]


@pytest.mark.parametrize("missing", ["drop", "impute"])
def test_a_chunk_is_copied_only_to_fill_its_missing_values(missing, monkeypatch):
    values = np.random.default_rng(0).normal(size=(50, 4))
    values[3, 0] = np.nan if missing == "impute" else 1.0
    table, before, shared = pd.DataFrame(values, columns=list("abcy"), copy=False), values.copy(), []
    summarize = Moments.of

    def spy(X, *rest):
        shared.append(np.shares_memory(X, values))
        return summarize(X, *rest)

    monkeypatch.setattr(Moments, "of", spy)
    summarize_partitions(dd.from_map(lambda _: table, [0], meta=table[:0]), "y", missing=missing)
    assert set(shared) == {missing == "drop"}
    np.testing.assert_array_equal(values, before)


@pytest.mark.slow
def test_parquet_folder(gappy, tmp_path):
    folder = tmp_path / "sales [2020]"
    folder.mkdir()
    with pytest.raises(BayesregError, match="no Parquet files"):
        read_parquet_folder(folder)
    with pytest.raises(BayesregError, match="no folder"):
        read_parquet_folder(folder / "absent")
    for k in range(12):
        gappy.iloc[20 * k : 20 * k + 20].to_parquet(folder / f"part.{k}.parquet", index=True)
    (folder / "_SUCCESS").touch()
    lazy = read_parquet_folder(folder)
    assert_same((lazy, "y"), (gappy, "y"), missing="impute")
    assert_same((lazy[["a"]], lazy.y), (gappy[["a"]], gappy.y), missing="drop")


def test_a_file_that_does_not_belong_is_named(table, tmp_path):
    table.to_parquet(tmp_path / "0.parquet")
    table.drop(columns="far").to_parquet(tmp_path / "1.parquet")
    with pytest.raises(BayesregError, match=r"1\.parquet has 'far'"):
        read_parquet_folder(tmp_path)
    (tmp_path / "1.parquet").write_text("not Parquet")
    with pytest.raises(BayesregError, match=r"1\.parquet cannot be read"):
        read_parquet_folder(tmp_path)


def test_missing_extra_is_named(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "dask.dataframe", None)
    with pytest.raises(BayesregError, match=r"bayesreg\[dask\]"):
        read_parquet_folder(tmp_path)


@pytest.mark.slow
def test_recognized_without_importing_dask(table):
    assert is_partitioned(split(table), "y")
    assert is_partitioned("y ~ a", split(table))
    code = (
        "import sys, pandas; from bayesreg.encoding.dask.statistics import is_partitioned;"
        "print(is_partitioned(pandas.DataFrame(), 'y'), 'dask' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["False", "False"]


@pytest.mark.slow
def test_losing_a_worker_changes_nothing(table, tmp_path):
    distributed = pytest.importorskip("distributed")
    table, died, parent = table[["a", "far", "size", "y"]], tmp_path / "died", os.getpid()

    def read(start):
        if os.getpid() != parent:
            (tmp_path / f"read {start}").touch()
            if len(list(tmp_path.glob("read *"))) >= 12:
                try:
                    died.touch(exist_ok=False)
                except FileExistsError:
                    pass
                else:
                    os._exit(1)
        return table.iloc[start : start + 10]

    lazy = dd.from_map(read, range(0, ROWS, 10), meta=table.iloc[:0])
    expected, _, usage, _ = summarize_partitions(lazy, "y")
    loopback = {"host": "127.0.0.1", "dashboard_address": None}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster,
        distributed.Client(cluster),
    ):
        moments, _, found, _ = summarize_partitions(lazy, "y")
    assert died.exists()
    assert found == usage
    np.testing.assert_array_equal(moments.root, expected.root)
    np.testing.assert_array_equal(moments.mean, expected.mean)
