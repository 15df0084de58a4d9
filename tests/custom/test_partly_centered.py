"""`likelihood=False` changes the variables that NUTS moves, and not the posterior."""

import numpy as np
import pymc as pm
import pytensor
import pytest
from pytensor.graph import graph_replace

import bayesreg as br
from bayesreg.priors import PRIORS
from tests.custom.writing import FORMULA, TABLE, normal, written

CASES = [
    br.ParkCasella(),
    br.Laplace(),
    br.ConjugateNormal(),
    br.Normal(),
    br.ElasticNet(ridge=br.Gamma(2, 2)),
    br.GroupLasso(),
    br.AdaptiveLasso(),
    br.Horseshoe(),
    br.Horseshoe(slab=2.0),
]


def evaluator(model):
    """From the free variables' values to the log density, with no Jacobians, and the scaled coefficients."""
    values = {rv: rv.type(name=rv.name) for rv in model.free_RVs}
    terms = [pm.logp(rv, value) for rv, value in values.items()] + model.potentials
    terms += [pm.logp(model["y"], TABLE["y"].to_numpy()[: int(model.dim_lengths["obs"].eval())])]
    outputs = graph_replace([sum(term.sum() for term in terms), model["beta_scaled"] + 0], values)
    function = pytensor.function(list(values.values()), outputs, mode="FAST_COMPILE")
    return lambda point: function(*(point[rv.name] for rv in values))


def test_every_prior_that_nuts_can_sample_is_a_case():
    assert {type(prior) for prior in CASES} == set(PRIORS.values()) - {br.SpikeAndSlab}


@pytest.mark.parametrize("rows", [80, 12], ids=["tall", "square"])
@pytest.mark.parametrize("prior", CASES, ids=str)
def test_the_density_is_the_marginal_form_s_times_the_jacobian(prior, rows):
    data, options = (FORMULA + " + site", TABLE[:rows]), {"prior": prior, "penalty_factor": {"a": 0, "b": 3}}
    own, marginal = written(normal, *data, **options), br.build_model(*data, **options)
    of_own, of_marginal, rng = evaluator(own), evaluator(marginal), np.random.default_rng(0)
    moved = "beta_standard" if isinstance(prior, br.Horseshoe) else "beta_scaled"
    sizes = {name: len(own.coords[dims[0]]) for name, dims in own.named_vars_to_dims.items()}
    for _ in range(3):
        point = {rv.name: rng.lognormal(size=sizes.get(rv.name)) for rv in own.free_RVs}
        raw = point["raw_beta_scaled"] = rng.normal(size=sizes["raw_beta_scaled"])
        found, scaled = of_own(point)
        # Both forms are linear in the variable that they move.
        point[moved] = scaled / of_marginal(point | {moved: np.ones(len(raw))})[1]
        assert found == pytest.approx(of_marginal(point)[0] + np.log(point[moved] / raw).sum(), rel=1e-10)
