"""Two small tables, saved in the ways that people, Windows and spreadsheets save them."""

import csv
import io
import re
import unicodedata

import numpy as np
import openpyxl
import pandas as pd
import pytest

from bayesreg import BayesregError, BayesregWarning, read_table
from bayesreg.encoding.dataset import make_dataset

pytestmark = pytest.mark.filterwarnings("error::bayesreg.BayesregWarning")

NUMERIC = pd.DataFrame(
    {
        "age": [62, 51, 45, 33, 35, 22],
        "body mass": [24.1, 20.0, 22.125, 31.5, 27.3, 19.8],
        "shift": [-0.496, 0.329, np.nan, 1.25, -2.0, 0.004],
        "y": [37055.78, 43440.88, 18668.41, 1250300.5, 999.25, -1200.0],
    }
)
MIXED = pd.DataFrame(
    {
        "city": ["Köln", "New York", "Paris, TX", "None", "Köln", 'The "Vale"; Kent'],
        "sold": pd.to_datetime(["2023-03-29", "2023-04-01", "2023-12-05", "2024-01-13", "2023-07-07", None]),
        "garden": [True, False, True, True, False, False],
        "area": [79.4, np.nan, 85.3, 120.0, 61.25, 99.9],
        "y": [188675.23, 210000.0, 1305000.5, 99500.75, 150250.0, 175000.1],
    }
)
samples = pytest.mark.parametrize("table", [NUMERIC, MIXED], ids=["numeric", "mixed"])


def save(table, sep=",", number=repr, gap="", date="%Y-%m-%d", truth=str, text=str, **dialect):
    def spell(value):
        if pd.isna(value):
            return gap
        if isinstance(value, pd.Timestamp):
            return value.strftime(date)
        return {bool: truth, str: text}.get(type(value), number)(value)

    stream = io.StringIO()
    writer = csv.writer(stream, delimiter=sep, **{"lineterminator": "\n"} | dialect)
    writer.writerows(
        [map(text, table.columns), *(map(spell, row.values()) for row in table.to_dict("records"))]
    )
    return stream.getvalue()


def german(value):
    return f"{value:,}".translate(str.maketrans(",.", ".,"))


def commas(table):
    return "," * (table.shape[1] - 1)


def each_line(text, change):
    return "".join(change(k, line) + "\n" for k, line in enumerate(text.splitlines()))


