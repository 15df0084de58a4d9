"""Compressed files, other programs' files, and tables that are only a part of their file."""

import bz2
import datetime
import gzip
import io
import lzma
import sys
import warnings
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

from bayesreg import BayesregError, BayesregWarning, read_table
from bayesreg.encoding.dataset import make_dataset

pytestmark = pytest.mark.filterwarnings("error")

FILES = Path(__file__).parent / "samples"
PLAIN = pd.DataFrame(
    {"dose": [0.5, 1.25, np.nan, 2], "code": ["0117", "117", "1.10", "Köln"], "y": [3.0, 5, 4, 8]}
)
CSV = PLAIN.to_csv(index=False).encode()
WRITERS = {"dta": pyreadstat.write_dta, "sav": pyreadstat.write_sav, "xpt": pyreadstat.write_xport}


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name, **options)

    return read


def zipped(files):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


def workbook(rows):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(stream)
    return stream.getvalue()


def values(column):
    return [None if pd.isna(value) else value for value in column.tolist()]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv.gz", gzip.compress(CSV)),
        ("t.GZ", gzip.compress(CSV)),
        ("t.csv.bz2", bz2.compress(CSV)),
        ("t.csv.xz", lzma.compress(CSV)),
        ("t.zip", zipped({"a/t.csv": CSV, "__MACOSX/a/._t.csv": b"\0", "README.txt": "Hi", "a.pdf": ""})),
        ("p.zip", zipped({"t.parquet": PLAIN.to_parquet()})),
        ("t.sas7bdat.gz", (FILES / "plain.sas7bdat.gz").read_bytes()),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_packed_files(read, name, content):
    pd.testing.assert_frame_equal(read(content, name).astype({"y": float}), PLAIN)


def test_choosing_among_an_archives_files(read):
    archive = zipped({"train.csv": CSV, "test.csv": "a\n1\n"})
    with pytest.raises(BayesregError, match=r"'train\.csv' and 'test\.csv' with sheet="):
        read(archive, "t.zip")
    assert read(archive, "t.zip", sheet="test.csv").a.tolist() == [1]
    assert len(read(archive, "t.zip", sheet=1)) == 4
    assert read(zipped({"t.xlsx": workbook([["a"], [1]])}), "t.zip", sheet="Sheet").a.tolist() == [1]


@pytest.mark.parametrize("name", ["t.csv.gz", "t.rds", "t.zip", "t.xlsx", "t.ods"])
def test_a_file_that_unpacks_out_of_all_proportion_is_refused(read, name):
    zeros = b"0" * 51_000_000
    with pytest.raises(BayesregError, match="unpacks to more than 50 MB"):
        read(gzip.compress(zeros) if name.endswith(("gz", "rds")) else zipped({"t.csv": zeros}), name)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv.gz", gzip.compress(CSV)[:-9], "cannot be unpacked"),
        ("t.zip", CSV, "cannot be unpacked"),
        ("t.zip", zipped({}), "holds no table"),
        ("t.zip", zipped({"t.csv.gz": gzip.compress(CSV)}), "packed twice"),
        ("t.tar.gz", gzip.compress(CSV), "Unpack it first"),
        ("t.rds", (FILES / "vector.rds").read_bytes(), "no data frame"),
        *(
            (f"t.{end}", CSV, "Reading it as .* failed")
            for end in ["dta", "sav", "xpt", "sas7bdat", "rds", "ods"]
        ),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_damaged_and_unsuitable_files(read, name, content, message):
    with pytest.raises(BayesregError, match=message):
        read(content, name)


@pytest.mark.parametrize(
    ("module", "name"), [("pyreadstat", "t.sav"), ("python_calamine", "t.xls"), ("rdata", "t.rds")]
)
def test_a_missing_library_names_the_extra(read, monkeypatch, module, name):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(BayesregError, match=r"bayesreg\[formats\]"):
        read(b"", name)


@pytest.mark.parametrize(
    ("fault", "kind", "message"),
    [
        (lambda: warnings.warn("old", DeprecationWarning, stacklevel=1), DeprecationWarning, "^old$"),
        (lambda: bytes(2**62), MemoryError, None),
        (lambda: {}["label"], BayesregError, r"\(KeyError: 'label'\)\. If it opens"),
        (b"\xff".decode, BayesregError, "encoding="),
    ],
)
def test_a_librarys_failure_keeps_its_own_cause(read, monkeypatch, fault, kind, message):
    monkeypatch.setattr(pyreadstat, "read_sav", lambda *_, **__: fault())
    with pytest.raises(kind, match=message):
        read(b"", "t.sav")


@pytest.mark.parametrize("suffix", WRITERS)
def test_stata_spss_and_sas(tmp_path, suffix):
    day = [datetime.date(2024, 1, 28 + k) for k in range(4)]
    WRITERS[suffix](PLAIN.assign(day=day, note=["a", "", "b", "c"]), path := tmp_path / f"t.{suffix}")
    table = read_table(path)
    pd.testing.assert_frame_equal(table[PLAIN.columns], PLAIN)
    assert table.day.tolist() == list(map(pd.Timestamp, day))
    assert values(table.note) == ["a", None, "b", "c"]
    with pytest.raises(BayesregError, match=r"lines= .* does not apply"):
        read_table(path, lines=(1, 2))


