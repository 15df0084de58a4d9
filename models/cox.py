"""The Bayesian Cox lasso, on the partial likelihood with Efron's method for ties.

    hazard(t) = baseline(t)·exp(Zb)
    bⱼ ~ Laplace(0, 1/λ),  R² = k/(k + λ²) ~ Beta(1, 2)

Z is X standardised, and y has the columns time and event. The baseline cancels, and any intercept with it.
"""

import numpy as np
import pymc as pm


def build(X, y) -> pm.Model:
    X, (time, event) = np.asarray(X, float), np.asarray(y, float).T
    p = X.shape[1]
    sd = X.std(axis=0)
    Z = (X - X.mean(axis=0)) / sd

    # A row for each event. The kth of d tied events counts those d rows at 1 − k/d.
    events = np.flatnonzero(event)
    at_risk, tied = time >= time[events, None], (time == time[events, None]) & (event > 0)
    earlier = np.sum(tied & (np.arange(len(time)) < events[:, None]), axis=1)
    risk_sets = at_risk - tied * (earlier / tied.sum(axis=1))[:, None]

    with pm.Model(coords={"coef": [f"x{j}" for j in range(p)]}) as model:
        k = np.float64(2 * p / (np.pi**2 / 6))  # Zb has prior variance 2p/λ², and a log waiting time has π²/6
        lam = pm.HalfFlat("lam")
        r2, slope = k / (k + lam**2), 2 * k * lam / (k + lam**2) ** 2  # R² and |dR²/dλ|
        pm.Potential("lam_prior", pm.math.log(2 * (1 - r2) * slope))

        b = pm.Laplace("beta_scaled", 0, 1 / lam, dims="coef")
        pm.Potential("y", Z[events] @ b - pm.math.log(risk_sets @ pm.math.exp(Z @ b)))

        pm.Deterministic("beta", b / sd, dims="coef")
    return model