WAYS = {
    "clean": save,
    "semicolons": lambda t: save(t, ";"),
    "tabs": lambda t: save(t, "\t"),
    "pipes": lambda t: save(t, "|"),
    "spaces": lambda t: save(t, " ", gap="NA"),
    "aligned": lambda t: each_line(
        save(t, " ", gap="NA", quoting=csv.QUOTE_ALL), lambda _, s: "  " + s.replace('" "', '"    "')
    ),
    "decimal commas": lambda t: save(t, ";", lambda v: repr(v).replace(".", ",")),
    "quoted decimal commas": lambda t: save(t, ",", lambda v: repr(v).replace(".", ",")),
    "thousands commas": lambda t: save(t, ",", "{:,}".format),
    "thousands points": lambda t: save(t, ";", german),
    "thousands spaces": lambda t: save(t, ";", lambda v: german(v).replace(".", "\u202f")),
    "thousands apostrophes": lambda t: save(t, ";", lambda v: f"{v:,}".replace(",", "'")),
    "exponents": lambda t: save(t, ",", "{:.12E}".format),
    "plus signs": lambda t: save(t, ",", "{:+}".format),
    "true minus": lambda t: save(t, ",", lambda v: repr(v).replace("-", "−")),
    "accountant": lambda t: save(t, ",", lambda v: f"(${-v:,})" if v < 0 else f"${v:,}"),
    "rupees": lambda t: save(t, ",", "₹{}".format),
    "full-width digits": lambda t: save(t, ",", lambda v: repr(v).replace("2", "２").replace(".", "．")),
    "invisible marks": lambda t: save(t, number="\u200e{}".format, text="{}\u200b".format),
    "byte-order mark": lambda t: "\ufeff" + save(t, quoting=csv.QUOTE_ALL),
    "CRLF": lambda t: save(t, lineterminator="\r\n"),
    "CR": lambda t: save(t, lineterminator="\r"),
    "doubled CR": lambda t: save(t, lineterminator="\r\r\n"),
    "no last newline": lambda t: save(t).rstrip(),
    "DOS end of file": lambda t: save(t) + "\x1a",
    "empty lines": lambda t: "\n" + save(t).replace("\n", "\n  \n"),
    "empty rows": lambda t: save(t).replace("\n", f"\n{commas(t)}\n"),
    "title": lambda t: "Survey of 2024, final\n\n" + save(t),
    "title from a sheet": lambda t: f"Survey{commas(t)}\n{commas(t)}\n" + save(t),
    "comments": lambda t: "# exported\n# by hand, twice\n" + save(t),
    "Excel's sep line": lambda t: "sep=;\r\n" + save(t, ";"),
    "padded": lambda t: save(t, number=" {} ".format, text="{} ".format, gap=" "),
    "empty margins": lambda t: each_line(save(t), lambda _, line: f",{line},,"),
    "no-break spaces": lambda t: save(t, text=lambda s: s.replace(" ", "\xa0")),
    "accents as on a Mac": lambda t: unicodedata.normalize("NFD", save(t)),
    "R's write.csv": lambda t: each_line(save(t, gap="NA"), lambda k, line: f'"{k or ""}",{line}'),
    "R's write.table": lambda t: each_line(save(t, " ", gap="NA"), lambda k, s: f'"{k}" {s}' if k else s),
    "pandas' index": lambda t: t.to_csv(),
    "files joined": lambda t: save(t[:3]) + save(t[3:]),
    "capital target": lambda t: save(t.rename(columns={"y": "Y"})),
    "capital truth": lambda t: save(t, truth=lambda v: str(v).upper()),
    **{
        f"gap {gap}": lambda t, gap=gap: save(t, gap=gap)
        for gap in ["NA", "?", "n/a", "NULL", "#N/A", "-", "."]
    },
    **{
        f"date {date}": lambda t, date=date: save(t, date=date)
        for date in [
            "%d.%m.%Y",
            "%m/%d/%Y",
            "%Y/%m/%d",
            "%d-%b-%Y",
            "%B %d, %Y",
            "%Y-%m-%dT00:00:00Z",
        ]
    },
}


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name, **options)

    return read


def workbook(**sheets):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        page = book.create_sheet(title)
        for row in rows:
            page.append(row)
    book.save(stream)
    return stream.getvalue()


def rows_of(table):
    return [table.columns.tolist(), *table.astype(object).where(table.notna(), None).to_numpy().tolist()]


def assert_same(found, table):
    data, expected = (make_dataset(each, "y", missing="impute") for each in (found, table))
    assert data.encoder.names == expected.encoder.names
    np.testing.assert_allclose(data.X, expected.X, rtol=1e-15)
    np.testing.assert_array_equal(data.y, expected.y)
    assert data.usage.imputed == expected.usage.imputed


@samples
@pytest.mark.parametrize("way", WAYS)
def test_text_saved_any_way(read, table, way):
    assert_same(read(WAYS[way](table)), table)


@samples
def test_workbooks_and_parquet(read, table):
    rows = rows_of(table)
    assert_same(read(table.to_parquet(), "table.parquet"), table)
    assert_same(read(workbook(Data=rows), "table.XLSX"), table)
    offset = [[], [None, "Survey"], [], *([None, *row] for row in rows)]
    assert_same(read(workbook(Data=offset), "table.xlsx"), table)
    assert_same(read(workbook(Data=csv.reader(io.StringIO(save(table)))), "text.xlsx"), table)
    with pytest.warns(BayesregWarning, match="Read the sheet 'Data'"):
        assert_same(read(workbook(About=[["Read me"]], Data=rows), "table.xlsx"), table)


def test_choosing_a_sheet(read):
    book = workbook(First=rows_of(NUMERIC), Second=rows_of(MIXED))
    with pytest.raises(BayesregError, match="'First' and 'Second' with sheet="):
        read(book, "two.xlsx")
    with pytest.raises(BayesregError, match="no sheet 'Third'"):
        read(book, "two.xlsx", sheet="Third")
    assert_same(read(book, "two.xlsx", sheet="Second"), MIXED)
    assert_same(read(book, "two.xlsx", sheet=2), NUMERIC)  # after the empty sheet of a new workbook


