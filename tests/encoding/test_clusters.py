"""Random intercepts: from a formula to positions, for the training rows and for new ones."""

import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import bayesreg as br
from bayesreg.encoding import encoder as encoder_module
from bayesreg.encoding.dataset import make_dataset
from bayesreg.model_options import ModelOptions

pytestmark = pytest.mark.filterwarnings("error::bayesreg.errors.BayesregWarning")


@pytest.fixture
def table():
    return pd.DataFrame(
        {
            "y": [1.0, 2.5, 0.0, 4.0, 5.5, 6.0],
            "x": [0.1, 0.5, 0.2, 0.7, 0.3, 0.9],
            "site": [10, 2, 2, 10, 7, 7],
            "ward": list("uvuvuu"),
        }
    )


def clusters_of(data, new):
    pieces = data.encoder.predictors_in_pieces(data.encoder._table(new), unseen="raise")
    return np.vstack([each.clusters for _, each in pieces]).T.tolist()


def read(tmp_path, text, **options):
    (path := tmp_path / "table.csv").write_text(text)
    return br.read_table(path, **options)


def test_nested_clusters_are_sorted_and_left_out_of_the_dot(table):
    data = make_dataset("y ~ . + (1 | site/ward)", table)
    site, ward = data.encoder.clusterings
    assert data.encoder.names == ("x",)
    assert site.labels == ["site[2]", "site[7]", "site[10]"]
    assert ward.levels == (("2", "u"), ("2", "v"), ("7", "u"), ("10", "u"), ("10", "v"))
    assert data.clusters.T.tolist() == [[2, 0, 0, 2, 1, 1], [3, 1, 0, 4, 2, 2]] == clusters_of(data, table)
    assert "Random intercepts for site (3 clusters) and site:ward (5 clusters)." in data.usage.lines()
    assert data.take([5, 0]).predictors.take([1]).clusters.tolist() == [[2, 3]]


@pytest.mark.parametrize(
    ("right", "names", "clusterings", "intercept"),
    [
        ("(1|site) + (1|ward)", (), ["site", "ward"], True),
        ("( 1 | ward : site ) + x", ("x",), ["ward:site"], True),
        ("0 + x + (1 | SITE)", ("x",), ["site"], False),
        ("(x + (1 | `site`)) - 1", ("x",), ["site"], False),
        (". + (1 | C(ward)) - x", ("site",), ["ward"], True),
        (". + site + (1 | site/ward)", ("x", "site"), ["site", "site:ward"], True),
    ],
)
def test_ways_to_write_them(table, right, names, clusterings, intercept):
    encoder = make_dataset(f"y ~ {right}", table).encoder
    assert (encoder.names, encoder.intercept) == (names, intercept)
    assert [each.name for each in encoder.clusterings] == clusterings


def test_a_bar_in_a_name_or_a_level_is_not_a_random_intercept(table):
    table = table.assign(ward=table.ward.replace("v", "(1|v)")).rename(columns={"site": "a|b"})
    encoder = make_dataset("y ~ C(ward, reference='(1|v)') + (1 | `a|b`)", table).encoder
    assert (encoder.names, encoder.cluster_columns) == (("C(ward)[u]",), ("a|b",))


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ (x | site)", "(x | site) asks for correlated random effects"),
        ("y ~ (0 + x | site)", "Add x as a term"),
        ("y ~ (1 + log(x) | site)", "Write (1 + log(x) || site)"),
        ("y ~ (0 | site)", "no effect before its bar"),
        ("y ~ x + 1 | site", "needs brackets"),
        ("y ~ x (1 | site)", "Missing operator between `x` and `(... | ...)`"),
        ("y ~ x + (1 | site", "cannot be read"),
        ("y ~ x:(1 | site)", "part of an interaction"),
        ("y ~ (x + (1 | site))**2", "part of an interaction"),
        ("y ~ x - (1 | site)", "cannot be subtracted"),
        ("(1 | site) ~ x", "The left of a formula"),
        ("y ~ (1 | site) + (1 | site/ward)", "for site twice"),
        ("y ~ (1 | site:ward) + (1 | ward:site)", "for ward:site twice"),
        ("y ~ (1 | site + ward)", "(1 | a) + (1 | b)"),
        ("y ~ (1 | )", "must be a column"),
        ("y ~ (1 | sight)", "no column 'sight'"),
        ("y ~ x + (1 | y)", "would predict itself"),
        ("y ~ (1 | x)", "has 0.1 in row 0"),
        ("y ~ (1 | same)", "one cluster, same[a]"),
        ("y ~ 0 + (1 | site)", "no intercept"),
    ],
)
def test_refusals(table, formula, message):
    with pytest.raises(br.BayesregError, match=re.escape(message)):
        make_dataset(formula, table.assign(same="a"))


