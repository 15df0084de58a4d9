import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bayesreg as br
from bayesreg.encoding.dataset import make_dataset
from bayesreg.model_options import ModelOptions

pytestmark = pytest.mark.filterwarnings("error::bayesreg.errors.BayesregWarning")


@pytest.fixture
def table():
    columns = {"y": [1, 2, 0, 4, 1], "x": [0.1, 0.5, 0.2, 0.7, 0.3], "t": [1.0, 2.0, 4.0, 3.0, 8.0]}
    return pd.DataFrame(columns, index=list("abcde"))


def offset_of(data, new, given=None):
    encoder = data.encoder
    offset = encoder.new_offset(given, new, new.index, labeled=True)
    ((_, predictors),) = encoder.predictors_in_pieces(new, unseen="raise", offset=offset)
    return predictors.offset


def test_each_way_to_give_an_offset_keeps_it_from_the_predictors(table):
    for data in (
        make_dataset("y ~ . + offset(t)", table),
        make_dataset("y ~ .", table, offset="t"),
        make_dataset(table, "y", offset="T"),
        make_dataset(table[["x"]], table.y, offset=table.t),
        make_dataset(table[["x"]], table.y.to_numpy(), offset=table.t.tolist()),
    ):
        assert (data.encoder.names, data.encoder.has_offset) == (("x",), True)
        assert_array_equal(data.offset, table.t)
        assert_array_equal(data.net_y, table.y - table.t)


def test_offsets_add_up_and_are_worked_out_again(table):
    data = make_dataset("y ~ t + offset(log(t)) + offset(center(x))", table, family=br.Poisson())
    expected = np.log(table.t) + table.x - table.x.mean()
    assert data.encoder.names == ("t",)
    assert_allclose(data.link_offset, expected)
    assert_allclose(offset_of(data, table[3:]), expected[3:])
    assert_array_equal(data.net_y, table.y)
    assert data.usage.offset == "offset(log(t)) + offset(center(x))"
    assert any(data.usage.offset in line for line in data.usage.lines())


def test_a_new_offset_overrides_the_formulas(table):
    data, new = make_dataset("y ~ x + offset(log(t))", table), table[["x"]].assign(u=np.arange(5.0))
    assert_array_equal(offset_of(data, new, 0), np.zeros(5))
    for given in ("u", new.u, range(5)):
        assert_array_equal(offset_of(data, new, given), new.u)
    assert data.encoder.new_offset(None, None, table.index, labeled=True) is None


def test_refusals_for_new_rows(table):
    by_formula, by_values = (
        make_dataset("y ~ x + offset(log(t))", table, missing="impute"),
        make_dataset("y ~ x", table, offset=table.t),
    )
    for data, new, given, message in [
        (by_formula, table[["x"]], None, "no column 't', which the offset is made from"),
        (by_formula, table.assign(t=np.nan), None, "never imputed"),
        (by_formula, table.assign(t=0), None, "not a finite number in row 'a'"),
        (by_formula, table, [1, 2], "offset has 2"),
        (by_formula, table, table.t[::-1], "different indexes"),
        (by_formula, table, np.inf, "infinite"),
        (by_values, table.assign(offset=1.0), None, "new rows need theirs too"),
        (make_dataset("y ~ x", table), table, 0, "has no offset"),
    ]:
        with pytest.raises(br.BayesregError, match=message):
            offset_of(data, new, given)


@pytest.mark.parametrize(
    ("formula", "offset", "message"),
    [
        ("y ~ x + offset(log(t - 1))", None, "where t = 1"),
        ("y ~ x + offset(t)", "t", "Give the offset in one way"),
        ("y ~ x + offset(t)", np.ones(5), "Give the offset in one way"),
        ("y ~ x + offset(t) + offset( t )", None, "twice"),
        ("y ~ x * offset(t)", None, "part of an interaction"),
        ("y ~ x - offset(t)", None, "cannot be subtracted"),
        ("y ~ log(offset(t))", None, "inside another function"),
        ("y ~ x + offset(t, x)", None, "one column or expression"),
        ("y ~ x + offset(2)", None, "uses no column"),
        ("y ~ x + offset(poly(t, 2))", None, "must be one column"),
        ("y ~ x + offset(log1p(y))", None, "would predict itself"),
        ("y ~ x", "y", "would predict itself"),
        ("y ~ x", "log(t)", "write offset(log(t)) in a formula"),
        ("y ~ x", [0, 0, -np.inf, 0, 0], "infinite in row 'c'"),
        ("y ~ x", [0, 0, np.nan, 0, 0], "'offset' (1)"),
        ("y ~ x", [0, 0, "lost", 0, 0], "'lost' in row 'c'"),
    ],
)
def test_refusals(table, formula, offset, message):
    with pytest.raises(br.BayesregError, match=re.escape(message)):
        make_dataset(formula, table, offset=offset)


def test_an_offset_is_never_imputed_and_a_row_that_is_left_out_needs_none(table):
    table = table.assign(t=[1, np.nan, 4, 0, 8], w=[1, 1, 2, 0, 1], y=[1, 2, 0, -9, 1])
    with pytest.warns(br.BayesregWarning, match="only predictors are imputed"):
        data = make_dataset(
            "y ~ t + offset(log(t))", table, weights="w", missing="impute", family=br.Poisson()
        )
    assert data.index.tolist() == ["a", "c", "e"]
    assert_allclose(data.offset, np.log([1, 4, 8]))


def test_an_exposure_that_lacks_its_logarithm_gets_a_warning(table):
    with pytest.warns(br.BayesregWarning, match="give its logarithm"):
        ModelOptions(family=br.Poisson()).regression("y ~ x + offset(365 * t)", table)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (-1, "cannot be negative, but 'y' is -1 in row 'b'"),
        (2.0000001, "whole number, but 'y' is 2.0000001 in row 'b'"),
        (2**53 + 1, "to be held exactly"),
    ],
)
def test_what_is_not_a_count_is_refused(table, value, message):
    table = table.assign(y=[1, value, 0, 4, 1])
    for data in ((table, "y"), (table[["x"]], table.y), ("y ~ x", table)):
        with pytest.raises(br.BayesregError, match=message):
            br.fit(*data, family=br.NegativeBinomial())


def test_a_computed_response_must_be_a_count_too(table):
    assert make_dataset("I(y * t) ~ x", table, family=br.Poisson()).y.tolist() == [1, 4, 0, 12, 8]
    with pytest.raises(br.BayesregError, match=r"'I\(y / t\)' is 1.33+ in row 'd'.*offset\(log"):
        make_dataset("I(y / t) ~ x", table, family=br.Poisson())


@pytest.mark.parametrize("family", [br.Gaussian(), br.StudentT(), br.Bernoulli(), br.Poisson()], ids=str)
def test_every_family_takes_weights_and_an_offset(table, family):
    options = ModelOptions(family=family, weights="t", offset=table.x / 2)
    data = options.regression("I(y > 1) ~ x", table).design.data
    assert data.is_additive == family.is_additive
    assert_array_equal(data.weights, table.t)
    assert_array_equal(data.offset, table.x / 2)
