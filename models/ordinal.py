"""The Bayesian ordinal lasso, or cumulative logit model.

    P(y ≤ k) = logistic(cₖ − Zb)
    bⱼ ~ Laplace(0, 1/λ),  R² = k/(k + λ²) ~ Beta(1, 2 + m/2),  c₁ < … < cₘ flat

Z is X standardised, and y counts the levels from 0.
"""

import numpy as np
import pymc as pm


def build(X, y) -> pm.Model:
    X, y = np.asarray(X, float), np.asarray(y, int)
    p, m = X.shape[1], int(y.max())
    center, sd = X.mean(axis=0), X.std(axis=0)
    Z = (X - center) / sd

    with pm.Model(coords={"coef": [f"x{j}" for j in range(p)]}) as model:
        k = np.float64(2 * p / (np.pi**2 / 3))  # Zb has prior variance 2p/λ², and logistic noise has π²/3
        lam = pm.HalfFlat("lam")
        r2, slope = k / (k + lam**2), 2 * k * lam / (k + lam**2) ** 2  # R² and |dR²/dλ|
        pm.Potential("lam_prior", pm.math.log((2 + m / 2) * (1 - r2) ** (1 + m / 2) * slope))

        b = pm.Laplace("beta_scaled", 0, 1 / lam, dims="coef")
        ordered = pm.distributions.transforms.ordered
        c = pm.Flat("cut_centered", shape=m, transform=ordered, initval=np.arange(m) - (m - 1) / 2)
        pm.OrderedLogistic("y", Z @ b, c, compute_p=False, observed=y)

        beta = pm.Deterministic("beta", b / sd, dims="coef")
        pm.Deterministic("cut", c + center @ beta)
    return model
