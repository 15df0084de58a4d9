"""Origins, units and order change the posterior only as they must, under every default hyperprior."""

import numpy as np
import pytest

import bayesreg as br
from studies.reference import correlated_columns
from tests.correctness.grid import FAMILIES, PRIORS, marked
from tests.correctness.verdict import SEED, require_same_distribution

KINDS = {kind.label: kind for kind in PRIORS}
SHAPES = {"tall": (50, 14), "wide": (14, 30)}
CASES = [
    *(
        marked(family, label, shape, "gibbs", quick=(row + turn) % (2 if family == "gaussian" else 6) == 0)
        for family in FAMILIES
        for turn, label in enumerate(KINDS)
        for row, shape in enumerate(SHAPES)
    ),
    marked("gaussian", "laplace", "tall", "nuts", quick=False),
    marked("student-t", "park-casella", "tall", "nuts", quick=False, otherwise=pytest.mark.exhaustive),
]


@pytest.mark.slow
@pytest.mark.parametrize(("family", "label", "shape", "engine"), CASES)
def test_the_posterior_follows_the_data(family, label, shape, engine):
    rng, (n, p) = np.random.default_rng(0), SHAPES[shape]
    X = correlated_columns(rng, n, p)
    y = X[:, :4] @ [0.6, -0.5, 0.4, -0.6] + rng.standard_normal(n)
    binary = family == "bernoulli"
    if binary:
        y = (y > np.median(y)).astype(float)

    def posterior(X, y, seed, columns):
        prior = br.GroupLasso(groups=columns % 6) if label == "group-lasso" else KINDS[label]()
        options = {"prior": prior, "family": FAMILIES[family], "engine": engine, "seed": seed}
        fit = br.fit(X, y, **options, chains=2, draws=2000, check=False, progress=False)
        names = {"beta", "intercept", "sigma", "lam", "scale"} & set(fit.idata.posterior)
        return {name: fit.idata.posterior[name].values for name in sorted(names)}

    expected = posterior(X, y, SEED, np.arange(p))
    for unit in (1.0,) if binary else (1e-30, 1e30):
        rows, columns, origin = rng.permutation(n), rng.permutation(p), 0.0 if binary else 1e6
        units, origins = 10.0 ** rng.integers(-30, 31, p), rng.normal(0, 1e6, p)
        found = posterior(
            ((X + origins) * units)[rows][:, columns], (y[rows] + origin) * unit, SEED + 1, columns
        )

        found["beta"] = found["beta"][..., np.argsort(columns)] * units / unit
        found["intercept"] = found["intercept"] / unit - origin + found["beta"] @ origins
        # The horseshoe's scale is in units of σ.
        for name in {"sigma", *["scale"] * (label != "horseshoe")} & set(found):
            found[name] = found[name] / unit
        require_same_distribution(expected, found)