def test_another_encoding_is_asked_for(read):
    content = save(MIXED).encode("cp1252")
    with pytest.raises(BayesregError, match='"cp1252"'):
        read(content)
    assert_same(read(content, encoding="cp1252"), MIXED)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_excels_unicode_text(read, encoding):
    assert_same(read(("\ufeff" + save(MIXED, "\t", lineterminator="\r\n")).encode(encoding)), MIXED)


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx"])
@pytest.mark.parametrize("answers", [[[30, 1.8], [41, 1.65]], [["young", "tall"], ["old", "short"]]])
def test_a_survey_export_is_told_how_to_skip_its_questions(read, name, answers):
    rows = [["Q1", "Q2"], ["How old, in years?", "How tall?"], ['{"ImportId":"QID1"}', '{"ImportId":"QID2"}']]
    rows += answers
    text = pd.DataFrame(rows).to_csv(header=False, index=False)
    content = text if name == "t.csv" else workbook(Data=rows)
    with pytest.raises(BayesregError, match=re.escape("header=1, lines=(4, None) (--header 1 --lines 4-)")):
        read(content, name)
    assert rows_of(read(content, name, header=1, lines=(4, None))) == [rows[0], *rows[3:]]


@pytest.mark.parametrize("mark", ".,")
@pytest.mark.parametrize("closed", [1, 3])
def test_rows_may_omit_an_empty_last_cell(read, mark, closed):
    rows = [f"{k};{k}{mark}5;7{mark}25" + ";yes" * (k >= 5 - closed) for k in range(5)]
    with pytest.warns(BayesregWarning, match="fewer cells than names"):
        table = read("day;north;south;closed\n" + "\n".join(rows))
    assert rows_of(table)[1:] == [[k, k + 0.5, 7.25, "yes" if k >= 5 - closed else None] for k in range(5)]


@pytest.mark.parametrize("text", ["a,b,y\n1,2,3\n4,5\n6,7,8\n", "a,price, EUR,y\n1,2,3\n4,5,6\n"])
def test_short_rows_that_may_be_a_slip_are_remarked_on(read, text):
    with pytest.warns(BayesregWarning, match="fewer cells than names on line"):
        assert np.isnan(read(text).y[1])


def test_repeated_names_are_told_apart(read):
    with pytest.warns(BayesregWarning, match="'licence' as 'licence.2'"):
        table = read("pay,licence,licence,licence.1\n1,2,3,4\n")
    assert table.iloc[0].to_dict() == {"pay": 1, "licence": 2, "licence.2": 3, "licence.1": 4}


@pytest.mark.parametrize("padding", ["", ",,,"])
def test_many_notes_get_one_warning(read, padding):
    notes = "".join(f"Note {k}: see the appendix{padding}\n" for k in range(60))
    with pytest.warns(BayesregWarning, match="lines 8 to 67") as caught:
        assert_same(read(save(NUMERIC) + notes), NUMERIC)
    assert len(caught) == 1


@pytest.mark.parametrize("sep", ",\t")
@pytest.mark.parametrize("others", [[1, 2, 3, 4], [0.5, 1.5, 2.5, 3.5]])
def test_lists_of_choices_are_not_taken_for_decimals(read, sep, others):
    answers = ["1", "2", "1,2", "2,4"]
    text = save(pd.DataFrame({"ticked": answers, "y": others}), sep)
    with pytest.raises(BayesregError, match=r"'1,2'.*could be a list.*text=.*decimal="):
        read(text)
    assert read(text, text="ticked").ticked.tolist() == answers


NESTED = """Notes,Year,Age,Cause,Cases
,2019,young,flu,12
,2019,young,cold,410
Total,2019,young,,422
,2019,old,flu,95
,2019,old,cold,7
Total,2019,old,,102
Total,2019,,,524
,2020,young,flu,31
,2020,young,cold,64
Total,2020,young,,95
,2020,old,flu,20
,2020,old,cold,44
Total,2020,old,,64
Total,2020,,,159
Total,,,,683
"""


@pytest.mark.parametrize("order", [[0, 1, 2, 3, 4], [1, 2, 3, 4, 0]])
def test_nested_totals_are_left_out(read, order):
    with pytest.warns(BayesregWarning, match="Left out lines 4, 7, 8, 11, 14, 15 and 16"):
        table = read(pd.read_csv(io.StringIO(NESTED), dtype=str).iloc[:, order].to_csv(index=False))
    assert table.Cases.tolist() == [12, 410, 95, 7, 31, 64, 20, 44]


