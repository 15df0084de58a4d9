import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def trial():
    """A response of every kind, with an interaction, a curve and a slope for each ward."""
    rng, n = np.random.default_rng(3), 120
    table = pd.DataFrame(
        {
            "dose": rng.lognormal(1, 0.6, n),
            "age": rng.uniform(20, 70, n),
            "site": rng.choice(["east", "north", "west"], n, p=[0.25, 0.5, 0.25]),
            "arm": rng.choice(["control", "drug"], n),
            "ward": rng.choice(list("abcdefgh"), n),
            "w": rng.integers(1, 4, n) * 1.0,
            "n": rng.integers(3, 9, n),
            "seen": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, n), "D"),
        },
        [f"row {k}" for k in range(n)],
    )
    is_drug, ward = table.arm == "drug", pd.factorize(table.ward)[0]
    linear = 0.5 * np.log(table.dose) + is_drug * (table.age - 30) / 30 - 0.4 * (table.site == "west") - 0.6
    linear += rng.normal(0, 0.3, 8)[ward]
    times, chance = rng.exponential(5 * np.exp(-linear)), 1 / (1 + np.exp(-linear))
    return table.assign(
        y=8 + linear + rng.normal(0, 0.5, n),
        cost=np.exp(2 + linear + rng.normal(0, 0.4, n)),
        ill=rng.binomial(1, chance),
        hits=rng.binomial(table.n, chance),
        visits=rng.poisson(table.n * np.exp(linear)),
        grade=pd.cut(linear + rng.logistic(size=n), [-99, -0.5, 1, 99], labels=["low", "mid", "high"]),
        time=np.ceil(np.minimum(times, 12)),
        died=times < 12,
    )
