import numpy as np
import pytest

import bayesreg as br

WAYS = {
    "auto": ((60, 30), {}),
    "block": ((60, 8), {"kernel": "block"}),
    "coordinate": ((60, 8), {"kernel": "coordinate"}),
    "collapsed": ((12, 30), {"kernel": "collapsed"}),
    "transport": ((12, 30), {"kernel": "transport"}),
    "spectral": ((60, 8), {"prior": br.Normal()}),
    "student-t": ((60, 8), {"family": br.StudentT(4)}),
    "newton": ((200, 4), {"family": br.Bernoulli(), "kernel": "newton"}),
    "latent weights": ((12, 30), {"family": br.Bernoulli(), "kernel": "collapsed"}),
    "nuts": ((60, 3), {"engine": "nuts", "tune": 100}),
}


@pytest.mark.parametrize("way", WAYS)
def test_a_seed_fixes_the_draws_whatever_the_cores(data, fit, way):
    shape, options = WAYS[way]
    X, y = data(*shape, binary=options.get("family") == br.Bernoulli())
    one, three = (fit(X, y, draws=250, cores=cores, **options) for cores in (1, 3))
    assert one.idata["posterior"].equals(three.idata["posterior"])
    assert one.sampling == three.sampling


def test_chains_and_seeds_share_no_draws(data, fit):
    sigmas = [fit(*data(40, 4), seed=seed, draws=50).idata["posterior"]["sigma"] for seed in (0, 1)]
    assert len(np.unique(sigmas)) == 2 * 4 * 50


def test_the_recorded_seed_repeats_an_unseeded_fit(data, fit):
    first, second = (fit(*data(40, 4), seed=None, draws=50) for _ in range(2))
    again = fit(*data(40, 4), seed=first.sampling.seed, draws=50)
    assert first.sampling.seed != second.sampling.seed
    assert first.idata["posterior"].equals(again.idata["posterior"])
