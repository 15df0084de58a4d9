"""The code that the report prints is run, and must give the MAP."""

import itertools
import json
import shutil
import subprocess
import warnings

import numpy as np
import pandas as pd
import pytest

import bayesreg as br
from bayesreg.plots._view import FitView
from bayesreg.report.recipes import conventions
from bayesreg.report.recipes.code import recipes
from tests.held_regressions import note_regressions, regression_of  # noqa: F401

PRIORS = {
    "lasso": br.ParkCasella(4.0),
    "ridge": br.ConjugateNormal(9.0),
    "net": br.ElasticNet(3.0, 1.5),
}
FACTORS = [0.5, 1, 2, 1, 3]
OPTIONS = {
    "plain": {},
    "l2": {"standardize": "l2"},
    "unscaled": {"standardize": None},
    "no-intercept": {"intercept": False},
    "weights": {"weights": True},
    "factors": {"penalty_factor": FACTORS},
    "unpenalized": {"penalty_factor": [1, 0, 1, 1, 1]},
    "constant": {"constant": True},
    "single": {"columns": 1, "penalty_factor": [2]},
    "wide": {"columns": 90},
    "many-factors": {"columns": 45, "penalty_factor": np.linspace(0.5, 2, 45)},
    "together": {"weights": True, "standardize": "l2", "penalty_factor": [0.5, 0, 2, 1, 3], "constant": True},
    "together-no-intercept": {"weights": True, "intercept": False, "penalty_factor": [0, 1, 2, 1, 3]},
}
OFFSETS = {"offset": {"offset": True}, "offset-together": {"offset": True, **OPTIONS["together"]}}
FAMILIES = {"logistic": br.Bernoulli(), "poisson": br.Poisson(), "overdispersed": br.NegativeBinomial(2.5)}
KINDS = ["gaussian", *FAMILIES]
OPTIONS |= OFFSETS
CASES = [
    *itertools.product(PRIORS, OPTIONS, ["gaussian", "logistic"]),
    *itertools.product(PRIORS, [each for each in OPTIONS if each != "wide"], ["poisson"]),
    ("lasso", "wide", "poisson"),  # with an L2 term, glmnet needs millions of passes
    *itertools.product(PRIORS, ["plain", "single", "together-no-intercept", *OFFSETS], ["overdispersed"]),
]


def pairwise(case):
    """A third of the product has every pair of a prior with an option or a family."""
    turn = sum(list(names).index(each) for names, each in zip((PRIORS, OPTIONS, KINDS), case, strict=True))
    return pytest.param(case, id="-".join(case), marks=pytest.mark.exhaustive if turn % 3 else ())


def by_package(mode):
    return {each.package: each for each in recipes(regression_of(mode), mode)}


