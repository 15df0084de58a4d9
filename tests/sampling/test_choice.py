from itertools import chain, repeat

import pytest

import bayesreg as br
from benchmarks import convergence


@pytest.mark.slow
@pytest.mark.parametrize(
    ("shape", "options", "kernel"),
    [
        ((200, 5), {}, "block"),
        ((1000, 150), {}, "coordinate"),
        ((20, 300), {}, "collapsed"),
        ((20, 300), {"prior": br.ConjugateNormal()}, "spectral"),
        ((400, 900), {"prior": br.ParkCasella()}, "transport"),
        ((1000, 200), {"family": br.StudentT()}, "coordinate"),
        ((3000, 5), {"family": br.Bernoulli()}, "newton"),
    ],
)
def test_the_kernel_follows_the_shape(data, fit, shape, options, kernel):
    X, y = data(*shape, binary=options.get("family") == br.Bernoulli())
    assert fit(X, y, draws=10, **options).sampling.kernel == kernel


@pytest.mark.slow
@pytest.mark.parametrize(("first_round", "kernel"), [(0.84, "transport"), (0.95, "collapsed")])
def test_one_poor_round_rules_out_a_kernel_only_if_it_is_far_behind(
    data, fit, monkeypatch, first_round, kernel
):
    # At this shape a sweep of transport costs a fifth of one of collapsed, so it is tried first.
    correlations = chain([first_round], repeat(0.3))
    monkeypatch.setattr("bayesreg.sampling.gibbs.pilot._worst_correlation", lambda _: next(correlations))
    assert fit(*data(70, 4000), prior=br.ParkCasella(), draws=10).sampling.kernel == kernel


def test_collinear_columns_are_not_drawn_one_at_a_time(data, fit):
    X, y = data(400, 40)
    X[:, 20:] = X[:, :20] + 0.01 * X[:, 20:]
    assert fit(X, y, draws=10).sampling.kernel != "coordinate"


def test_what_the_user_chooses_is_used_and_recorded(data, fit):
    result = fit(*data(200, 5), kernel="collapsed", draws=30, chains=2, tune=17, thin=3, seed=5)
    assert result.sampling == br.Sampling("gibbs", "collapsed", 2, 30, 17, 3, 5)
    assert result.idata["posterior"]["beta"].shape == (2, 30, 5)


@pytest.mark.parametrize(
    "options",
    [{"sigma": 1.1}, {"prior": br.ParkCasella(0.3)}, {"sigma": 1.1, "prior": br.Normal(0.3)}],
    ids=str,
)
def test_a_fixed_parameter_is_not_taken_for_a_stuck_one(data, fit, options):
    assert fit(*data(200, 5), **options).sampling.thin == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"kernel": "spectral"}, "does not apply to ParkCasella.*'block'"),
        ({"kernel": "transport", "family": br.Bernoulli()}, "on these data.*'newton'"),
        ({"kernel": "fast"}, "kernel must be one of"),
        ({"kernel": "block", "engine": "nuts"}, "belong to"),
        ({"draws": 0}, "draws must be a whole number"),
        ({"chains": 2.5}, "chains must be a whole number"),
        ({"cores": True}, "cores must be a whole number"),
        ({"seed": -1}, "seed must be a whole number"),
    ],
)
def test_a_setting_that_cannot_work_is_refused(data, fit, options, cause):
    with pytest.raises(br.BayesregError, match=cause):
        fit(*data(50, 3, binary="family" in options), **options)


QUICK = ("diabetes", "diabetes64", "duplicate columns", "pure-noise y")


@pytest.mark.parametrize(
    "name",
    [name if name in QUICK else pytest.param(name, marks=pytest.mark.slow) for name in convergence.CASES],
)
def test_default_settings_converge(fit, name):
    try:
        X, y, options = convergence.CASES[name]()
    except FileNotFoundError as reason:
        pytest.skip(str(reason))
    found = fit(X, y, **options).diagnostics()
    assert found.max_r_hat <= 1.01
    assert found.min_ess >= 400


def test_unthinned_chains_would_not_have_converged(data, fit):
    X, y = data(60, 59)
    options = {"prior": br.Horseshoe(), "kernel": "coordinate"}
    assert fit(X, y, thin=1, **options).diagnostics().min_ess < 400
    assert fit(X, y, **options).diagnostics().min_ess >= 400
