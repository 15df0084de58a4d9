"""Nested parameters, such as `prior__lam`, in scikit-learn's searches."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

import bayesreg as br

QUICK = {"draws": 100, "chains": 1, "check": False, "random_state": 1}


@pytest.mark.parametrize(
    ("start", "changes", "expected"),
    [
        ({}, {"prior__lam": 2}, {"prior": br.ParkCasella(2)}),
        ({}, {"prior__lam": "eb", "threshold": 1}, {"prior": br.ParkCasella("eb"), "threshold": 1}),
        ({}, {"prior__scale": 2, "prior": br.Laplace()}, {"prior": br.Laplace(2)}),
        ({"prior": br.Laplace()}, {"prior": None, "prior__lam": 2}, {"prior": br.ParkCasella(2)}),
        ({"prior": br.ElasticNet(1, 2)}, {"prior__ridge": 3}, {"prior": br.ElasticNet(1, 3)}),
        ({"family": br.StudentT()}, {"family__df": np.int64(7)}, {"family": br.StudentT(7)}),
        ({"sigma": br.HalfNormal(1)}, {"sigma__scale": 3}, {"sigma": br.HalfNormal(3)}),
        (
            {},
            {"prior__lam__rate": 5, "prior__lam": br.Gamma(2, 1)},
            {"prior": br.ParkCasella(br.Gamma(2, 5))},
        ),
    ],
)
def test_a_nested_parameter_replaces_its_object_with_a_copy(start, changes, expected):
    before, model = repr(start), br.BayesianRegressor(**start)
    assert model.set_params(**changes) is model
    assert clone(model).get_params() == br.BayesianRegressor(**expected).get_params()
    assert repr(start) == before


@pytest.mark.parametrize("in_pipeline", [False, True])
@pytest.mark.parametrize(
    ("estimator", "response"), [(br.BayesianRegressor, "y"), (br.BayesianClassifier, "answer")]
)
def test_a_search_scores_each_value_as_the_whole_prior_would(table, estimator, response, in_pipeline):
    def make(prior):
        model = estimator(prior, **QUICK)
        return Pipeline([("scale", StandardScaler()), ("model", model)]) if in_pipeline else model

    X, y, values = table[list("abcd")], table[response], [1.0, 1e4]
    key = "model__prior__lam" if in_pipeline else "prior__lam"
    search = GridSearchCV(make(None), {key: values}, cv=3, error_score="raise").fit(X, y)
    expected = [cross_val_score(make(br.ParkCasella(lam)), X, y, cv=3).mean() for lam in values]
    np.testing.assert_allclose(search.cv_results_["mean_test_score"], expected)
    assert expected[0] > expected[1]
    assert search.best_params_ == {key: 1.0}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"prior__scale": 1}, r"'prior__scale': prior is ParkCasella\(lam=None\), which has only lam"),
        ({"family__df": 3}, r"family is Gaussian\(\), which has no parameters. Set family"),
        ({"sigma__scale": 3}, "sigma is None"),
        ({"prior__lam__rate": 3}, "'prior__lam__rate': prior__lam is None"),
        ({"prior": br.Laplace, "prior__scale": 1}, "has no parameters"),
        ({"prior__lam": -1}, "positive"),
        ({"piror__lam": 1}, "Invalid parameter 'piror'"),
    ],
)
def test_a_bad_nested_parameter_is_named_and_changes_nothing(changes, message):
    model = br.BayesianRegressor()
    with pytest.raises(ValueError, match=message):
        model.set_params(**changes)
    assert model.get_params() == br.BayesianRegressor().get_params()


def test_the_parameters_can_be_given_back_to_the_constructor():
    model = br.BayesianRegressor(br.ParkCasella(2), family=br.StudentT())
    assert br.BayesianRegressor(**model.get_params()).prior is model.prior