@pytest.mark.parametrize("suffix", ["dta", "sav"])
def test_value_labels(tmp_path, suffix):
    table = pd.DataFrame({"grade": [2.0, 1, None, 3], "twins": [1.0, 2, 1, 2], "age": [30.0, 99, 41, 52]})
    labels = {"grade": {1: "low", 2: "mid", 3: "high"}, "twins": {1: "x", 2: "x"}, "age": {99: "refused"}}
    WRITERS[suffix](table, path := tmp_path / f"t.{suffix}", variable_value_labels=labels)
    with pytest.warns(BayesregWarning, match="'age' keeps its values.*99 is 'refused'.*missing_marks="):
        assert read_table(path).age.tolist() == [30, 99, 41, 52]
    found = read_table(path, missing_marks="99")
    assert values(found.age) == [30, None, 41, 52]
    assert values(found.grade) == ["mid", "low", None, "high"]
    assert found.grade.cat.categories.tolist() == ["low", "mid", "high"]
    assert found.twins.tolist() == ["x (1)", "x (2)"] * 2


@pytest.mark.parametrize(
    ("suffix", "display", "ticks"),
    [("sav", "DTIME11", 1), ("sav", "TIME8", 1), ("xpt", "TIME8", 1), ("dta", "%tcHH:MM:SS", 1000)],
)
def test_durations_do_not_wrap(tmp_path, suffix, display, ticks):
    hours = np.array([6, 30, np.nan, -1.5])
    path = tmp_path / f"t.{suffix}"
    WRITERS[suffix](pd.DataFrame({"t": 3600 * ticks * hours, "y": 1}), path, variable_format={"t": display})
    assert values(read_table(path).t) == values(pd.to_timedelta(hours, unit="h"))


@pytest.mark.parametrize("suffix", WRITERS)
def test_moments(tmp_path, suffix):
    moments = [datetime.datetime(2024, 1, 31, 9, 30, 15), datetime.datetime(1950, 6, 1, 23, 59, 59)]
    WRITERS[suffix](pd.DataFrame({"t": moments}), path := tmp_path / f"t.{suffix}")
    assert read_table(path).t.tolist() == moments


def test_a_date_in_a_format_of_statas_users(tmp_path):
    pyreadstat.write_dta(
        pd.DataFrame({"t": [366]}), tmp_path / "t.dta", variable_format={"t": "%tdDD/NN/CCYY"}
    )
    assert read_table(tmp_path / "t.dta").t.tolist() == [pd.Timestamp("1961-01-01")]


def test_dates_far_in_the_future(tmp_path):
    def read(seconds):
        pyreadstat.write_sav(
            pd.DataFrame({"t": [seconds]}), tmp_path / "t.sav", variable_format={"t": "DATE11"}
        )
        return read_table(tmp_path / "t.sav").t.to_numpy()

    day = np.datetime64("12000-01-01")
    assert read((day - np.datetime64("1582-10-14")) / np.timedelta64(1, "s")) == day
    with pytest.raises(BayesregError, match="'t' is marked as dates"):
        read(1e15)


def test_a_workspace_with_more_than_tables():
    assert read_table(FILES / "function.RData").y.tolist() == [3, 5, 4, 8]
    with pytest.raises(BayesregError, match=r"such as a fitted glm.*saveRDS"):
        read_table(FILES / "model.RData")


def test_what_spss_declares_missing_is_a_gap(tmp_path):
    pyreadstat.write_sav(PLAIN, tmp_path / "t.sav", missing_ranges={"y": [8]})
    assert values(read_table(tmp_path / "t.sav").y) == [3, 5, 4, None]


def test_every_kind_of_r_column():
    table = read_table(FILES / "trial.rds")
    pd.testing.assert_frame_equal(table[PLAIN.columns], PLAIN.set_axis(range(1, 5)))
    assert {name: values(table[name]) for name in table.columns[3:]} == {
        "count": [1, None, 3, 4],
        "treated": [True, False, None, True],
        "grade": ["low", "high", None, "low"],
        "note": ["a", None, "b", "a"],
        "day": values(pd.to_datetime(["2024-01-31", None, "1969-12-31", "2024-03-01"])),
        "moment": values(pd.date_range("2024-01-31 09:30", periods=4, freq="s")),
        "wait": values(pd.to_timedelta([1.5, 36, None, 0], unit="h")),
        "scaled": [-1, -1, 1, 1],
        "sex": ["male", "female", "female", None],
        "age": [30, None, 41, 52],
        "long": [1, 2, 3, None],
    }


def test_choosing_among_a_workspaces_data_frames():
    with pytest.raises(BayesregError, match="'plain' and 'named' with sheet="):
        read_table(FILES / "workspace.RData")
    assert read_table(FILES / "workspace.RData", sheet="named").y.to_dict() == {"007": 1, "b": 2}