def test_fractions_are_labels_when_they_are_declared(tmp_path):
    table = read(tmp_path, "y,plot\n1,1.1\n2,1.10\n4,1.2\n3,1.1\n")
    with pytest.raises(br.BayesregError, match=re.escape("(1 | C(plot))")):
        make_dataset("y ~ (1 | plot)", table.astype(float))
    assert make_dataset("y ~ (1 | C(plot))", table).clusters.ravel().tolist() == [0, 1, 2, 0]


def test_a_missing_label_follows_the_policy_but_is_never_imputed(table):
    table = table.assign(site=table.site.mask(table.site == 7))
    with pytest.raises(br.BayesregError, match=r"'site' \(2\)"):
        make_dataset("y ~ x + (1 | site)", table)
    dropped = make_dataset("y ~ x + (1 | site)", table, missing="drop")
    with pytest.warns(br.BayesregWarning, match="only predictors are imputed"):
        imputed = make_dataset("y ~ x + (1 | site)", table, missing="impute")
    for data in (dropped, imputed):
        assert data.encoder.clusterings[0].levels == (("2",), ("10",))
        assert data.clusters.ravel().tolist() == [1, 0, 0, 1]


def test_a_cluster_whose_rows_have_no_weight_is_not_a_level(table):
    data = make_dataset("y ~ x + (1 | site)", table, weights=1.0 * (table.site != 2))
    assert clusters_of(data, table) == [[1, -1, -1, 1, 0, 0]]


@pytest.mark.parametrize(
    ("right", "message"),
    [
        ("ward + (1 | ward)", "both a categorical predictor"),
        ("C(site) + (1 | site)", "both a categorical predictor"),
        ("(1 | site) + (1 | town)", "in the same clusters"),
        ("(1 | cased)", "differ only in case"),
        ("(1 | stopped)", "kept apart: 'a' and 'a.'"),
    ],
)
def test_warnings(table, right, message):
    with pytest.warns(br.BayesregWarning, match=message):
        make_dataset(
            f"y ~ {right}", table.assign(town=-table.site, cased=list("aAbbaa"), stopped=[*"aabbc", "a."])
        )


def test_a_cluster_for_each_row_warns_only_where_it_is_the_noise_over_again(table):
    table, formula = table.assign(row=range(6), k=[0, 1, 4, 2, 9, 3]), "k ~ x + (1 | row)"
    with pytest.warns(br.BayesregWarning, match="a cluster for every row"):
        ModelOptions().regression(formula, table)
    for options in ({"sigma": 1.0}, {"family": br.Poisson()}):
        assert ModelOptions(**options).regression(formula, table).has_clusters


def test_new_clusters_are_numbered_across_the_pieces(table, monkeypatch):
    data = make_dataset("y ~ x + (1 | site/ward)", table)
    new = pd.DataFrame({"x": 0.0, "site": ["7", 3, None, 3.0, 7.0, None, 4], "ward": list("uuuuvuu")})
    expected = [[1, -1, -2, -1, 1, -3, -4], [2, -1, -2, -1, -3, -4, -5]]
    assert clusters_of(data, new) == expected
    monkeypatch.setattr(encoder_module, "BATCH_CELLS", 2)
    assert [start for start, _ in data.encoder.predictors_in_pieces(new, unseen="raise")] == [0, 2, 4, 6]
    assert clusters_of(data, new) == expected