@pytest.mark.parametrize(
    ("foot", "remark"),
    [("Total,4,60\n", "totals"), ("Average,1.33,20\n", "totals or means"), ("Source: survey,,\n", "a note")],
)
def test_lines_below_the_table_are_left_out_aloud(read, foot, remark):
    with pytest.warns(BayesregWarning, match=f"line 5.*{remark}"):
        assert read("g,x,y\na,1,10\nb,1,20\na,2,30\n" + foot).y.tolist() == [10, 20, 30]


@pytest.mark.parametrize(
    ("lines", "remark"),
    [
        ("a,1,10|a,2,20|Subtotal,3,30|b,3,5|b,5,6|Subtotal,8,11|Total,11,41", "lines 4, 7 and 8"),
        ("a,1,10|a,2,20|a Total,3,30|b,3,5|b,5,6|b Total,8,11|Grand Total,11,41", "lines 4, 7 and 8"),
        ("Total:,11,41|a,1,10|a,2,20|b,3,5|b,5,6", "line 2"),
        ("a,1,10|a,2,20|b,3,5|b,5,6|,11,41", "line 6"),
        ("a,1,10|a,2,20|b,3,5|b,5,6|Mean,2.8,10.3|SD,1.7,6.8", "lines 6 and 7"),
        ("a,1,10|a,2,20|b,3,5|b,5,6|Min,1,5|Max,5,20|Sum,11,41", "lines 6, 7 and 8"),
    ],
)
def test_totals_and_statistics_are_left_out_wherever_they_stand(read, lines, remark):
    with pytest.warns(BayesregWarning, match=f"Left out {remark},"):
        assert read("g,x,y\n" + lines.replace("|", "\n")).y.tolist() == [10, 20, 5, 6]


def test_an_unlabeled_total_of_many_rows(read):
    table = pd.DataFrame(np.random.default_rng(0).integers(-5, 99, (500, 2)), columns=["x", "y"])
    assert len(read(save(table))) == 500
    with pytest.warns(BayesregWarning, match="line 502"):
        assert len(read(save(table) + f"{table.x.sum()},{table.y.sum()}")) == 500


def test_infinities_are_not_added_up(read):
    assert len(read("x,y\ninf,1\n-inf,2\n1e308,3\n1e308,4\n5,6\n")) == 5


def test_a_total_that_does_not_add_up_is_kept_aloud(read):
    with pytest.warns(BayesregWarning, match="Kept line 5"):
        assert len(read("g,x,y\na,1,10\nb,1,20\na,2,30\nTotal,9,99\n")) == 4


def test_levels_and_names_that_sound_like_totals_are_data(read):
    with pytest.warns(BayesregWarning, match="Kept lines 3, 4, 7, 8, 11 and 12"):
        assert len(read("repair,y\n" + "partial,3\ntotal,8\ntotal,9\nnone,1\n" * 3)) == 12
    assert len(read("who,x,y\nAnn,1,10\nBob,1,20\nEve,2,30\nMax,2,30\n")) == 4


@pytest.mark.parametrize("date", ["%d/%m/%y", "%d.%m.%y", "%m-%d-%y", "%d-%b-%y"])
def test_two_digit_years_are_read_aloud(read, date):
    table = MIXED.assign(sold=MIXED.sold.mask(MIXED.index == 1, pd.Timestamp("1972-04-01")))
    with pytest.warns(BayesregWarning, match="was read as 2023-03-29.*1969 and 2068"):
        assert_same(read(save(table, date=date)), table)


@pytest.mark.parametrize("date", ["%d/%m/%Y", "%d-%b-%Y", "%Y-%m-%d"])
def test_the_stray_word_among_dates_is_the_cell_that_is_named(read, date):
    table = read(save(MIXED.fillna({"area": 1.0}), date=date, gap="unknown"))
    with pytest.raises(BayesregError, match=r"'sold' has 'unknown' in row 5 \(counting from 0\),"):
        make_dataset(table, "y")


@pytest.mark.parametrize("text", ["city x y\nNew York 1 2\nSan Jose 4 6\n", "id,x,y\n1,5,1,5\n2,6,2,5\n"])
def test_a_separator_inside_every_row_does_not_pass_for_row_labels(read, text):
    with pytest.warns(BayesregWarning, match="one name short.*quote it"):
        read(text)


