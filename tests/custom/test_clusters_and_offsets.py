"""The formula's random intercepts and offset are in `mu`, and the family's dispersion is at hand."""

import numpy as np
import pymc as pm
import pytest

import bayesreg as br
from tests.custom.writing import NUTS, TABLE, written

VISITS = TABLE.assign(
    ward=np.arange(len(TABLE)) % 6,
    days=np.linspace(1, 4, len(TABLE)),
    visits=np.random.default_rng(0).poisson(np.exp(1 + np.tanh(TABLE["a"]))),
)


def negative_binomial(model):
    pm.NegativeBinomial(
        "y", pm.math.exp(model["mu"]), model["dispersion"], observed=model["y_data"], dims="obs"
    )


@pytest.fixture(scope="module")
def fit():
    formula = "visits ~ a + b + offset(log(days)) + (1 | ward)"
    model = written(negative_binomial, formula, VISITS, family=br.NegativeBinomial())
    return br.from_idata(pm.sample(200, model=model, **NUTS), model, check=False)


@pytest.mark.slow
def test_new_rows_bring_their_own_offset_and_cluster(fit):
    posterior, new = fit.idata["posterior"], VISITS.iloc[[7, 2]].assign(days=10.0)
    linear = (
        posterior["intercept"].to_numpy()[..., None]
        + posterior["beta"].to_numpy() @ new[["a", "b"]].to_numpy().T
    )
    linear += posterior["cluster_effect"].to_numpy()[..., new["ward"]]
    np.testing.assert_allclose(fit.predict(new, kind="mean")["mean"], 10 * np.exp(linear).mean(axis=(0, 1)))
    with pytest.raises(br.BayesregError, match="only the clusters that it was fitted to"):
        fit.predict(new.assign(ward=99))


@pytest.mark.slow
def test_the_sd_and_the_dispersion_are_summarised_and_saved(fit, tmp_path):
    assert {"cluster_sd[ward]", "dispersion"} <= set(fit.summary().index)
    assert set(fit.add_log_prior()["log_prior"]) >= {"lam", "dispersion"}
    assert fit.map().kkt < 1e-10
    assert br.load(fit.save(tmp_path / "fit.nc", rows=True)).summary().equals(fit.summary())
    assert "cluster_sd[ward]" in fit.report(tmp_path / "report.html").read_text()
