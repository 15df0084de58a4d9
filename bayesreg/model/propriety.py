"""Refusing posteriors that do not integrate to one."""

import math

import numpy as np

from bayesreg._util.names import listing
from bayesreg._util.types import Floats
from bayesreg.design.implicit import unexplained
from bayesreg.design.least_squares import ReducedProblem
from bayesreg.design.sparse_columns import weighted_squares
from bayesreg.errors import BayesregError, refuse
from bayesreg.model.regression import Regression
from bayesreg.model.separation import require_enough_overlap
from bayesreg.priors.hyperpriors import Hyperprior, InverseGammaOnSquare, Jeffreys

_ROUNDING_SHARE = 1e-3  # of y's size, which counts beside its variation
_PROPER_NOISE = "give sigma a number or an InverseGammaOnSquare prior"


def require_proper(regression: Regression) -> None:
    design, sigma = regression.design, regression.sigma
    _ = design.reduced  # refuses collinear unpenalised columns
    if design.data is not None and regression.offset is not None:
        regression.family.link.require_usable_offset(regression.offset)
    if regression.family.is_partial:
        _require_contrasts(regression)
    require_enough_overlap(regression)
    if not isinstance(sigma, Hyperprior):
        return
    if design.dof < 2:
        raise BayesregError(
            f"Too few rows: learning sigma needs at least {regression.flats + 2}, and there are {design.n}. "
            "Give more rows, or a number for sigma."
        )
    if design.y_sd == 0:
        raise BayesregError(
            f"The response {design.encoder.response!r} is constant, so there is no noise to learn and the "
            "posterior of sigma is improper. Check the column, or give sigma a number."
        )
    _require_replicates(regression)
    if isinstance(sigma, InverseGammaOnSquare):
        return
    _require_noise_within_clusters(regression)
    _require_noise_beside_clusterings(regression)
    _require_untied(regression)
    _require_untied_within_clusters(regression)
    refuse(exact_fit_obstacle(regression))


def exact_fit_obstacle(regression: Regression) -> str | None:
    """Why a fit with no residual leaves the posterior of σ improper, if it does."""
    design, reduced, sigma = regression.design, regression.design.reduced, regression.sigma
    if (
        not isinstance(sigma, Hyperprior)
        or isinstance(sigma, InverseGammaOnSquare)
        or not design.fits_exactly
    ):
        return None
    nothing_left = np.linalg.norm(reduced.y) <= 1e-12 * design.y_sd * np.sqrt(design.total_weight)
    # As σ → 0, a prior that scales with it must charge more for the exact fit than the likelihood gains.
    light_tailed = math.isinf(regression.tail_index)
    unscaled = [block.prior for block in regression.blocks if not block.prior.sigma_power]
    fixed = all(isinstance(block.prior.strength, float) for block in regression.blocks)
    if reduced.rank == design.dof and not nothing_left and (light_tailed or not _is_one_column(reduced)):
        if isinstance(sigma, Jeffreys) and unscaled:
            return (
                f"The predictors can fit any y exactly, so {type(unscaled[0]).__name__} with Jeffreys() "
                "has an improper posterior. Leave sigma at its default, or use ParkCasella() "
                "(--prior park-casella) or ConjugateNormal() (--prior conjugate-normal)."
            )
    elif nothing_left or not (light_tailed and fixed and not unscaled):
        is_wide = len(design.penalized) >= design.dof
        repeats = " With this many columns, one repeated row is enough: keep only the first." * is_wide
        return (
            f"The predictors fit {design.encoder.response!r} exactly, so the posterior of sigma is "
            f"improper.{repeats} If the response has leaked into a predictor, leave that out. "
            f"If there is no noise, {_PROPER_NOISE}."
        )
    return None


def require_extensible(regression: Regression) -> None:
    """For a likelihood that is still to be written, which decides whether the posterior is proper."""
    regression.require_predictors("there is no prior to build on")
    design = regression.design
    if design.encoder.companions:
        raise BayesregError(
            f"The {listing(design.encoder.companions)} belong to the likelihood. Write y ~ x here, with "
            "sigma=1 and no family, and use them in your own."
        )
    if design.intercept and not regression.has_intercept:
        raise BayesregError(
            f"The baseline of {type(regression.family).__name__}() belongs to its likelihood. Build the "
            "model with sigma=1, intercept=False and no family, and add your own."
        )
    if design.rows("likelihood=False").weights is not None:
        raise BayesregError(
            "weights belong to the likelihood. Leave them out here, and use them in your own."
        )
    if regression.has_point_mass:
        raise BayesregError(
            "NUTS cannot move a coefficient to or from the point mass of SpikeAndSlab, so it has no form for "
            "your own likelihood. Use Horseshoe()."
        )
    if len(design.unpenalized):
        _ = design.reduced  # refuses collinear ones


def _require_contrasts(regression: Regression) -> None:
    """A partial likelihood says nothing of a column that is the same for all the rows that it compares."""
    design, likelihood, linear = regression.design, regression.row_likelihood, regression.null_linear()
    if not len(likelihood.pairs(linear).higher):
        raise BayesregError(
            "No event has another row at risk beside it, so there is nothing to compare. Check the times, "
            "and any strata."
        )
    columns = regression.flat_columns
    weighted = columns * np.sqrt(likelihood.working(linear, 1.0)[0])
    absorbed = likelihood.absorbed(columns, linear)
    sizes = np.sqrt(columns**2 @ likelihood.weights)
    values, vectors = np.linalg.eigh((weighted @ weighted.T - absorbed @ absorbed.T) / np.outer(sizes, sizes))
    if values[0] < 1e-11:
        names = listing(map(repr, design.names_of(design.unpenalized[np.abs(vectors[1:, 0]) > 1e-3])))
        raise BayesregError(
            f"The rows that are at risk together do not differ in {names}, so with no penalty the posterior "
            "is improper. A column that is constant within strata, or that only follows time, can have no "
            "effect. Leave it out."
        )


