"""Checks of how a posterior's modes are weighed."""

import numpy as np

from bayesreg.sampling.gibbs.chain import Chain
from bayesreg.sampling.gibbs.pilot import exploring_kernel
from bayesreg.sampling.gibbs.state import Draws
from bayesreg.sampling.multimodal.proposal import Proposal
from bayesreg.sampling.multimodal.starts import find_starts
from tests.correctness.verdict import batch_means, require_same_distribution, require_zero_mean


def require_same_share(fit, truth, column, cut):
    """Of the mass above the cut."""
    share = truth.weights @ (truth.beta[:, column] > cut)
    assert 0.05 < share < 0.95, "both modes should matter"
    found = fit.idata["posterior"]["beta"].to_numpy()[..., column] > cut
    require_zero_mean(
        {"the share": batch_means(found - share)}, slack=2 / truth.size**0.5, largest_error=0.02
    )


def require_jumps_to_match_sweeps(regression, rng, count=8000):
    chain = Chain(exploring_kernel(regression, find_starts(regression)[0]), rng)
    chain.warm_up(200)
    gibbs = Draws.empty((count,), chain.state, latent=True)
    chain.fill(gibbs, 5)

    proposal, point, points = Proposal(regression, gibbs), gibbs.position(-1), []
    weight = proposal.log_weight(rng, point)
    for _ in range(count):
        trial, trial_weight = proposal.draw(rng)
        if trial_weight > weight - rng.standard_exponential():
            point, weight = trial, trial_weight
        points.append(point)
    jumps = type(point)(*(np.array(part) for part in zip(*points, strict=True)))

    def parameters(run):
        is_in = run.b != 0  # the precision of a coefficient at a point mass means nothing
        log_precision = np.log(np.where(is_in, run.precision, 1.0))
        return np.hstack([run.b, run.flat, run.logs, run.shapes, log_precision, run.effects, run.nuisances])

    left, right = parameters(gibbs), parameters(jumps)
    varies = np.ptp(left, axis=0) > 1e-9
    require_same_distribution({"a parameter": left[None, :, varies]}, {"a parameter": right[None, :, varies]})