def test_new_rows_in_other_forms(table):
    data = make_dataset("y ~ x + (1 | site)", table)
    assert clusters_of(data, {"x": 1, "site": 7}) == clusters_of(data, table.iloc[4]) == [[1]]
    assert clusters_of(data, np.array([[0.5, 10], [0.5, 11]])) == [[2, -1]]
    assert clusters_of(data, table[:0]) == [[]]
    with pytest.raises(br.BayesregError, match=r"no column 'site'.*For new clusters"):
        clusters_of(data, table[["x"]])


def test_labels_match_as_a_categorys_do(tmp_path, table):
    data = make_dataset("y ~ (1 | code)", read(tmp_path, "y,code\n1,0117\n2,117\n4,20\n3,117\n"))
    assert data.encoder.clusterings[0].labels == ["code[20]", "code[0117]", "code[117]"]
    assert clusters_of(data, read(tmp_path, "k,code\n1,0117\n2,20\n3,5\n")) == [[1, 0, -1]]
    with pytest.raises(br.BayesregError, match="cannot tell levels"):
        clusters_of(data, {"code": [117]})
    with pytest.raises(br.BayesregError, match="codes and their labels"):
        clusters_of(make_dataset("y ~ (1 | ward)", table), {"ward": [1, 2]})
    with pytest.warns(br.BayesregWarning, match="codes and their labels"):
        assert clusters_of(make_dataset("y ~ (1 | site)", table), {"site": ["new"]}) == [[-1]]


def test_a_slip_in_a_known_label_gets_a_warning(table):
    with pytest.warns(br.BayesregWarning, match="'U' for 'u' and 'v.' for 'v'"):
        found = clusters_of(make_dataset("y ~ (1 | ward)", table), {"ward": ["U", "v", "v.", "w"]})
    assert found == [[-1, 1, -2, -3]]


def test_labels_that_lost_their_zeros_get_one_warning(tmp_path, table):
    data = make_dataset("y ~ (1 | site)", table.assign(site=table.site.map("{:03}".format)))
    with pytest.warns(br.BayesregWarning, match="same goes for 2 other labels") as caught:
        assert clusters_of(data, read(tmp_path, "k,site\n1,10\n1,7\n5,2\n")) == [[2, 1, 0]]
    assert len(caught) == 1


def test_many_levels_add_no_columns_and_markers_stay_small():
    rng, n = np.random.default_rng(0), 6000
    table = pd.DataFrame(rng.integers(0, 3, (n, 5), np.int8)).add_prefix("m")
    table = table.assign(y=rng.normal(size=n), sex=rng.choice(["F", "M"], n), id=rng.permutation(n) // 2)
    data = ModelOptions(penalty_factor={"sex": 0}).regression("y ~ . + (1 | id)", table).design.data
    assert (data.X.shape, data.X.dtype) == ((n, 6), np.int8)
    assert_array_equal(data.clusters[:, 0], table.id)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ x + (1 | site)", {}, "Random intercepts need every row"),
        ("y ~ offset(x) + site", {}, "An offset cannot be used"),
        ("y ~ site", {"offset": "x"}, "An offset cannot be used"),
        ("site ~ x", {"family": br.Poisson()}, "Poisson needs every row"),
    ],
)
def test_dask_refuses(table, formula, options, message):
    dd = pytest.importorskip("dask.dataframe")
    with pytest.raises(br.BayesregError, match=message):
        br.fit(formula, dd.from_pandas(table, npartitions=2), **options)


def test_another_spelling_is_remarked_on_where_spelling_sets_clusters_apart():
    table = pd.DataFrame({"site": ["01", "02", "1", "04"] * 3, "y": np.arange(12.0)})
    (clustering,) = make_dataset("y ~ (1 | site)", table).encoder.clusterings
    with pytest.warns(UserWarning, match="'4', which was taken for a new label and not for '04'"):
        assert clustering.positions(pd.DataFrame({"site": ["4"]})).tolist() == [-1]