def test_a_numeric_mark_matches_however_it_is_written(read):
    assert read("x;y\n-999,00;1\n2,5;2\n", missing_marks="-999").x.isna().tolist() == [True, False]


def test_a_code_keeps_its_meaning_in_a_file_where_it_reads_as_a_number(read):
    data = make_dataset(read("code,y\n007,1\nA1,2\nB2,4\nA1,3\n"), "y")
    np.testing.assert_array_equal(data.encoder.transform(read("code\n007\n"), unseen="average"), data.X[:1])


def test_a_folder_of_parquet_is_not_cast_to_the_first_files_types(tmp_path):
    pd.DataFrame({"x": np.float32([1])}).to_parquet(tmp_path / "0.parquet")
    pd.DataFrame({"x": [1e8 + 1]}).to_parquet(tmp_path / "1.parquet")
    assert read_table(tmp_path).x.tolist() == [1, 1e8 + 1]
    pd.DataFrame({"x": [True]}).to_parquet(tmp_path / "0.parquet")
    with pytest.raises(BayesregError, match="x has incompatible types"):
        read_table(tmp_path)


def test_a_level_called_average_is_data(read):
    assert read("g,y\ngood,9\npoor,1\ngood,8\naverage,4\n").y.tolist() == [9, 1, 8, 4]


def test_a_short_header_above_arbitrary_numbers_is_remarked_on(read):
    with pytest.warns(BayesregWarning, match="one name short"):
        assert read("a,b\n7,1,2\n9,3,4\n").to_dict("index") == {7: {"a": 1, "b": 2}, 9: {"a": 3, "b": 4}}


@pytest.mark.parametrize(
    ("text", "option", "value", "expected"),
    [
        ("a;y\n1,234;1\n5,678;2\n", "decimal", ",", [1.234, 5.678]),
        ("a;y\n1,234;1\n5,678;2\n", "thousands", ",", [1234, 5678]),
        ("a;y\n1.234;1\n5.678;2\n", "thousands", ".", [1234, 5678]),
        ("a\ty\n12.500\t1\n850\t2\n", "thousands", ".", [12500, 850]),
        ('a,y\n1.25,1\n"1,234",2\n', "thousands", ",", [1.25, 1234]),
        ("1,2\n3,4\n", "header", "none", [1, 3]),
        ("1,2\n3,4\n", "header", 1, [3]),
        ("Survey,2024\na,y\n1,2\n3,4\n", "header", 2, [1, 3]),
        ("a,y\n01/02/2024,1\n", "dayfirst", True, [pd.Timestamp("2024-02-01")]),
        ("a,y\n01/02/2024,1\n", "dayfirst", False, [pd.Timestamp("2024-01-02")]),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(read, text, option, value, expected):
    with pytest.raises(BayesregError, match=f"{option}=.*--{option}"):
        read(text)
    assert read(text, **{option: value}).iloc[:, 0].tolist() == expected


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("a;b;c;y\np;q;r;1,5\ns;t;u;2,5\n", ["p", "q", "r", 1.5]),
        ("room name\ty\nRoom 12\t1\nRoom 14\t2\n", ["Room 12", 1]),
        ("room,y\nRoom 12 a,1\nRoom 14 b,2\n", ["Room 12 a", 1]),
        ("tags,y\na;b,1\nc;d,2\n", ["a;b", 1]),
        ("a y\n1,5 2,5\n3,5 4,5\n", [1.5, 2.5]),
        ("Price, EUR;y\n1,5;2\n3,5;4\n", [1.5, 2]),
        ("My data\nthe place,x,y\nNew York,1,2\nSan Jose,3,4\n", ["New York", 1, 2]),
    ],
)
def test_a_rival_separator_inside_every_row(read, text, first):
    assert read(text).iloc[0].tolist() == first


def test_own_missing_marks_replace_the_usual_ones(read):
    table = read("region,x\nNA,-999\nEU,2\n", missing_marks=[-999])
    assert (table.region.tolist(), table.x.isna().tolist()) == (["NA", "EU"], [True, False])


def test_percentages_and_every_digit(read):
    assert read("a,b\n12.5%,0.30000000000000004\n").iloc[0].tolist() == [0.125, 0.1 + 0.2]


