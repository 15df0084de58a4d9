import csv
import io

import pandas as pd
import pytest

from bayesreg.files.write import to_csv


def cells(text):
    return list(csv.reader(io.StringIO(text, newline="")))


@pytest.mark.parametrize("text", ["=1+1", "+1", "-a", "@SUM(A1)", "\t=1", "\r=1", "  =1"])
@pytest.mark.parametrize("dtype", ["str", "object", "category"])
def test_text_cannot_start_a_formula(text, dtype):
    frame = pd.DataFrame({text: pd.array([text], dtype=dtype), "n": [-1.5]}, pd.Index([text], name=text))
    safe = f"'{text}"
    assert cells(to_csv(frame)) == [[safe, safe, "n"], [safe, safe, "-1.5"]]


@pytest.mark.parametrize("text", ["a,=1", "a\r=1", "a\r\n=1", 'a"\n=1', "σ²"])
def test_text_stays_in_its_cell(text):
    assert cells(to_csv(pd.DataFrame({"t": [text], "n": [1]}), index=False)) == [["t", "n"], [text, "1"]]


def test_numbers_keep_every_digit():
    assert to_csv(pd.DataFrame({"v": [0.1 + 0.2, None]}, [-1, 2])) == ",v\n-1,0.30000000000000004\n2,\n"
