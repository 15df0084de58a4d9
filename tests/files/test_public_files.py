"""Public data files, each against pandas with the right options written out."""

import pandas as pd
import pytest

from bayesreg import BayesregError, BayesregWarning, read_table
from bayesreg.encoding.dataset import make_dataset

AMES = {"keep_default_na": False, "na_values": ["NA"]}
OPTIONS = {
    "prostate_corrected.data": {"sep": "\t", "index_col": 0},
    "Hitters.csv": {"index_col": 0},
    "Auto.csv": {"na_values": ["?"]},
    "eyedata.csv": {"index_col": 0},
    "riboflavin.csv": {},
    "winequality-red.csv": {"sep": ";"},
    "winequality-red_decimal_comma.csv": {"sep": ";", "decimal": ","},
    "ames_train.csv": AMES,
    "ames_test.csv": AMES,
    "octane.xlsx": {
        "engine": "openpyxl",
    },
}


@pytest.mark.parametrize("name", OPTIONS)
def test_read_right_with_no_options(data_folder, name):
    reader = pd.read_excel if name.endswith(".xlsx") else pd.read_csv
    expected = reader(data_folder / name, **OPTIONS[name]).rename(columns=lambda name: str(name).strip())
    found = read_table(data_folder / name)
    pd.testing.assert_frame_equal(found, expected.rename_axis(None), check_dtype=False, rtol=1e-12, atol=0)


@pytest.mark.parametrize(
    ("name", "response", "shape", "left_out"),
    [
        ("prostate_corrected.data", "lpsa", (97, 9), []),
        ("Hitters.csv", "salary", (263, 19), []),
        ("Auto.csv", "mpg", (392, 7), ["name"]),
        ("eyedata.csv", "y", (120, 200), []),
        ("winequality-red_decimal_comma.csv", "quality", (1599, 11), ["Id"]),
        ("octane.xlsx", "octane number", (39, 226), ["Sample name"]),
    ],
)
def test_the_right_rows_and_columns_are_used(data_folder, recwarn, name, response, shape, left_out):
    data = make_dataset(read_table(data_folder / name), response, missing="drop")
    assert (data.X.shape, list(data.usage.left_out)) == (shape, left_out)
    assert sum(each.category is BayesregWarning for each in recwarn) == len(left_out)


@pytest.mark.parametrize("missing", ["raise", "drop"])
def test_ames_is_told_to_impute(data_folder, missing):
    with pytest.raises(BayesregError, match=r"'PoolQC' \(1,453\).*--missing impute"):
        make_dataset(read_table(data_folder / "ames_train.csv"), "SalePrice", missing=missing)
