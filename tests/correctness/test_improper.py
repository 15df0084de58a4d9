"""An improper posterior is refused under every prior, and its proper neighbours are sampled."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import bayesreg as br
from studies.reference import correlated_columns
from tests.correctness.grid import COUNTS, PRIORS
from tests.correctness.verdict import SEED, batch_means, require_zero_mean

RNG = np.random.default_rng(0)
TALL, WIDE, Y = correlated_columns(RNG, 20, 3), correlated_columns(RNG, 20, 30), RNG.standard_normal(20)
EXACT = 2 + TALL @ [1.0, -2.0, 0.5]
UNSCALED = (br.Laplace, br.Normal)
EXACT_FITS = {
    "no noise": (TALL, EXACT),
    "no noise, far from zero": (TALL, EXACT + 1e9),
    "leaked response": (np.column_stack([TALL, 1e-6 * Y]), Y),
    "wide, of low rank": (np.tile(TALL, 10), EXACT),
}
RUN = {"chains": 2, "draws": 2000, "seed": SEED, "check": False}


@pytest.mark.parametrize("kind", UNSCALED)
@pytest.mark.parametrize("columns", [19, 30])
def test_an_unscaled_prior_with_jeffreys_when_any_y_can_be_fitted(columns, kind):
    for prior in (kind(), kind().with_strength(1.0)):
        with pytest.raises(br.BayesregError, match=r"any y exactly.*improper"):
            br.fit(WIDE[:, :columns], Y, prior=prior, sigma=br.Jeffreys())


@pytest.mark.parametrize("kind", PRIORS)
@pytest.mark.parametrize("data", EXACT_FITS)
def test_an_exact_fit_with_rows_to_spare(data, kind):
    for sigma in (None, br.Jeffreys(), br.HalfNormal(1)):
        with pytest.raises(br.BayesregError, match=r"exactly.*improper"):
            br.fit(*EXACT_FITS[data], prior=kind(), sigma=sigma)


@pytest.mark.parametrize("kind", [*UNSCALED, br.Horseshoe])
def test_an_exact_fit_under_a_fixed_prior_that_cannot_hold_sigma_up(kind):
    """The horseshoe scales with σ, but its tails give each coefficient only one power of it."""
    with pytest.raises(br.BayesregError, match=r"exactly.*improper"):
        br.fit(TALL, EXACT, prior=kind().with_strength(1.0))


@pytest.mark.parametrize("kind", PRIORS)
@pytest.mark.parametrize("X", [TALL, WIDE], ids=["tall", "wide"])
def test_a_constant_response(X, kind):
    with pytest.raises(br.BayesregError, match=r"constant.*improper"):
        br.fit(X, np.full(20, 0.1), prior=kind().with_strength(1.0))


def test_nuts_refuses_too():
    """One case is enough, since the refusal comes before an engine is chosen."""
    with pytest.raises(br.BayesregError, match=r"exactly.*improper"):
        br.fit(TALL, EXACT, engine="nuts")


def test_the_horseshoe_when_one_of_many_columns_is_the_response():
    with pytest.raises(br.BayesregError, match=r"exactly.*improper"):
        br.fit(WIDE, 3 - 2 * WIDE[:, 7], prior=br.Horseshoe())


@pytest.mark.parametrize("stored", [np.asarray, sparse.csr_array])
def test_the_horseshoe_when_the_response_hides_in_a_near_copy_of_an_unpenalised_column(stored):
    rng = np.random.default_rng(1)
    X = rng.standard_normal((20, 300)) * (rng.random((20, 300)) < 0.25)
    X[:, 7] = 100 * X[:, 0] + Y
    with pytest.raises(br.BayesregError, match=r"exactly.*improper"):
        br.fit(stored(X), Y, prior=br.Horseshoe(), penalty_factor=np.append(0.0, np.ones(299)))


def test_student_t_when_most_responses_are_equal():
    with pytest.raises(br.BayesregError, match=r"17 of the 20.*improper"):
        br.fit(TALL, np.append(np.zeros(17), Y[:3]), family=br.StudentT(4))


@pytest.mark.parametrize("sigma", [br.Jeffreys(), br.InverseGammaOnSquare(2, 1.5)], ids=str)
@pytest.mark.parametrize("data", EXACT_FITS)
def test_a_fixed_conjugate_prior_keeps_an_exact_fit_proper(data, sigma):
    X, y = EXACT_FITS[data]
    Z, centered = stats.zscore(X), y - y.mean()
    misfit = centered @ np.linalg.solve(np.eye(20) + Z @ Z.T / 0.7, centered)
    exact = stats.invgamma(getattr(sigma, "shape", 0) + 19 / 2, scale=getattr(sigma, "scale", 0) + misfit / 2)
    draws = br.fit(X, y, prior=br.ConjugateNormal(0.7), sigma=sigma, **RUN).idata.posterior["sigma"].values
    ranks = exact.cdf(draws**2)
    require_zero_mean(
        {"sigma": batch_means(ranks) - 1 / 2, "its spread": batch_means((ranks - 0.5) ** 2) - 1 / 12}
    )


@pytest.mark.parametrize("kind", PRIORS)
@pytest.mark.slow
def test_the_proper_neighbours_converge(kind):
    neighbours = [
        (TALL, EXACT, {"prior": kind(), "sigma": br.InverseGammaOnSquare(2, 1.5)}),
        (TALL, np.full(20, 0.1), {"prior": kind().with_strength(1.0), "sigma": 1.0}),
        (WIDE, Y, {"prior": kind()}),
        (WIDE[:, :18], Y, {"prior": kind(), "sigma": br.Jeffreys()}),
    ]
    if kind not in (*UNSCALED, br.Horseshoe, br.AdaptiveLasso):
        neighbours.append((TALL, EXACT, {"prior": kind().with_strength(1.0)}))
    for X, y, options in neighbours:
        diagnostics = br.fit(X, y, **options, **RUN | {"draws": 8000}).diagnostics(screen=True)
        assert diagnostics.converged, diagnostics.message


ROWS = np.arange(20)
TABLE = pd.DataFrame(
    {"x": TALL[:, 0], "z": TALL[:, 1], "site": ROWS % 5, "row": ROWS, "rare": 1.0 * (ROWS < 3)}
)
TABLE = TABLE.assign(y=Y, count=np.where(ROWS < 3, 0, ROWS % 4), of_site=Y[ROWS % 5])


@pytest.mark.parametrize("family", COUNTS.values(), ids=COUNTS)
def test_counts_that_are_all_zero(family):
    for formula in ("count ~ x", "count ~ 1", "count ~ x + (1 | site)"):
        with pytest.raises(br.BayesregError, match=r"is 0 in every row"):
            br.fit(formula, TABLE.assign(count=0), family=family)


@pytest.mark.parametrize("family", COUNTS.values(), ids=COUNTS)
def test_flat_columns_that_single_out_zeros(family):
    # Neither of the second pair does so alone, but their difference does.
    for table, flat in [(TABLE, ["rare"]), (TABLE.eval("rare = 5 + z - rare"), ["rare", "z"])]:
        with pytest.raises(br.BayesregError, match=r"'rare'.*all zero.*improper"):
            br.fit("count ~ x + z + rare", table, family=family, penalty_factor=dict.fromkeys(flat, 0))


@pytest.mark.parametrize("family", COUNTS.values(), ids=COUNTS)
def test_the_proper_neighbours_of_those_converge(family):
    flat = {"penalty_factor": {"rare": 0}}
    neighbours = [
        (TABLE, {}),
        (TABLE.assign(count=TABLE["count"] + (ROWS == 0)), flat),
        (TABLE.assign(rare=TABLE["rare"] * (-1) ** ROWS), flat),  # zeros on both sides bound it
    ]
    for table, options in neighbours:
        fit = br.fit("count ~ x + rare", table, family=family, **options, seed=SEED)
        assert fit.diagnostics(screen=True).converged


def test_a_heavy_tail_along_a_column_of_zeros_has_no_mean():
    options = {"family": br.Poisson(), **RUN, "draws": 20}
    with pytest.warns(UserWarning, match=r"all zero wherever 'rare'.*no posterior mean"):
        br.fit("count ~ x + rare", TABLE, prior=br.Horseshoe(), **options)
    for formula, prior in [("count ~ x + z", br.Horseshoe()), ("count ~ x + rare", br.Horseshoe(slab=1))]:
        with warnings.catch_warnings():
            warnings.filterwarnings("error", ".*no posterior mean")
            br.fit(formula, TABLE, prior=prior, **options)


@pytest.mark.filterwarnings("ignore:.*a cluster for every row")
@pytest.mark.parametrize("family", [br.Gaussian(), br.StudentT()], ids=str)
def test_one_row_for_each_level(family):
    with pytest.raises(br.BayesregError, match=r"'row'.*one row"):
        br.fit("y ~ x + (1 | row)", TABLE, family=family)


@pytest.mark.parametrize("family", [br.Gaussian(), br.StudentT()], ids=str)
@pytest.mark.parametrize("y", ["of_site", "of_site + 2 * x", "of_site + 1e6 + 2 * x"])
def test_no_noise_within_clusters(y, family):
    with pytest.raises(br.BayesregError, match=r"Within each level of 'site'.*improper"):
        br.fit("y ~ x + z + (1 | site)", TABLE.eval(f"y = {y}"), family=family)


CROSSED = TABLE.assign(batch=ROWS // 5, of_both=TABLE["of_site"] + Y[5 + ROWS // 5])


@pytest.mark.parametrize("y", ["of_both", "of_both + 1e6 + 2 * x"])
def test_no_noise_beside_two_crossed_clusterings(y):
    with pytest.raises(br.BayesregError, match=r"'site'.*'batch'.*exactly.*improper"):
        br.fit("y ~ x + (1 | site) + (1 | batch)", CROSSED.eval(f"y = {y}"))


def test_student_t_when_most_responses_in_each_cluster_are_equal():
    with pytest.raises(br.BayesregError, match=r"'site'.*but for 2 of the 20.*improper"):
        br.fit("y ~ x + (1 | site)", TABLE.eval("y = of_site + (row < 2)"), family=br.StudentT(4))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*a cluster for every row")
def test_the_proper_neighbours_with_clusters_converge():
    neighbours = [
        ("y ~ x + (1 | row)", {"sigma": 0.5}),
        ("y ~ x + (1 | row)", {"cluster_scale": 0.5}),
        ("count ~ x + (1 | row)", {"family": br.Poisson()}),
        ("of_site ~ x + (1 | site)", {"sigma": br.InverseGammaOnSquare(2, 1.5)}),
        ("of_site ~ x + (1 | site)", {"cluster_scale": 2.0}),
        ("of_both ~ x + (1 | site) + (1 | batch)", {"cluster_scale": {"batch": 2.0}}),
        ("nearly ~ x + (1 | site) + (1 | batch)", {}),
        ("some_off ~ x + (1 | site)", {"family": br.StudentT(4)}),
    ]
    table = CROSSED.assign(nearly=CROSSED["of_both"] + 1e-3 * Y, some_off=TABLE["of_site"] + (ROWS < 8) * Y)
    for formula, options in neighbours:
        diagnostics = br.fit(formula, table, **options, **RUN).diagnostics(screen=True)
        assert diagnostics.converged, diagnostics.message
