"""The package's models against the files in models/, which share no code with it."""

import ast
import importlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytensor.compile import Mode

import bayesreg as br
from tests.model.plain_units import in_plain_units

FOLDER = Path(__file__).parents[2] / "models"
PAPER = {"prior": br.ParkCasella(br.GammaOnSquare(1, 1.78)), "standardize": "l2"}
CALLS = {
    "park_casella": PAPER,
    "park_casella_hierarchical": PAPER | {"form": "hierarchical"},
    "laplace": {"prior": br.Laplace()},
    "normal": {"prior": br.Normal()},
    "conjugate_normal": {"prior": br.ConjugateNormal()},
    "elastic_net": {"prior": br.ElasticNet(br.Gamma(1, 0.1), ridge=br.HalfNormal(1))},
    "adaptive_lasso": {"prior": br.AdaptiveLasso(br.Gamma(1, 0.1)), "form": "hierarchical"},
    "horseshoe": {"prior": br.Horseshoe()},
    "regularized_horseshoe": {"prior": br.Horseshoe(expected=2, slab=3)},
    "spike_and_slab": {"prior": br.SpikeAndSlab(br.ParkCasella(br.Gamma(2, 1)), br.Beta(1, 4))},
    "group_lasso": {},  # its prior depends on the number of columns
    "student_t": {"family": br.StudentT(4)},
    "logistic": {"family": br.Bernoulli()},
    "binomial": {"family": br.Binomial()},
    "poisson": {"family": br.Poisson()},
    "negative_binomial": {"family": br.NegativeBinomial()},
    "random_intercepts": {},
    "ordinal": {"family": br.Ordinal()},
    "cox": {"family": br.Cox()},
}


def evaluator(model):
    """The log density, beta and the intercept at a point. Interpreted, since compiling would take longer."""
    shown = [model[name] for name in ("beta", "intercept", "cut") if name in model]
    outputs = [model.logp(), *model.replace_rvs_by_values(shown)]
    return model.compile_fn(outputs, inputs=model.value_vars, mode=Mode("py", None), on_unused_input="ignore")


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize(("n", "p"), [(15, 3), (6, 9)])
def test_log_densities_are_equal(name, n, p):
    rng = np.random.default_rng(0)
    X = rng.normal(2, 1, (n, p)) * rng.uniform(0.1, 10, p)
    y = np.arange(n) % 2 if name == "logistic" else rng.normal(1, 3, n)
    data, options, more = (X, y), CALLS[name], {}
    if name == "group_lasso":
        more = {"groups": np.arange(p) % (p // 2 + 1)}
        options = {"prior": br.GroupLasso(**more)}
    elif name in ("poisson", "negative_binomial"):
        y, more = rng.poisson(3, n), {"offset": rng.standard_normal(n)}
        data, options = (X, y), options | more
    elif name in ("ordinal", "cox"):
        y = (
            np.arange(n) % 3
            if name == "ordinal"
            else np.column_stack([np.arange(n) % 2, np.arange(n) % 5 < 4])
        )
        data = X, y
    elif name == "binomial":
        y, more = np.arange(n) % 3, {"trials": rng.integers(2, 9, n)}
        data = "y | trials(n) ~ .", pd.DataFrame(X).add_prefix("x").assign(y=y, n=more["trials"])
    elif name == "random_intercepts":
        more = {"clusters": np.array(list("bca"))[np.arange(n) % 3]}
        data = "y ~ . + (1 | site)", pd.DataFrame(X).add_prefix("x").assign(y=y, site=more["clusters"])
    ours = in_plain_units(br.build_model(*data, **options))
    theirs = importlib.import_module(f"models.{name}").build(X, y, **more)
    sizes = {"cluster_effect": 3, "cut_centered_ordered__": 2}
    shapes = {value.name: (sizes.get(value.name, p),) * value.ndim for value in theirs.value_vars}
    assert {value.name for value in ours.value_vars} == set(shapes)

    found, expected = evaluator(ours), evaluator(theirs)
    for _ in range(5):
        point = {name: rng.standard_normal(shape) for name, shape in shapes.items()}
        if "included" in point:
            point["included"] = rng.integers(2, size=p)
        for left, right in zip(found(point), expected(point), strict=True):
            np.testing.assert_allclose(left, right, rtol=1e-11)


def test_every_file_is_checked_listed_and_stands_alone():
    files = sorted(FOLDER.glob("*.py"))
    assert {file.stem for file in files} == set(CALLS)
    for file in files:
        imports = [
            n
            for n in ast.walk(ast.parse(file.read_text("utf-8")))
            if isinstance(n, ast.Import | ast.ImportFrom)
        ]
        assert [ast.unparse(node) for node in imports] == ["import numpy as np", "import pymc as pm"]
        assert f"({file.name})" in (FOLDER / "README.md").read_text("utf-8")
