import numpy as np
import pandas as pd
import pytest

import bayesreg as br

KINDS = ["plain", "few", "large", "wide", "sparse", "weighted", "light", "tabulated", "clustered"]


def counts(kind, seed, dispersion=None):
    """A formula, its table and the options of a fit. Without a dispersion, the counts are Poisson."""
    rng = np.random.default_rng(seed)
    n, p = {"few": (8, 1), "wide": (40, 100), "sparse": (1000, 3)}.get(kind, (200, 3))
    table = (
        pd.DataFrame(rng.normal(size=(n, p)))
        .add_prefix("x")
        .assign(t=rng.uniform(0.5, 2, n), g=np.arange(n) % 20)
    )
    if kind == "tabulated":
        table = table.assign(
            x0=np.sign(table["x0"]), x1=np.sign(table["x1"]), x2=np.sign(table["x2"]), t=1.0, g=0
        )
    linear = {"sparse": -4, "large": 10}.get(kind, 1.5) + 0.5 * table["x0"] + np.log(table["t"])
    linear += (kind == "clustered") * rng.normal(size=20)[table["g"]]
    mean = np.exp(linear) * (rng.gamma(dispersion, 1 / dispersion, n) if dispersion else 1)
    table["y"] = rng.poisson(mean)
    options = {"family": br.Poisson(), "seed": 1, "chains": 1, "draws": 100, "check": False}
    if kind == "tabulated":
        table, options["weights"] = table.value_counts().reset_index(), "count"
    elif kind in ("weighted", "light"):
        options["weights"] = rng.lognormal(0, 1.5, n) * (0.002 if kind == "light" else 1)
    terms = [f"x{j}" for j in range(p)] + ["offset(log(t))"] + ["(1 | g)"] * (kind == "clustered")
    return "y ~ " + " + ".join(terms), table, options


@pytest.mark.parametrize("kind", KINDS)
def test_poisson_counts_raise_no_alarm(kind):
    for seed in range(3):
        formula, table, options = counts(kind, seed)
        assert br.fit(formula, table, **options).checks().loc["overdispersion", "verdict"] == "passed"


@pytest.mark.parametrize("kind", ["plain", "large", "tabulated", "clustered"])
def test_overdispersed_counts_are_sent_to_the_negative_binomial(kind):
    formula, table, options = counts(kind, 0, dispersion=2.0)
    with pytest.warns(br.BayesregWarning, match=r"br.NegativeBinomial\(\) \(--family negative-binomial\)"):
        br.fit(formula, table, **options | {"check": True, "chains": 4, "draws": 1000})
    cured = br.fit(formula, table, **options | {"family": br.NegativeBinomial()})
    assert "failed" not in cured.checks()["verdict"].iloc[1:].tolist()
