"""A column with value labels means the same in each file, whichever of its codes the file holds."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import bayesreg as br
from bayesreg import BayesregError, read_table
from bayesreg.encoding.dataset import make_dataset

pytestmark = pytest.mark.filterwarnings("error", "ignore:.*keeps its values")

WORDS = {1: "low", 2: "mid"}


@pytest.fixture(params=["sav", "dta"])
def read(request, tmp_path):
    def read(codes, labels=WORDS, **options):
        table, path = (
            pd.DataFrame({"g": codes, "y": np.sqrt(range(len(codes)))}),
            tmp_path / f"t.{request.param}",
        )
        getattr(pyreadstat, f"write_{request.param}")(table, path, variable_value_labels={"g": labels})
        return read_table(path, **options)

    return read


def test_labels_come_in_the_order_of_their_codes(read):
    table = read([2, 1, 2], {1: "placebo", 2: "drug"})
    assert table.attrs == {}
    assert make_dataset("y ~ g", table).encoder.names == ("g[drug]",)
    assert make_dataset("g ~ y", table, family=br.Bernoulli()).encoder.classes == ("placebo", "drug")


@pytest.mark.parametrize("term", ["g", "I(2 * g)", "C(g)", "(1 | g)"])
def test_a_fit_on_codes_refuses_labels_and_takes_their_codes(read, term):
    data = make_dataset(f"y ~ {term}", read([1, 2, 3]))
    with pytest.raises(BayesregError, match="text="):
        list(data.encoder.predictors_in_pieces(read([2, 1]), unseen="average"))
    ((_, rows),) = data.encoder.predictors_in_pieces(read([2, 1], text="g"), unseen="raise")
    np.testing.assert_equal(tuple(rows), tuple(data.predictors.take([1, 0])))


@pytest.mark.parametrize("term", ["g", "(1 | g)"])
def test_a_fit_on_labels_refuses_codes(read, term):
    encoder = make_dataset(f"y ~ {term}", read([1, 2])).encoder
    with pytest.raises(BayesregError, match=r"codes and their labels.*missing_marks="):
        list(encoder.predictors_in_pieces(read([2, 1, 99]), unseen="average"))
    assert read([2, 1, 99], missing_marks="99").g[:2].tolist() == ["mid", "low"]


def test_labels_that_are_numbers_are_never_mixed_up_with_codes(read):
    labels = {1: "2", 2: "3"}
    encoder = make_dataset("y ~ g - 1", read([1, 2, 2, 2], labels)).encoder
    found = encoder.transform(read([2, 1, 99], labels), unseen="average")
    assert found.tolist() == [[0, 1], [1, 0], [0.25, 0.75]]
    with pytest.raises(BayesregError, match="a category of labels, and numbers are needed"):
        make_dataset("y ~ I(g * 2)", read([1, 2], labels))


def test_labels_are_followed_where_the_codes_differ(read):
    encoder = make_dataset("y ~ g - 1", read([1, 2])).encoder
    assert encoder.transform(read([1, 2], {1: "mid", 2: "low"})).tolist() == [[0, 1], [1, 0]]


def test_text_codes(tmp_path):
    def read(codes):
        table = pd.DataFrame({"g": codes, "y": np.sqrt(range(len(codes)))})
        pyreadstat.write_sav(
            table, tmp_path / "t.sav", variable_value_labels={"g": {"a": "Ayr", "b": "Bath"}}
        )
        return read_table(tmp_path / "t.sav")

    encoder = make_dataset("y ~ g", read(["a", "b", "c"])).encoder
    assert encoder.transform(read(["b"])).tolist() == [[0, 1, 0]]
    assert encoder.names == ("g[Ayr]", "g[Bath]", "g[c]")


def test_the_orders_of_r():
    table = read_table(Path(__file__).parent / "samples" / "trial.rds")
    assert make_dataset("y ~ grade + sex", table[:2]).encoder.names == ("grade[high]", "sex[female]")


def test_the_value_labels_of_r():
    encoder = make_dataset("y ~ C(sex) - 1", pd.DataFrame({"sex": [1, 2], "y": [3, 5]})).encoder
    new = read_table(Path(__file__).parent / "samples" / "trial.rds", text="sex")[:2]
    assert encoder.transform(new).tolist() == [[1, 0], [0, 1]]


def test_a_slider_with_labelled_ends_keeps_its_numbers(read):
    assert read([0, 35, 100], {0: "0%", 100: "100%"})["g"].tolist() == [0, 35, 100]
