"""One rule for every comparison that has Monte Carlo error.

By Student's t, a right sampler fails a comparison with probability 1e-8. The whole suite makes fewer than
100,000 of them, so it should pass for all but one seed in a thousand. BAYESREG_SEED tries another.
"""

import os

import numpy as np
from scipy import stats

LEVEL = 1e-8
SEED = int(os.environ.get("BAYESREG_SEED", "0"))
BATCHES = 80
LARGEST_ERROR = 0.06  # for quantities of about unit size: a chain must not pass by hardly moving


class Disagreement(AssertionError):
    pass


def limit(replicates):
    """How many estimated standard errors a mean of this many independent replicates may be off by."""
    return stats.t.isf(LEVEL / 2, replicates - 1)


def batch_means(values):
    """Nearly independent replicates, from (chain, draw, ...) values."""
    return values.reshape(BATCHES, -1, *values.shape[2:]).mean(axis=1)


def require_zero_mean(differences, *, slack=0.0, largest_error=LARGEST_ERROR):
    """`differences` maps names to (replicate, ...) arrays. `slack` is the reference's own error."""
    faults, vague = [], []
    for name, values in differences.items():
        error = values.std(axis=0, ddof=1) / np.sqrt(len(values))
        excess = np.maximum(np.abs(values.mean(axis=0)) - slack, 0)
        scores = excess / np.where(excess == 0, 1.0, error)  # an indicator may never change
        if not np.all(scores < limit(len(values))):
            faults.append(f"{name} is off by {np.max(scores):.1f} standard errors")
        if np.max(error) > largest_error:
            vague.append(f"{name} has a standard error of {np.max(error):.2g}")
    if faults:
        raise Disagreement("; ".join(faults))
    assert not vague, "; ".join(vague)


def require_same_distribution(left, right):
    """Compare two runs' (chain, draw, ...) values by name: in location, and in spread."""
    differences = {}
    for name in left:
        lower, middle, upper = np.quantile(left[name][0], [0.16, 0.5, 0.84], axis=0)
        width = np.where(upper > lower, upper - lower, left[name].std(axis=(0, 1)))  # beside a point mass
        one, other = (np.tanh((run[name] - middle) / width) for run in (left, right))
        differences[name] = batch_means(one) - batch_means(other)
        differences[f"the spread of {name}"] = batch_means(one**2) - batch_means(other**2)
    require_zero_mean(differences)
