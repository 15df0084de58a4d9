"""Encoding and its inverse, on generated tables. The examples are the same in every run."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayesreg.design.design import Design
from bayesreg.encoding.dataset import make_dataset
from bayesreg.storage.encoding import encoder_from_dict, encoder_to_dict

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)

NAMES = st.text(st.characters(codec="utf-8"), max_size=5).map(lambda text: f"v{text}v")
LEVELS = st.text("abσ=,[]:` ", min_size=1, max_size=4).map(lambda text: f"L{text}".strip())
NUMBERS = st.floats(-1e6, 1e6).map(lambda value: round(value, 3))
DAYS = st.integers(-30_000, 30_000).map(lambda days: pd.Timestamp(0) + pd.Timedelta(days=days))


@st.composite
def tables(draw, gaps=False):
    rows = draw(st.integers(2, 12))
    columns = {}
    for name in draw(st.lists(NAMES, min_size=1, max_size=4, unique=True)):
        levels = st.sampled_from(draw(st.lists(LEVELS, min_size=1, max_size=4)))
        kinds = [(NUMBERS, "float64"), (st.integers(-9, 9), "Int64"), (st.booleans(), "boolean")]
        kinds += [(DAYS, "datetime64[us]"), (levels, "str"), (levels, "category"), (levels, "object")]
        cells, dtype = draw(st.sampled_from(kinds))
        rest = st.lists(cells | st.none() if gaps else cells, min_size=rows - 1, max_size=rows - 1)
        columns[name] = pd.Series([draw(cells), *draw(rest)], dtype=dtype)
    return pd.DataFrame(columns).assign(y=np.arange(rows) ** 2.0)


def decode(coder, matrix, column):
    """A column of the table, recovered from the matrix and the coefficients' names alone."""
    mine = [j for j, sources in enumerate(coder.sources) if sources == (column,)]
    if column in coder.dates:
        return (pd.Timestamp(0) + pd.to_timedelta(matrix[:, mine[0]], unit="D")).tolist()
    if column not in coder.categories:
        return matrix[:, mine[0]].tolist()
    levels = [coder.names[j].removeprefix(column)[1:-1] for j in mine]
    assert set(matrix[:, mine].sum(axis=1)) <= ({0, 1} if len(mine) == 1 else {1})
    return [
        levels[row.argmax()] if row.any() else coder.categories[column].reference for row in matrix[:, mine]
    ]


@pytest.mark.slow
@seeded
@given(tables())
def test_the_table_can_be_recovered(table):
    data = make_dataset(table, "y")
    for column in table.columns[:-1]:
        assert decode(data.encoder, data.X, column) == table[column].tolist()


@pytest.mark.slow
@seeded
@given(tables(gaps=True), st.data())
def test_a_saved_encoding_gives_any_rows_what_training_gave_them(table, choices):
    data = make_dataset(table, "y", missing="impute")
    loaded = encoder_from_dict(json.loads(json.dumps(encoder_to_dict(data.encoder), allow_nan=False)))
    rows = choices.draw(st.lists(st.integers(0, len(table) - 1), max_size=5))
    columns = choices.draw(st.permutations(table.columns.tolist()))
    assert loaded == data.encoder
    np.testing.assert_array_equal(loaded.transform(table.iloc[rows][columns]), data.X[rows])


@pytest.mark.slow
@seeded
@given(tables(gaps=True), st.randoms(use_true_random=False))
def test_dropping_is_encoding_the_complete_rows_in_any_order(table, random):
    order = random.sample(range(len(table)), len(table))
    data, complete = make_dataset(table.iloc[order], "y", missing="drop"), make_dataset(table.dropna(), "y")
    assert data.encoder == complete.encoder
    np.testing.assert_array_equal(data.X[np.argsort(data.index)], complete.X)


@seeded
@given(tables(), st.sampled_from(["sd", "l2", None]), st.booleans())
def test_coefficients_in_the_datas_units_predict_as_the_scaled_ones_do(table, standardize, intercept):
    data = make_dataset(table, "y", intercept=intercept)
    design = Design.of(data, standardize=standardize, intercept=intercept)
    scaled = np.cos(np.arange(len(design.names))) * ~design.constant
    beta, offset = design.to_data_units(scaled, 0.5)
    rounding = 1e-14 * (1 + np.abs(data.X).max(axis=0) @ np.abs(beta))
    np.testing.assert_allclose(data.X @ beta + offset, design.scaled(data.X) @ scaled + 0.5, atol=rounding)
