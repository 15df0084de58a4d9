"""The adaptive lasso, in which each column has its own Laplace rate.

    y ~ Normal(a + Zb, σ²),  bⱼ ~ Laplace(σ/λⱼ),  λⱼ ~ Gamma(shape, mean λ),
    1/shape ~ Uniform(0, 1),  λ ~ Gamma(1, 0.1),  p(a, σ²) ∝ 1/σ²

Z is X standardised. Given the rest, the mode minimises ½·RSS + σ·Σ λⱼ·|bⱼ|.
"""

import numpy as np
import pymc as pm


def build(X, y) -> pm.Model:
    X, y = np.asarray(X, float), np.asarray(y, float)
    p = X.shape[1]
    center, sd = X.mean(axis=0), X.std(axis=0)
    Z = (X - center) / sd

    with pm.Model(coords={"coef": [f"x{j}" for j in range(p)]}) as model:
        sigma = pm.HalfFlat("sigma")
        pm.Potential("sigma_prior", -pm.math.log(sigma))  # 1/σ² on σ² is 1/σ on σ
        lam = pm.Gamma("lam", np.float64(1), np.float64(0.1))
        shape = pm.Pareto("shape", np.float64(1), np.float64(1))

        rate = pm.Gamma("rate", shape, shape / lam, dims="coef")
        standard = pm.Laplace("beta_standard", 0, 1, dims="coef")
        b = pm.Deterministic("beta_scaled", sigma * standard / rate, dims="coef")
        a = pm.Flat("intercept_centered")
        pm.Normal("y", a + Z @ b, sigma, observed=y)

        beta = pm.Deterministic("beta", b / sd, dims="coef")
        pm.Deterministic("intercept", a - center @ beta)
    return model
