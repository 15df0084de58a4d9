"""What people pickle and hand on holds none of the training rows."""

import pickle

import numpy as np
import pandas as pd
import pytest

import bayesreg as br

ESTIMATES = {
    "mean": lambda fit: fit.mean(),
    "median": lambda fit: fit.median(),
    "map": lambda fit: fit.map(),
    "penalized": lambda fit: fit.penalized(),
    "cross_validated": lambda fit: fit.cross_validated(),
    "least_squares": lambda fit: fit.least_squares(),
    "selection": lambda fit: fit.select("interval", by="term"),
    "selection by the mode": lambda fit: fit.select("map"),
}
MODELS = {
    "logarithm": ("log(y) ~ dose + C(arm, reference='a')", {"weights": "w"}),
    "clusters": ("y ~ dose + offset(w) + (1 | arm)", {}),
    "groups": ("y ~ dose + C(arm, reference='a')", {"prior": br.GroupLasso(), "weights": "w"}),
    "classes": ("cured ~ dose + w", {"family": br.Bernoulli()}),
    "counts": ("visits ~ dose + offset(log(w))", {"family": br.Poisson()}),
}


def patients(count):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(1, 2, (count, 2)), [f"patient {i}" for i in range(count)], ["dose", "w"])
    table["arm"] = rng.choice(list("abcd"), count)
    table["y"] = rng.lognormal(table.dose, 0.3)
    return table.assign(cured=table.y > table.y.median(), visits=rng.poisson(table.y))


def available(fit):
    """Least squares is for Gaussian noise."""
    return {name: each for name, each in ESTIMATES.items() if name != "least_squares" or fit.family.has_sigma}


@pytest.mark.parametrize("model", MODELS)
def test_an_estimate_holds_no_row_and_still_predicts(model):
    (formula, options), table = MODELS[model], patients(3000)
    fit = br.fit(formula, table, seed=1, draws=50, check=False, **options)
    for name, make in available(fit).items():
        estimate = make(fit)
        pickled = pickle.dumps(estimate)
        assert len(pickled) < 2 * len(table), name  # too small for even a code for each row
        assert b"patient" not in pickled, name
        assert not any(value.tobytes() in pickled for value in table[["dose", "w", "y"]].to_numpy().flat)
        copy = pickle.loads(pickled)
        assert repr(copy) == repr(estimate)
        pd.testing.assert_series_equal(
            copy.predict(table[:5], scale="response"), estimate.predict(table[:5], scale="response")
        )


def test_tables_and_the_mode_of_find_map_do_not_grow_with_the_rows():
    def sizes(count):
        table, formula = patients(count), "y ~ dose + w"
        fit = br.fit(formula, table, seed=1, draws=50, check=False)
        results = [fit.summary(), fit.compare(), fit.terms(), fit.r2(), fit.select("projection"), fit.usage]
        results += [br.find_map(formula, table, prior=br.ParkCasella(1), sigma=1)]
        results += [br.path(formula, table, values=[1.0], draws=200, seed=1)]
        return [len(pickle.dumps(each)) for each in results]

    np.testing.assert_allclose(sizes(2000), sizes(100), atol=100)
