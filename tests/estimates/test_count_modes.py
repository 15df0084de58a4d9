"""Modes, twins and cross-validation for counts, offsets and weighted likelihoods."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bayesreg as br
from bayesreg.estimates.least_squares import least_squares
from bayesreg.estimates.mode.irls import null_solver
from bayesreg.estimates.mode.kkt import kkt_residual
from bayesreg.estimates.tuning.cross_validation import Fold, Split, cross_validate
from bayesreg.model_options import ModelOptions
from tests.estimates.folds import dealt
from tests.held_regressions import regression_of

ROACHES = "y ~ roach1 + treatment + senior + offset(log(exposure2))"
LINKED = [br.Bernoulli(), br.Poisson(), br.NegativeBinomial(1.5)]
PRIORS = [
    br.ParkCasella(6.0),
    br.ConjugateNormal(9.0),
    br.ElasticNet(5.0, 1.5),
    br.GroupLasso(6.0, [0, 0, 1, 2, 2]),
]


def rows(family, n=90, p=5):
    """X, y, an offset and whole-number weights."""
    rng = np.random.default_rng(3)
    X, offset = rng.normal(1, 1, (n, p)) * np.resize([1, 2, 0.5], p), rng.normal(0, 0.7, n)
    linear = offset + X[:, :3] @ [0.6, -0.3, 0.5]
    return X, family.draw(rng, linear, 1.0, 1.0), offset, rng.integers(1, 5, n)


@pytest.mark.parametrize(
    ("family", "lam", "expected"),
    [
        (br.Poisson(), 1e-12, [3.089246, 0.698289, -0.516726, -0.379875]),
        (br.Poisson(), 3, [2.821171, 0.671701, -0.096126, 0]),
        (br.NegativeBinomial(0.274265), 1e-12, [2.838781, 1.288169, -0.776785, -0.344372]),
        # glmnet with epsnr = 1e-16. At its default it stops 1e-3 short.
        (br.NegativeBinomial(0.27), 0.02, [2.670883, 1.030455, -0.432634, 0]),
    ],
)
def test_roaches_against_maximum_likelihood_and_glmnet(data_folder, family, lam, expected):
    table = pd.read_csv(data_folder / "roaches.csv").eval("roach1 = roach1 / 100")
    mode = br.find_map(
        ROACHES, table, prior=br.ParkCasella(lam * len(table)), family=family, standardize=None
    )
    assert_allclose([mode.intercept, *mode.coef], expected, atol=1e-6)
    assert (mode.coef["senior"] == 0) == (expected[-1] == 0)
    assert mode.kkt < 1e-12


@pytest.mark.parametrize("prior", PRIORS, ids=str)
@pytest.mark.parametrize("family", LINKED, ids=str)
def test_whole_weights_are_repeated_rows(family, prior):
    X, y, offset, weights = rows(family)
    again = np.repeat(np.arange(len(y)), weights)
    weighted = br.find_map(X, y, prior=prior, family=family, offset=offset, weights=weights)
    repeated = br.find_map(X[again], y[again], prior=prior, family=family, offset=offset[again])
    assert weighted.coef.any()
    assert_allclose([weighted.intercept, *weighted.coef], [repeated.intercept, *repeated.coef], atol=1e-11)
    assert weighted.kkt < 1e-12


@pytest.mark.parametrize("prior", PRIORS[:3], ids=str)
@pytest.mark.parametrize(
    "options", [{}, {"intercept": False}, {"p": 120}, {"penalty_factor": [0, 1, 1, 1, 1]}], ids=str
)
@pytest.mark.parametrize("family", LINKED[:2], ids=str)
def test_scikit_learn_agrees(twin, family, options, prior):
    options = dict(options)
    X, y, offset, weights = rows(family, p=options.pop("p", 5))
    offset = None if family == br.Bernoulli() else offset
    mode = br.find_map(X, y, prior=prior, family=family, offset=offset, weights=weights, **options)
    found = twin(mode)
    assert found.converged
    assert_allclose([found.intercept, *found.coef], [mode.intercept, *mode.coef], atol=1e-7)


@pytest.mark.parametrize("size", [1e-3, 1e4, 1e9])
@pytest.mark.parametrize("family", LINKED[1:], ids=str)
def test_counts_of_any_size_with_exposures_in_any_units(twin, family, size):
    X, _, offset, _ = rows(family, n=3000)
    y = family.draw(np.random.default_rng(0), np.log(size) + 3 * offset + X[:, 0], 1.0, 1.0)
    mode, shifted = (
        br.find_map(X, y, prior=PRIORS[0], family=family, offset=3 * offset + shift) for shift in (0, 40)
    )
    assert max(mode.kkt, shifted.kkt) < 1e-10
    assert mode.coef.iloc[0] == pytest.approx(1, abs=0.2)
    assert_allclose([shifted.intercept + 40, *shifted.coef], [mode.intercept, *mode.coef], atol=1e-9)
    if family == br.Poisson():
        assert_allclose(twin(shifted).coef, mode.coef, atol=1e-7)


def test_the_certificate_sees_an_error_in_large_overdispersed_counts():
    X, _, offset, _ = rows(family := br.NegativeBinomial(1.0))
    y = family.draw(np.random.default_rng(0), 20 + offset + X[:, 0], 1.0, 1.0)
    mode = br.find_map(X, y, prior=PRIORS[0], family=family, offset=offset)
    regression, found = regression_of(mode), mode._coefficients
    penalty = regression.uniform_penalty(mode.penalty)
    assert kkt_residual(regression, penalty, 1.0, found._replace(scaled=found.scaled * (1 + 1e-6))) > 1e-8


@pytest.mark.parametrize(("n", "p"), [(90, 5), (20, 30)])
@pytest.mark.parametrize("family", [br.Gaussian(), br.StudentT()], ids=str)
def test_an_additive_offset_is_taken_from_the_response(twin, family, n, p):
    X, y, offset, weights = rows(family, n, p)
    options = {"prior": br.ParkCasella(2.0), "sigma": 1.0, "family": family, "weights": weights}
    given, taken = br.find_map(X, y, offset=offset, **options), br.find_map(X, y - offset, **options)
    estimates = [lambda mode: mode]
    if family.is_least_squares:
        estimates += [twin, lambda mode: cross_validate(regression_of(mode))]
        estimates += [lambda mode: least_squares(regression_of(mode))] * (n > p)
    for estimate in estimates:
        assert_allclose(estimate(given).predict(X, offset=offset), estimate(taken).predict(X) + offset)
    assert given.kkt < 1e-10


def test_a_large_cross_validation_takes_the_offset_from_the_response(describe):
    X, y, offset, _ = rows(br.Gaussian(), n=390, p=400)
    given, taken = ModelOptions(offset=5 * offset).regression(X, y), describe(X, y - 5 * offset)
    split = np.arange(330), np.arange(330, 390)
    losses = [Fold(each, "lasso", Split(*split)).loss(br.Penalty(l1=80)) for each in (given, taken)]
    assert losses[0] == pytest.approx(losses[1])


def test_predictions_carry_the_offset():
    X, y, offset, _ = rows(br.Poisson())
    table = pd.DataFrame({"x": X[:, 0], "y": y, "t": np.exp(offset)})
    mode = br.find_map("y ~ x + offset(log(t))", table, prior=PRIORS[0], family=br.Poisson())
    rate = np.exp(mode.intercept + mode.coef["x"] * table.x)
    assert_allclose(mode.predict(table), rate * table.t)
    assert_allclose(mode.predict(table[["x"]], offset=0), rate)
    assert mode.predict(table).sum() == pytest.approx(y.sum())
    with pytest.raises(br.BayesregError, match="offset"):
        mode.predict(table[["x"]])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "intercept", "has_offset"),
    [*((each, True, True) for each in LINKED), (LINKED[0], True, False), (LINKED[1], False, True)],
    ids=str,
)
def test_cross_validation_against_modes_of_the_folds(family, intercept, has_offset):
    X, y, offset, weights = rows(family, p=12)  # enough noise that some penalty helps
    weights = weights + 0.5  # whole weights would count observations, which the folds then part
    options = {"family": family, "intercept": intercept, "penalty_factor": [1 - intercept, *[1] * 10, 2]}
    offset *= has_offset
    regression = ModelOptions(weights=weights, offset=offset if has_offset else None, **options).regression(
        X, y
    )
    folds = dealt(family.response.fold_groups(y))
    log_pmf = {
        "bernoulli": stats.bernoulli.logpmf,
        "poisson": stats.poisson.logpmf,
        "negative-binomial": lambda y, mean: stats.nbinom.logpmf(y, 1.5, 1.5 / (1.5 + mean)),
    }[family.label]

    def mode(l1, kept=slice(None)):
        prior = br.ParkCasella(l1 * weights[kept].sum() / weights.sum())
        return br.find_map(
            X[kept], y[kept], prior=prior, weights=weights[kept], offset=offset[kept], **options
        )

    def loss(l1):
        return -sum(
            weights[out] @ log_pmf(y[out], mode(l1, kept).predict(X[out], offset=offset[out]))
            for kept, out in folds
        )

    found = cross_validate(regression)
    l1 = found.penalty.l1
    is_first = not found.coef.iloc[
        int(intercept) :
    ].any()  # the search starts where no penalised column is in
    assert loss(l1) < min(loss(l1 * 10**step) for step in ((-0.1,) if is_first else (-0.1, 0.1)))
    assert_allclose(found.coef, mode(l1).coef, atol=1e-7)
    assert (found.estimator is None) == (has_offset and family.label != "poisson")

    if has_offset:  # the search starts where the first penalised column enters
        largest = null_solver(regression).threshold
        assert [np.count_nonzero(mode(largest * each).coef) - intercept for each in (1.0001, 0.9999)] == [
            0,
            1,
        ]


@pytest.mark.parametrize(("prior", "kind"), [(PRIORS[0], "lasso"), (PRIORS[1], "ridge")], ids=str)
@pytest.mark.parametrize("family", LINKED, ids=str)
def test_a_bound_gives_back_its_penalty(family, prior, kind):
    X, y, offset, weights = rows(family)
    options = {"family": family, "offset": offset, "weights": weights}
    mode = br.find_map(X, y, prior=prior, **options)
    found = br.penalty_for_bound(X, y, bound=mode.bound, kind=kind, **options)
    assert_allclose([found.l1, found.l2], [mode.penalty.l1, mode.penalty.l2], rtol=1e-9)


@pytest.mark.parametrize(
    ("family", "prior", "options", "reason"),
    [
        (LINKED[2], PRIORS[0], [], "NegativeBinomial"),
        (LINKED[0], PRIORS[0], ["offset"], "no offset"),
        (LINKED[0], PRIORS[3], ["weights"], "no weights"),
        (LINKED[1], PRIORS[3], [], "no group lasso"),
    ],
)
def test_a_missing_twin_is_refused_with_the_reason(twin, family, prior, options, reason):
    X, y, offset, weights = rows(family)
    given = {name: {"offset": offset, "weights": weights}[name] for name in options}
    with pytest.raises(br.BayesregError, match=reason):
        twin(br.find_map(X, y, prior=prior, family=family, **given))


def test_the_dispersion_needs_a_number_and_is_named():
    X, y, *_ = rows(LINKED[2])
    assert "given dispersion = 1.5." in br.find_map(X, y, prior=PRIORS[0], family=LINKED[2]).note
    with pytest.raises(br.BayesregError, match="number for dispersion"):
        br.find_map(X, y, prior=PRIORS[0], family=br.NegativeBinomial())
    with pytest.raises(br.BayesregError, match="number for dispersion"):
        br.penalty_for_bound(X, y, bound=0.1, family=br.NegativeBinomial())


def test_the_poisson_convention_goes_both_ways():
    arguments = br.Penalty(3, 1).to_sklearn_poisson(n=8)
    assert arguments == {"alpha": 0.5, "l1_ratio": 0.75}
    assert br.Penalty.from_sklearn_poisson(**arguments, n=8) == br.Penalty(3, 1)