def make(prior, option, family):
    """The inputs that the code starts from, the code by package, and the MAP."""
    options, rng = dict(OPTIONS[option]), np.random.default_rng(5)
    p = options.pop("columns", 5)
    X = rng.normal(0.4, 1, (70, p)) * np.resize([1, 3, 0.3, 2, 5], p)
    linear = X[:, :3] @ np.array([1.5, -0.4, 2.0])[:p] + 0.5
    if options.pop("constant", False):
        X[:, 3] = 0.1
    w = rng.uniform(0.5, 4, 70) if options.pop("weights", False) else None
    offset = np.cos(np.arange(70)) - 0.5 if options.pop("offset", False) else None
    linear += 0 if offset is None else offset
    if family == "gaussian":
        y, options["sigma"] = linear + rng.normal(size=70), 1.3
    elif family == "logistic":
        y = (linear + rng.logistic(size=70) > 0).astype(float)
    else:
        y = rng.poisson(np.exp(linear / 2)).astype(float)
    if prior == "groups":
        prior = br.GroupLasso(4.0, np.arange(p) % (p // 2 + 1))
        options["penalty_factor"] = np.array(options.get("penalty_factor", np.ones(p)))[list(prior.groups)]
        if option == "plain":
            X[:, 3] = 1 - 2 * X[:, 0]  # so that its group has a null direction
    else:
        prior = PRIORS[prior]
    if options.get("standardize") == "l2":  # the same pull on columns that are √n times shorter
        prior = prior.with_strength(prior.lam / (70 if isinstance(prior, br.ConjugateNormal) else 8))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Constant")
        mode = br.find_map(
            X, y, prior=prior, weights=w, offset=offset, family=FAMILIES.get(family), **options
        )
    inputs = {"X": X, "y": y, "w": w, "offset": offset}
    if option == "many-factors":
        inputs["factor"] = options["penalty_factor"]
    return inputs, by_package(mode), mode


@pytest.fixture(scope="module")
def made(request):
    """Only the cases that were selected."""
    own = (
        item
        for item in request.session.items
        if item.module is request.module and "made" in item.fixturenames
    )
    return {case: make(*case) for case in {item.callspec.params["case"] for item in own}}


def assert_is_mode(coef, intercept, mode):
    size = np.abs(mode.coef).max()
    assert size > 0.1
    np.testing.assert_allclose(coef, mode.coef, rtol=0, atol=1e-6 * size)
    assert intercept == pytest.approx(mode.intercept, abs=1e-5 * size)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", list(map(pairwise, CASES)))
def test_scikit_learn_code_gives_the_map(made, case):
    inputs, found, mode = made[case]
    recipe = found["scikit-learn"]
    factored = set(OPTIONS[case[1]].get("penalty_factor", [1])) - {0, 1}
    if reason := (
        "NegativeBinomial" * (case[2] == "overdispersed")
        or "no offset" * (case[2] == "logistic" and case[1] in OFFSETS)
        or "cannot" * bool(case[0] == "net" and case[2] != "gaussian" and factored)
    ):
        assert not recipe.code
        assert reason in recipe.note
        return
    names = dict(inputs)
    exec(recipe.code, names)
    assert_is_mode(names["coef"], names.get("intercept", 0.0), mode)


def in_r(value):
    if isinstance(value, pd.DataFrame) and "event" in value:
        return f"data.frame({', '.join(f'{name} = {in_r(value[name])}' for name in value)})"
    return f"c({json.dumps(np.asarray(value, float).T.ravel().tolist())[1:-1]})"


def run_in_r(made, folder, package="glmnet"):
    """Every case's intercept and coefficients, from one run of R."""
    rscript = shutil.which("Rscript")
    if not rscript or subprocess.run([rscript, "-e", f"library({package})"], capture_output=True).returncode:
        pytest.skip(f"needs Rscript with {package} on PATH")
    script = []
    for inputs, found, _ in made.values():
        script += ["local({", "intercept <- 0"]
        script += [f"{name} <- {in_r(value)}" for name, value in inputs.items() if value is not None]
        script += ["X <- matrix(X, NROW(y))", found[package].code]
        script += ['cat(sprintf("%.17g", c(intercept, coef)), "\\n")', "})"]
    path = folder / "cases.R"
    path.write_text("\n".join(script))
    done = subprocess.run([rscript, path], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Warning" not in done.stderr, done.stderr
    return dict(zip(made, (np.array(line.split(), float) for line in done.stdout.splitlines()), strict=True))


@pytest.fixture(scope="module")
def from_r(made, tmp_path_factory):
    return run_in_r(made, tmp_path_factory.mktemp("r"))


@pytest.mark.parametrize("case", list(map(pairwise, CASES)))
def test_glmnet_code_gives_the_map(made, from_r, case):
    assert_is_mode(from_r[case][1:], from_r[case][0], made[case][2])


@pytest.mark.slow
def test_glmnet_code_gives_the_map_of_survival_times(tmp_path):
    rng, made = np.random.default_rng(5), {}
    table = pd.DataFrame(rng.normal(0.4, 1, (90, 3)) * [1, 3, 0.3], columns=[*"abc"])
    stop = np.ceil(8 * rng.exponential(np.exp(0.2 * table.b - table.a)))  # with many ties
    table = table.assign(
        start=np.floor(stop * rng.uniform(0, 0.7, 90)),
        stop=stop,
        died=rng.random(90) < 0.8,
        g=np.arange(90) % 2,
    )
    together = {
        "weights": rng.uniform(0.5, 3, 90),
        "offset": np.cos(np.arange(90)),
        "penalty_factor": [0, 1, 2],
    }
    designs = {
        "Surv(stop, died) ~ a + b + c": {},
        "Surv(stop, died) ~ a + b + c + strata(g)": {"standardize": None},
        "Surv(start, stop, died) ~ a + b + c + strata(g)": together,
    }
    for ties, formula, prior in itertools.product(["efron", "breslow"], designs, PRIORS):
        options = designs[formula]
        fit = br.fit(
            formula, table, family=br.Cox(ties), prior=PRIORS[prior], draws=20, check=False, **options
        )
        inputs = dict(zip("Xyw", fit.training_data(), strict=True), offset=options.get("offset"))
        mode = fit.map()
        made[ties, formula, prior] = (
            inputs,
            {each.package: each for each in recipes(fit._regression, mode)},
            mode,
        )
    for case, values in run_in_r(made, tmp_path).items():
        np.testing.assert_allclose(values[1:], made[case][2].coef, rtol=0, atol=1e-6, err_msg=str(case))


@pytest.mark.parametrize("family", [br.Gaussian(), br.Poisson()], ids=str)
def test_no_code_is_shown_that_would_ignore_clusters(family):
    inputs, *_ = make("lasso", "plain", "poisson")
    table = pd.DataFrame({"x": inputs["X"][:, 0], "y": inputs["y"], "site": np.arange(70) % 7})
    options = {"family": family, "sigma": 1 if family.has_sigma else None, "cluster_scale": 1}
    (recipe,) = by_package(
        br.find_map("y ~ x + (1 | site)", table, prior=PRIORS["lasso"], **options)
    ).values()
    assert not recipe.code
    assert "random effects" in recipe.note
    assert ("fit.penalized()" in recipe.note) == family.has_sigma


GROUP_CASES = [
    ("groups", *case[1:]) for case in CASES if case[0] == "lasso" and case[2] in ("gaussian", "logistic")
]


@pytest.mark.slow
@pytest.mark.parametrize("family", ["gaussian", pytest.param("logistic", marks=pytest.mark.exhaustive)])
def test_skglm_code_gives_the_map(family):
    """In one test, because skglm compiles afresh in each process."""
    for case in (case for case in GROUP_CASES if case[2] == family):
        assert_skglm_gives_the_map(case)


def test_the_table_s_alpha_for_skglm_allows_for_the_completed_tables(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=40), "site": rng.choice(list("abc"), 40)})
    y = table.x + rng.normal(size=40)
    table.loc[::4, "x"] = np.nan
    fit = br.fit(table, y, prior=br.GroupLasso(), missing="impute", draws=50, seed=1, check=False)
    stacked = fit.training_data()[1]
    assert len(stacked) > len(y)
    for each in (fit, br.load(fit.save(tmp_path / "fit.nc"))):
        (shown,) = (row[-1] for row in conventions.penalty(FitView(each)).rows if row[0] == "skglm")
        alpha = eval(shown.removeprefix("alpha = "), {"y": stacked})
        assert alpha == pytest.approx(fit.map().penalty.l1 / len(stacked), rel=1e-5)


def assert_skglm_gives_the_map(case):
    inputs, found, mode = make(*case)
    if case[2] == "logistic" and {"weights", "offset"} & set(OPTIONS[case[1]]):
        assert not found["skglm"].code
        return
    names = {name: inputs[name] for name in [*"Xyw", "offset"]}
    exec(found["skglm"].code, names)
    assert_is_mode(names["coef"], names.get("intercept", 0.0), mode)


@pytest.mark.exhaustive  # conda-forge builds grpreg only for an R that is too old for glmnet 5
def test_grpreg_code_gives_the_map_or_says_why_not(tmp_path):
    made = {case: make(*case) for case in GROUP_CASES}
    refused = {case for case, (_, found, _) in made.items() if not found["grpreg"].code}
    limits = {"standardize", "intercept", "weights"}
    assert refused == {
        case for case in made if limits & set(OPTIONS[case[1]]) or case[1:] == ("offset", "logistic")
    }
    for case, values in run_in_r(
        {case: made[case] for case in made.keys() - refused}, tmp_path, "grpreg"
    ).items():
        assert_is_mode(values[1:], values[0], made[case][2])


@pytest.mark.slow
@pytest.mark.parametrize("prior", [br.ParkCasella(), br.ConjugateNormal()], ids=["lasso", "ridge"])
@pytest.mark.parametrize(
    ("file", "formula"),
    [("Hitters", "Salary ~ ."), pytest.param("riboflavin", "y ~ .", marks=pytest.mark.exhaustive)],
)
def test_the_code_gives_the_map_of_real_data(data_folder, tmp_path, file, formula, prior):
    table = br.read_table(data_folder / f"{file}.csv")
    fit = br.fit(formula, table, prior=prior, missing="drop", draws=100, check=False, seed=1)
    mode, inputs = fit.map(), dict(zip("Xyw", fit.training_data(), strict=True))
    found, names = {each.package: each for each in recipes(fit._regression, mode)}, dict(inputs)
    size = mode.coef.abs().max()
    exec(found["scikit-learn"].code, names)
    np.testing.assert_allclose(names["coef"], mode.coef, rtol=0, atol=1e-6 * size)
    (from_glmnet,) = run_in_r({file: (inputs, found, mode)}, tmp_path).values()
    np.testing.assert_allclose(from_glmnet[1:], mode.coef, rtol=0, atol=1e-6 * size)
