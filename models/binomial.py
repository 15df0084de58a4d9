"""The Bayesian logistic lasso, for events out of a known number of trials.

    y ~ Binomial(trials, logistic(a + Zb)),  bⱼ ~ Laplace(0, 1/λ),  R² = k/(k + λ²) ~ Beta(1, 2.5),  a flat

Z is X standardised over the trials, so the posterior is that of the logistic lasso with one row for each
trial. Given λ, the mode minimises −log-likelihood + λ·‖b‖₁.
"""

import numpy as np
import pymc as pm


def build(X, y, trials) -> pm.Model:
    X, y, trials = np.asarray(X, float), np.asarray(y, int), np.asarray(trials, int)
    p = X.shape[1]
    center = np.average(X, axis=0, weights=trials)
    sd = np.sqrt(np.average((X - center) ** 2, axis=0, weights=trials))
    Z = (X - center) / sd

    with pm.Model(coords={"coef": [f"x{j}" for j in range(p)]}) as model:
        k = np.float64(2 * p / (np.pi**2 / 3))  # Zb has prior variance 2p/λ², and logistic noise has π²/3
        lam = pm.HalfFlat("lam")
        r2, slope = k / (k + lam**2), 2 * k * lam / (k + lam**2) ** 2  # R² and |dR²/dλ|
        pm.Potential("lam_prior", pm.math.log(2.5 * (1 - r2) ** 1.5 * slope))

        b = pm.Laplace("beta_scaled", 0, 1 / lam, dims="coef")
        a = pm.Flat("intercept_centered")
        pm.Binomial("y", trials, logit_p=a + Z @ b, observed=y)

        beta = pm.Deterministic("beta", b / sd, dims="coef")
        pm.Deterministic("intercept", a - center @ beta)
    return model