@pytest.mark.parametrize("cell", ["#DIV/0!", "about 24", "24.1-", "2 4", "kg"])
def test_a_stray_cell_is_refused_only_if_its_column_is_used(read, cell):
    table = read(save(NUMERIC).replace("27.3", cell))
    assert make_dataset("y ~ age", table).X[:, 0].tolist() == NUMERIC.age.tolist()
    with pytest.raises(BayesregError, match=re.escape(f"'body mass' has {cell!r} in row 4")):
        make_dataset(table, "y", missing="drop")


@pytest.mark.parametrize("date", ["2023-02-30", "2023-13-01", "31/02/23", "20/20/2023"])
def test_an_impossible_date_is_refused(read, date):
    table = read(save(MIXED).replace("2023-04-01", date))
    with pytest.raises(BayesregError, match=f"'{date}' in row 1"):
        make_dataset(table, "y", missing="drop")


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "It is empty"),
        ("a,y\n", {}, "a header but no rows"),
        ("a,b,y\n1,2,\n4,5\n6,7,8\n", {}, "Line 3 has 2 cells"),
        ("a b y\n1 2 3\n4 5\n6 7 8\n", {}, "Line 3 has 2 cells"),
        ("a,y\n1,2\n3,4,5\n6,7\n", {}, "Line 3 has 3 cells"),
        ('a,y\n1,"2\n3,4\n5,6\n', {}, "quotation mark on line 2"),
        ("a,y\nkg,cm\n1,2\n3,4\n5,6\n", {}, "header=1, lines=(3, None)"),
        ("a;y\n1.5;2\n2,5;3\n", {}, "'2,5' (line 3, column 'a') needs a decimal comma"),
        ("a,y\n$5,1\n€6,2\n$7,3\n", {}, "different units"),
        ("a,y\n1,\0\n", {}, "NUL bytes"),
        ("a,y\n1,2\n", {"sep": "::"}, "one character"),
        ("a,y\n1,2\n", {"header": 9}, "counting from 1"),
        ("a,y\n1,2\n", {"decimal": ",", "thousands": ","}, "must differ"),
        ("a,y\n1,2\n", {"encoding": "klingon"}, "no encoding called"),
        ("a,y\n1,2\n", {"sheet": 1}, "does not apply to a text file"),
        ("a,y\n1,2\n", {"name": "t.xlsx"}, "Reading it as a workbook failed"),
        ("a,y\n1,2\n", {"name": "t.parquet"}, "cannot be read as Parquet"),
        ("a,y\n1,2\n", {"name": "t.xls"}, "Reading it as a workbook failed"),
        ("a,y\n1,2\n", {"name": "t.numbers"}, "Save it as .xlsx"),
    ],
)
def test_refusals_name_the_cause(read, content, options, message):
    with pytest.raises(BayesregError, match=re.escape(message)):
        read(content, **options)


def test_an_absent_file(tmp_path):
    with pytest.raises(BayesregError, match="cannot be opened"):
        read_table(tmp_path / "absent.csv")


@pytest.mark.parametrize("choice", ["0", "100", "other"])
def test_lists_are_not_decimals_whatever_the_single_choices_are(read, choice):
    with pytest.raises(BayesregError, match="could be a list of choices"):
        read(f'q,y\n{choice},1\n1,1\n2,2\n"1,2",3\n"2,4",5\n')


@pytest.mark.parametrize("case", [str.title, str.lower])
def test_totals_may_be_marked_in_the_last_column(read, case):
    rows = "a,x,u,5,\na,y,u,7,\na,,,12,Total\nb,x,u,3,\nb,y,u,4,\nb,,,7,Total\n,,,19,Grand Total"
    with pytest.warns(BayesregWarning, match="Left out lines 4, 7 and 8"):
        assert read("g,k,h,v,Notes\n" + case(rows)).v.tolist() == [5, 7, 3, 4]


def test_one_leading_zero_among_measurements_is_remarked_on(read):
    table = read("age,y\n09,1\n" + "".join(f"{10 + k % 8},{k % 3}\n" for k in range(40)))
    with pytest.warns(BayesregWarning, match=r"only because '09' has a leading zero.*I\(age\)"):
        make_dataset("y ~ age", table)
    assert make_dataset("y ~ I(age)", table).X[:2, 0].tolist() == [9, 10]