def _require_replicates(regression: Regression) -> None:
    for name, k, _ in regression.learned_intercepts:
        if np.bincount(regression.clusters.places[k]).max() == 1 and np.ptp(regression.row_weights) == 0:
            raise BayesregError(
                f"Each level of {name!r} has one row, so its effects cannot be told from the noise. Leave "
                "that random intercept out, or give sigma a number."
            )


def _require_noise_within_clusters(regression: Regression) -> None:
    """If the effects and the columns leave nothing of y, then σ → 0 as a learned scale grows."""
    for name, k, _ in regression.learned_intercepts:
        _, firsts, places = np.unique(regression.clusters.places[k], return_index=True, return_inverse=True)
        within, n = regression.y - regression.y[firsts][places], regression.design.n
        size = np.linalg.norm(within) + _ROUNDING_SHARE * np.linalg.norm(regression.y)
        if n - len(firsts) > len(regression.columns) and not regression.design.is_sparse:
            enough = min(n, 50 * len(regression.columns))  # to show noise
            rows = np.linspace(0, n - 1, enough).astype(int)
            if (
                np.count_nonzero(rows != firsts[places[rows]]) > len(regression.columns)
                and within[rows].any()
            ):
                columns = (regression.columns[:, rows] - regression.columns[:, firsts[places[rows]]]).T
                within = within[rows] - columns @ np.linalg.lstsq(columns, within[rows])[0]
        if len(firsts) < n and np.linalg.norm(within) <= 1e-12 * size:
            raise BayesregError(
                f"Within each level of {name!r} the response is constant, or the predictors fit it exactly, "
                f"so the posterior of sigma is improper. Keep one row for each level, or {_PROPER_NOISE}."
            )


def _require_noise_beside_clusterings(regression: Regression) -> None:
    """Likewise if it takes crossed clusterings or sparse columns, which have no closed form, to do so."""
    learned = [block.position for block in regression.learned_effect_blocks]
    if len(learned) < (1 if regression.design.is_sparse else 2):
        return
    clusters, y = regression.clusters, regression.y
    if len(y) <= np.diff(clusters.edges)[learned].sum() + len(regression.columns):
        return
    is_learned = clusters.by_effect(np.isin(np.arange(len(clusters.places)), learned))
    columns, count = regression.columns, clusters.count
    sizes = clusters.totals(np.ones(len(y)))
    sizes[sizes == 0] = 1.0
    units = np.append(is_learned / np.sqrt(sizes), weighted_squares(columns, np.ones(len(y))) ** -0.5)

    def fit(x: Floats) -> Floats:
        return clusters.of_rows((units * x)[:count]) + (units * x)[count:] @ columns

    def products(rows: Floats) -> Floats:
        return units * np.append(clusters.sums(rows), columns @ rows)

    # A little of the mean stays, so that y's own rounding error is not taken for noise.
    centered = y - (1 - _ROUNDING_SHARE) * y.mean() * regression.design.intercept
    if unexplained(fit, products, centered, len(units), 1e-5):
        return
    names = listing(repr(block.name) for block in regression.learned_effect_blocks)
    raise BayesregError(
        f"The effects of {names}, with any predictors, fit the response exactly, so the posterior of sigma "
        f"is improper. If there is no noise, {_PROPER_NOISE}."
    )


def _require_untied_within_clusters(regression: Regression) -> None:
    """As `_require_untied`, where each cluster's effect takes up the commonest response among its rows."""
    df = regression.family.tail_index
    for name, k, _ in regression.learned_intercepts if math.isfinite(df) else ():
        y, commonest = regression.y, np.zeros(regression.clusters.count, int)
        pairs, counts = np.unique([regression.clusters.places[k], y], axis=1, return_counts=True)
        np.maximum.at(commonest, pairs[0].astype(int), counts)
        tied = int(commonest.sum())
        if tied - np.count_nonzero(commonest) > df * (len(y) - tied):
            raise BayesregError(
                f"Within each level of {name!r} the response is constant but for {len(y) - tied:,} of the "
                f"{len(y):,} rows, so with {type(regression.family).__name__} the posterior of sigma is "
                f"improper. Use family=Gaussian() (--family gaussian), or {_PROPER_NOISE}."
            )


def _is_one_column(reduced: ReducedProblem) -> bool:
    """Whether y is a multiple of a single column."""
    lengths = reduced.projected_lengths()
    likeliest = np.argmax(np.abs(reduced.y @ reduced.Z) / np.where(lengths > 0, lengths, np.inf))
    column = reduced.columns(np.array([likeliest]))[:, 0]
    nearest = column / (np.linalg.norm(column) or 1.0)
    left = reduced.y - (reduced.y @ nearest) * nearest
    return bool(np.linalg.norm(left) <= 1e-12 * np.linalg.norm(reduced.y))


def _require_untied(regression: Regression) -> None:
    """Heavy tails can write off a few rows as outliers, and then σ → 0 on the rest if they are all equal."""
    df = regression.family.tail_index
    if math.isinf(df):
        return
    y = regression.y
    values, counts = np.unique(y if regression.design.intercept else y[y == 0], return_counts=True)
    tied = int(counts.max(initial=0))
    if tied > regression.flats and tied - regression.flats >= df * (len(y) - tied):
        raise BayesregError(
            f"{tied:,} of the {len(y):,} responses equal {values[counts.argmax()]:g}, so with "
            f"{type(regression.family).__name__} the posterior of sigma is improper. Use family=Gaussian() "
            f"(--family gaussian), or {_PROPER_NOISE}."
        )
