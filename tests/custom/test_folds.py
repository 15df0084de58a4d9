"""Cross-validation of a user's own model, which is built again for each fold."""

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from numpy.testing import assert_allclose

import bayesreg as br

pytestmark = pytest.mark.slow

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(RNG.normal(size=(80, 2)), columns=["a", "b"], index=np.arange(80)[::-1])
TABLE = TABLE.assign(w=RNG.uniform(0.3, 3, 80))
TABLE = TABLE.assign(y=TABLE.a + RNG.normal(size=80) / np.sqrt(TABLE.w))
PRIOR = br.Normal(1.0)


def build(table, weights=lambda table: table.w):
    with br.build_model("y ~ a + b", table, prior=PRIOR, sigma=br.HalfNormal(2), likelihood=False) as model:
        w = pm.Data("w", weights(table).to_numpy(), dims="obs")
        pm.Normal("y", model["mu"], model["sigma"] / pm.math.sqrt(w), observed=model["y_data"], dims="obs")
    return model


@pytest.fixture(scope="module")
def sampled():
    model = build(TABLE)
    return pm.sample(model=model, chains=2, draws=2000, random_seed=0, quiet=True), model


def test_the_scores_and_predictions_are_those_of_the_same_model_built_in(sampled):
    own = br.from_idata(*sampled, build=build, data=TABLE)
    built_in = br.fit("y ~ a + b", TABLE, prior=PRIOR, sigma=br.HalfNormal(2), weights="w", seed=0)
    folds = (np.arange(80) < 50).astype(int)  # one holds out more rows than it trains on
    ours, theirs = own.kfold(folds=folds), built_in.kfold(folds=folds)
    assert_allclose(ours.elpd_i, theirs.elpd_i, atol=0.1)
    assert ours.p == pytest.approx(theirs.p, abs=0.5)
    ours, theirs = own.cross_predict(folds=folds), built_in.cross_predict(folds=folds)
    assert_allclose(ours["mean"], theirs["mean"], atol=0.04)
    assert_allclose(ours, theirs, atol=0.15)
    assert ours.index.equals(TABLE.index)


def test_what_would_score_other_rows_is_refused(sampled):
    with pytest.raises(br.BayesregError, match="build= and data="):
        br.from_idata(*sampled).kfold()
    with pytest.raises(br.BayesregError, match="data has 79 rows"):
        br.from_idata(*sampled, build=build, data=TABLE[1:])
    for other in (TABLE[::-1], TABLE.assign(a=10 * TABLE.a), TABLE.drop(columns="b")):
        with pytest.raises(br.BayesregError, match="The predictors of data are not the model's"):
            br.from_idata(*sampled, build=build, data=other)
    with pytest.raises(br.BayesregError, match="'y' is not what it is"):
        br.from_idata(*sampled, build=build, data=TABLE.assign(y=TABLE.y + 1)).kfold()
    rescaled = br.from_idata(*sampled, build=lambda t: build(t, lambda t: t.w / t.w.mean()), data=TABLE)
    with pytest.raises(br.BayesregError, match="make it a column"):
        rescaled.cross_predict()
