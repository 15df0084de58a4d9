"""Every way to give a sparse X, and categories of many levels."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import bayesreg as br
from bayesreg.encoding.dataset import make_dataset
from bayesreg.results.fit import posterior_of
from tests.sparse.cases import WORDS, dense_table, matrix_and_y, sparse_table

QUICK = {"draws": 100, "chains": 2, "seed": 0, "check": False, "progress": False}
KINDS = [sparse.csr_array, sparse.csc_matrix, sparse.coo_array, sparse.lil_matrix, sparse.dok_array]


@pytest.fixture(scope="module")
def fit():
    return br.fit(*matrix_and_y(), **QUICK)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("dtype", [float, np.float32, np.uint8, bool])
def test_any_format_and_type_is_read(kind, dtype):
    X, y = matrix_and_y()
    data = make_dataset(kind(X.astype(dtype)), y)
    assert isinstance(data.X, sparse.csr_array)
    np.testing.assert_array_equal(data.X.toarray(), X.astype(dtype).toarray())


def test_repeated_entries_add_up_and_the_callers_matrix_is_left_alone():
    X = sparse.csr_array(([1.0, 2.0, 0.0], [1, 1, 0], [0, 2, 3, 3, 3]), (4, 3))
    data = make_dataset(X, np.arange(4.0))
    assert (data.X.nnz, data.X[0, 1], X.nnz) == (1, 3.0, 3)


def test_a_full_matrix_is_written_out():
    assert isinstance(make_dataset(sparse.csr_array(np.ones((5, 2))), np.arange(5.0)).X, np.ndarray)


def test_a_formula_of_sparse_columns_is_encoded_as_its_dense_twin():
    formula = "y ~ . - time + log(w0 + 1) + w1:kind + w2:w3 + bs(year, df=4):w4"
    columns = [*(f"w{j}" for j in range(WORDS)), "year", "kind", "time", "y"]
    found, expected = (make_dataset(formula, table[columns]) for table in (sparse_table(), dense_table()))
    assert found.encoder.names == expected.encoder.names
    np.testing.assert_array_equal(found.X.toarray(), expected.X)


@pytest.mark.slow
def test_missing_and_infinite_entries_are_named():
    X, y = matrix_and_y()
    X = X.tolil()
    X[7, 3] = np.nan
    with pytest.raises(br.BayesregError, match=r"'x3'.*label 7"):
        make_dataset(X, y)
    assert make_dataset(X, y, missing="drop").X.shape == (len(y) - 1, WORDS)
    assert br.fit(X, y, missing="impute", **QUICK).usage.imputed == {"x3": 1}
    X[7, 3] = np.inf
    with pytest.raises(br.BayesregError, match="'x3' is infinite in row 7"):
        make_dataset(X, y)


def test_empty_cells_that_are_not_zero_keep_their_value():
    table = pd.DataFrame(
        {"x": pd.arrays.SparseArray([5.0, 5.0, 1.0, 5.0], fill_value=5.0), "y": [1.0, 2, 3, 4]}
    )
    np.testing.assert_array_equal(make_dataset(table, "y").X[:, 0], [5, 5, 1, 5])


def test_a_sparse_response_is_refused():
    X, y = matrix_and_y()
    with pytest.raises(br.BayesregError, match=r"y\.toarray"):
        make_dataset(X, sparse.csr_array(y[:, None]))


def test_new_rows_may_be_sparse_or_dense_whatever_the_fit_had(fit):
    X, y = matrix_and_y()
    for each in (fit, br.fit(X.toarray(), y, **QUICK)):
        np.testing.assert_allclose(each.predict(X), each.predict(X.toarray()), atol=1e-10)
        np.testing.assert_allclose(each.map().predict(X[3]), each.map().predict(X[[3]].toarray()))
    assert len(fit.predict(X[:0])) == 0
    with pytest.raises(br.BayesregError, match="has 3 columns"):
        fit.predict(X[:, :3])


def test_a_fit_pickles(fit):
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(fit)).predict(), fit.predict())


@pytest.mark.parametrize("family", [br.Gaussian(), br.Bernoulli(), br.Poisson()], ids=repr)
def test_no_column_need_be_penalised(family):
    X, y = matrix_and_y()
    X, y = X[:, 3:9], y if family.has_sigma else (y > 0) * 1
    found, expected = (br.fit(each, y, family=family, prior=br.Flat(), **QUICK) for each in (X, X.toarray()))
    np.testing.assert_allclose(found.map().coef, expected.map().coef, atol=1e-8)
    np.testing.assert_allclose(found.mean().coef, expected.mean().coef, atol=0.3)


@pytest.mark.slow
@pytest.mark.parametrize("prior", [br.ParkCasella(5.0), br.ConjugateNormal(5.0)], ids=repr)
def test_one_dominant_column_does_not_end_cross_validation(prior):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=400), rng.random((400, 60)) < 0.08])
    y = 1e4 * X[:, 0] + 2 * X[:, 1:11].sum(axis=1) + rng.normal(size=400)
    found, expected = (
        br.fit(each, y, prior=prior, **QUICK).cross_validated() for each in (sparse.csr_array(X), X)
    )
    assert found._held_out_loss == pytest.approx(expected._held_out_loss, rel=0.01)


@pytest.mark.slow
def test_paths_folds_and_selection(fit):
    X, y = matrix_and_y()
    options = {"values": [1.0, 10.0], "sigma": 1.0, "draws": 20, "seed": 0, "progress": False}
    found, expected = (br.path(each, y, **options) for each in (X, X.toarray()))
    np.testing.assert_allclose(X @ found["map"].T.values, X @ expected["map"].T.values, atol=1e-8)
    ends = [br.path(each, y, **options | {"values": 2})["lam"] for each in (X, X.toarray())]
    np.testing.assert_allclose(*ends, rtol=1e-3)
    dense = br.fit(X.toarray(), y, **QUICK)
    assert fit.kfold().elpd == pytest.approx(dense.kfold().elpd, abs=3)
    assert fit.select().names == dense.select().names
    np.testing.assert_allclose(fit.training_data()[0].sparse.to_dense(), X.toarray())


def test_the_estimators_take_a_sparse_matrix():
    X, y = matrix_and_y()
    options = {"threshold": 0.05, "random_state": 0, "check": False}
    found, expected = (br.BayesianRegressor(**options).fit(each, y) for each in (X, X.toarray()))
    assert posterior_of(found.fit_).design.is_sparse
    np.testing.assert_allclose(found.predict(X), found.predict(X.toarray()))
    assert found.score(X, y) == pytest.approx(expected.score(X, y), abs=0.02)
    classifier = br.BayesianClassifier(**options).fit(X, y > 0)
    np.testing.assert_allclose(classifier.predict_proba(X), classifier.predict_proba(X.toarray()))


def test_an_exact_fit_is_refused():
    X, _ = matrix_and_y()
    with pytest.raises(br.BayesregError, match="fit 'y' exactly"):
        br.fit(X, 3 + X @ np.arange(WORDS), **QUICK)


def test_a_column_that_separates_is_found():
    X, _ = matrix_and_y()
    event = X[:, 2].toarray() > 0
    with pytest.raises(br.BayesregError, match=r"'x2'.*improper"):
        br.fit(X, event, family=br.Bernoulli(), prior=br.Horseshoe(), **QUICK)


def postcodes(levels=1200, rows=4000):
    rng = np.random.default_rng(0)
    codes, x = rng.permutation(rows) % levels, rng.normal(size=rows)
    y = rng.normal(size=levels)[codes] + x + rng.normal(size=rows)
    return pd.DataFrame({"code": [f"p{each}" for each in codes], "x": x, "y": y})


@pytest.mark.slow
def test_a_category_of_many_levels_is_sparse_and_saves(tmp_path):
    table = postcodes()
    fit = br.fit("y ~ code + x", table, **QUICK)
    posterior = posterior_of(fit)
    assert posterior.design.dataset.X.nnz == 2 * len(table)
    sds = (posterior.design.dataset.X[:, :-1] @ posterior["beta"][:, :-1].T).std(axis=0)
    assert fit.terms().loc["code", "importance"] == pytest.approx(sds.mean() / table.y.std(ddof=0), rel=1e-3)
    loaded = br.load(fit.save(tmp_path / "fit.nc"))
    pd.testing.assert_frame_equal(loaded.terms(), fit.terms())
    new = pd.DataFrame({"code": ["p7", "new"], "x": 0.0})
    expected = [
        fit.mean().intercept + fit.mean().coef["code[p7]"],
        (table.y - fit.mean().coef["x"] * table.x).mean(),
    ]
    np.testing.assert_allclose(loaded.predict(new, unseen="average")["mean"], expected, atol=0.02)


def test_unseen_levels_are_written_out_a_piece_at_a_time():
    encoder = make_dataset("y ~ code + x", postcodes()).encoder
    sizes = [
        [piece.X.nnz for _, piece in encoder.predictors_in_pieces(table, unseen="average")]
        for table in (postcodes(), postcodes().assign(code="new"))
    ]
    assert sizes[0] == [8000]
    assert (len(sizes[1]), sum(sizes[1])) == (2, 4000 * 1201)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ code + x", {"missing": "impute"}, "1,200 levels. With missing"),
        ("y ~ code:bs(x, df=4)", {}, "a curve for each"),
        ("y ~ code * C(other)", {}, "limit is 200,000"),
    ],
)
def test_the_limits_of_many_levels(formula, options, message):
    with pytest.raises(br.BayesregError, match=message):
        make_dataset(formula, postcodes().assign(other=np.arange(4000) % 200), **options)


@pytest.mark.slow
@pytest.mark.parametrize("family", [br.Gaussian(), br.Bernoulli(), br.Poisson()], ids=repr)
def test_nothing_of_the_dense_size_is_ever_held(family, tmp_path):
    """Written out, X would take 400 MB, and the columns' cross-products 200."""
    rng = np.random.default_rng(0)
    X = sparse.random_array((10_000, 5000), density=0.002, rng=rng, format="csr")
    y = family.draw(rng, X @ rng.normal(0, 0.3, 5000), 1.0, 1.0)
    options = QUICK | {"family": family, "draws": 20, "thin": 1}
    br.fit(X[:200], y[:200], **options)  # loads the compiled code and the libraries
    tracemalloc.start()
    fit = br.fit(X, y, **options)
    fit.checks(), fit.compare(), fit.predict(X), fit.r2(), fit.save(tmp_path / "fit.nc", rows=True)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 100e6