@pytest.mark.parametrize("name", ["trial.xls", "trial.ods"])
def test_older_and_open_workbooks(name):
    for table in (read_table(FILES / name), read_table(FILES / name, lines=(3, 6), sheet="Data")):
        assert values(table.dose) == [0.5, 1.25, None]
        assert table.day.tolist() == values(pd.to_datetime(["2024-01-31", "2024-02-01", "2024-03-01"]))
        assert table.wait.tolist() == values(pd.to_timedelta([1.5, 36, 0], unit="h"))
        assert table.treated.tolist() == [True, False, True]
        assert make_dataset("y ~ C(code)", table).encoder.categories["C(code)"].levels == (
            "1.10",
            "0117",
            "117",
        )


def test_excel_durations_are_counted_in_days(read):
    rows = [[datetime.timedelta(hours=hours), 1] for hours in (6, 36, -12)]
    assert make_dataset(read(workbook([["wait", "y"], *rows]), "t.xlsx"), "y").X.ravel().tolist() == [
        0.25,
        1.5,
        -0.5,
    ]
    assert read(workbook([["wait", "y"], rows[0]]), "t.xlsx").wait.tolist() == [pd.Timedelta(hours=6)]


@pytest.mark.parametrize(
    "times", [["09.30.00", "14.45.10", "00.00.00"], ["09.30.00", "10.15.00", "11.20.00"]]
)
def test_times_with_points_are_used_as_those_with_colons_are(read, times):
    table = read("at,y\n" + "".join(f"{time},{k}\n" for k, time in enumerate(times)))
    assert table["at"].tolist() == times
    with pytest.warns(BayesregWarning, match="look like quantities"):
        assert make_dataset(table, "y").encoder.categories["at"].levels == tuple(sorted(times))


def test_a_time_with_points_after_a_date(read):
    assert read("at;y\n29.03.2024 09.30.00;1\n")["at"].tolist() == [pd.Timestamp("2024-03-29 09:30")]


def test_ids_are_left_out_but_words_that_end_like_them_are_not():
    names = ["FID", "IID", "SUBJID", "ACID", "paid", "y"]
    table = pd.DataFrame(np.random.default_rng(0).integers(1, 99, (9, 6)), columns=names)
    with pytest.warns(BayesregWarning, match="Left out 'FID', 'IID' and 'SUBJID'"):
        assert make_dataset(table, "y").encoder.names == ("ACID", "paid")


TABLE = [["g", "x", "y"], *([group, k + 0.5, k * k] for k, group in enumerate("ababab"))]
ABOVE = [["Study", "Growth of beans", "Draft"], ["Site", "North field", "Plot B"], []]
BELOW = [[], ["Source", "Own survey", "See notes"]]


def saved(rows, name):
    return (
        workbook(rows) if name.endswith("xlsx") else "".join(",".join(map(str, row)) + "\n" for row in rows)
    )


@pytest.mark.parametrize("name", ["t.xlsx", "t.csv"])
@pytest.mark.parametrize(
    ("above", "below"),
    [
        (ABOVE, BELOW),
        ([*ABOVE, ["Year", 2024, "Spring"]], []),
        ([ABOVE[0], ["Site", "North", None], ["By", "Lab", None]], []),
        ([], BELOW),
        ([], [[], ["h", "u", "w"], ["c", 1, 2]]),
        ([], [[], ["u", "w"], [1, 2], [3, 4]]),
    ],
)
def test_a_table_among_other_rows_is_remarked_on_and_can_be_picked_out(read, name, above, below):
    content = saved(above + TABLE + below, name)
    with pytest.raises((BayesregError, BayesregWarning), match=r"lines= \(--lines\)"):
        read(content, name)
    table = read(content, name, lines=(len(above) + 1, len(above) + len(TABLE)))
    assert [table.columns.tolist(), *table.to_numpy().tolist()] == TABLE


def test_lines_under_a_long_preamble_keep_their_numbers(read):
    text = 'a "note; with, marks\n' * 2000 + "x;y\n1,5;2\n3;4\n"
    assert read(text, lines=(2001, None), header=2001).x.tolist() == [1.5, 3]
    with pytest.raises(BayesregError, match="Line 2004 has 3 cells"):
        read(text + "5;6;7\n8;9\n", lines=(2001, None))


@pytest.mark.parametrize("lines", [3, (0, 2), (3, 2), (1.5, 2), "12", (1, 2, 3), (1, 10**30), (9, None)])
def test_a_bad_range_of_lines(read, lines):
    with pytest.raises(BayesregError, match="lines="):
        read("x,y\n1,2\n", lines=lines)


@pytest.mark.parametrize("name", ["x" * 300, "x" * 300 + ".parquet", "x" * 300 + ".xlsx", "a\0b"], ids=len)
def test_an_impossible_name(name):
    with pytest.raises(BayesregError, match=r"too long|NUL"):
        read_table(name)
