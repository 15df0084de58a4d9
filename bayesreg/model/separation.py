"""What follows when some rows' likelihoods never fall as their linear predictors go on in one direction.

If the predictors classify every row of a logistic regression correctly, the likelihood stays near 1 however
wide the prior is, and the flat coefficients that keep it there fill a volume that grows as spread^flats. So
the posterior's tail is the prior's, less that many powers. Counts have the like where some columns single out
zeros, and ranks where some columns put every row in its place. `RowLikelihood.pairs` says what each needs.
"""

import math
from itertools import combinations
from typing import Any

import numpy as np

from bayesreg._util.matrices import dense
from bayesreg._util.names import listing
from bayesreg._util.types import Floats, Indices
from bayesreg.design.sparse_columns import weighted_squares
from bayesreg.errors import BayesregError, warn
from bayesreg.families.row_likelihood import Pairs
from bayesreg.model.block import Block
from bayesreg.model.regression import Regression
from bayesreg.priors.hyperpriors import log_density

_CANDIDATES = 7
_MOST_TRIED, _MOST_DESCENTS = 30, 300  # sparse columns, and steps
_RANKING_ROUNDS = 5  # many columns can put ranks in order only after hundreds, but a few that do show at once
_FEWEST_ADDED = 50  # pairs, in each round of a linear program


def require_enough_overlap(regression: Regression) -> None:
    design, response = regression.design, regression.family.response
    if not _can_recede(regression):
        return
    if lack := response.lack(design.dataset.outcomes):
        raise BayesregError(
            f"The response {design.encoder.response!r} is {regression.y[0]:g} in every row, and a fit "
            f"needs {lack}."
        )
    if len(design.unpenalized) and _flats_separate(regression):
        names = listing(map(repr, design.names_of(design.unpenalized)))
        raise BayesregError(
            f"The unpenalised columns ({names}) {response.separation}, so the posterior is improper. "
            "Give them a penalty_factor= (--penalty-factor) above 0."
        )
    if len(regression.factors) == 0:
        return
    if names := _few_that_separate(regression, regression.flat_parameters):
        raise BayesregError(
            f"{response.no_overlap(names + _and_flats(regression))}, so the posterior "
            f"under {_heaviest_tailed(regression)} is improper. Check that the response has not leaked into "
            "the predictors, or use ParkCasella() (--prior park-casella)."
        )
    widest = min(regression.blocks, key=_spread_tail_index)
    if _spread_tail_index(widest) <= regression.flat_parameters and is_separable(regression):
        raise BayesregError(
            f"The predictors {response.separation}, so the posterior under {widest.prior} is improper. "
            f"Leave {widest.strength_name} at its default, or give it a number."
        )


def warn_if_no_mean(regression: Regression) -> None:
    if obstacle := mean_obstacle(regression):
        warn(obstacle)


def mean_obstacle(regression: Regression) -> str | None:
    """Why the coefficients have no posterior mean, if they have none."""
    if len(regression.factors) == 0 or not _can_recede(regression):
        return None
    widest, response = min(regression.blocks, key=_spread_tail_index), regression.family.response
    names = _splitting(regression, ties=True) if regression.tail_index <= 1 else ""
    if not names and (names := _few_that_separate(regression, regression.flat_parameters + 1)):
        names += _and_flats(regression)
    if names:
        return (
            f"{response.no_overlap(names)}, so under {_heaviest_tailed(regression)} there is no posterior "
            "mean. Use medians and intervals, or ParkCasella() (--prior park-casella)."
        )
    if _spread_tail_index(widest) <= regression.flat_parameters + 1 and is_separable(regression):
        return (
            f"The predictors {response.separation}, so under {widest.prior} the coefficients have no "
            f"posterior mean. Use their medians and intervals, or leave {widest.strength_name} at its "
            "default."
        )
    return None


def is_separable(regression: Regression) -> bool:
    """Whether some coefficients put every row strictly on its own side."""
    design = regression.design
    if not (_can_recede(regression) and regression.row_likelihood.can_separate):
        return False
    if design.reduced.rank == design.dof:
        return True
    return _sparse_separate(regression) if design.is_sparse else _separates(regression, regression.columns)


def _sparse_separate(regression: Regression) -> bool:
    """By descent on the squares of what the pairs lack of a margin, since no linear program would end."""
    from scipy.optimize import minimize

    columns, likelihood, n = regression.columns, regression.row_likelihood, regression.design.n
    units = weighted_squares(columns, np.ones(n)) ** -0.5

    def lack(x: Floats) -> tuple[float, Floats]:
        linear = (units * x) @ columns
        differences = likelihood.pairs(linear if x.any() else -likelihood.pull).matrix(n)
        short = np.maximum(1 - differences @ linear, 0.0)
        return (
            (0.0, 0 * x)
            if short.max() < 1
            else (short @ short / 2, -units * (columns @ (short @ differences)))
        )

    return not minimize(
        lack, np.zeros(len(units)), method="L-BFGS-B", jac=True, options={"maxiter": _MOST_DESCENTS}
    ).fun


def _can_recede(regression: Regression) -> bool:
    return regression.design.data is not None and bool(regression.row_likelihood.pull.any())


def _separates(regression: Regression, columns: Floats) -> bool:
    return _in_order(regression, _unit(columns), np.zeros(len(columns)), 1.0, (None, None)) is not None


def _in_order(
    regression: Regression,
    columns: Floats,
    cost: Floats,
    margin: float,
    bounds: tuple[Any, Any],
    rounds: float = math.inf,
) -> Floats | None:
    """The cheapest coefficients that put every pair in order by the margin, if any do.

    A few pairs usually settle it, so the linear program takes in only those that its last solution broke.
    After so many `rounds`, that solution must do.
    """
    from scipy.optimize import linprog

    likelihood, most = regression.row_likelihood, max(_FEWEST_ADDED, 4 * len(columns))
    rows, coefficients, linear = np.zeros((0, len(columns))), None, -likelihood.pull
    taken = np.zeros(0, np.intp)
    while True:
        pairs = likelihood.pairs(linear)
        keys = pairs.higher * (len(linear) + 1) + pairs.lower
        broken = np.flatnonzero((pairs.differences(linear) < margin - 1e-9) & ~np.isin(keys, taken))
        if coefficients is not None and (len(broken) == 0 or rounds <= 0):
            return coefficients
        added = broken[:: 1 + len(broken) // most]
        taken = np.append(taken, keys[added])
        rows = np.vstack([rows, Pairs(pairs.higher[added], pairs.lower[added]).differences(columns).T])
        found = linprog(cost, -rows, np.full(len(rows), -margin), bounds=bounds)
        if not found.success:
            return None
        coefficients, linear, rounds = found.x, found.x @ columns, rounds - 1


def _unit(columns: Floats) -> Floats:
    return columns / np.abs(columns).max(axis=1, keepdims=True)


def _few_that_separate(regression: Regression, powers: int) -> str:
    """Penalised columns that separate, with the flat ones, and whose joint tail falls by at most `powers`.

    Finding the fewest is NP-hard, so this tries those that weigh most in the separator of least L1 norm.
    """
    design, flats = regression.design, regression.flats
    most = int(powers / regression.tail_index)
    if most == 0 or not is_separable(regression):
        return ""
    if design.intercept and (names := _splitting(regression, ties=False)):
        return names
    tried = np.arange(len(regression.factors))
    if design.is_sparse:  # those that go most with the response
        sizes = np.abs(regression.penalized_columns @ regression.row_likelihood.pull) / design.reduced.lengths
        tried = np.sort(np.argsort(-sizes)[:_MOST_TRIED])
    columns = _unit(dense(regression.columns[np.r_[:flats, flats + tried]]))
    cost = np.tile(np.arange(len(columns)) >= flats, 2).astype(float)
    if (
        best := _in_order(regression, np.vstack([columns, -columns]), cost, 1.0, (0, None), _RANKING_ROUNDS)
    ) is None:
        return ""
    ranked = np.argsort(-best.reshape(2, -1).sum(axis=0)[flats:])
    for size in range(1, min(most, len(ranked)) + 1):
        for chosen in map(np.array, combinations(ranked[: _CANDIDATES if size <= 3 else size], size)):
            if _separates(regression, columns[np.r_[:flats, flats + chosen]]):
                return listing(map(repr, design.names_of(design.penalized[tried[np.sort(chosen)]])))
    return ""


def _flats_separate(regression: Regression) -> bool:
    """Whether some direction of the flat coefficients worsens no row's fit (Albert and Anderson 1984)."""
    columns, pull = _unit(regression.flat_columns), regression.row_likelihood.pull
    gains = columns @ pull / np.abs(pull).max()
    best = _in_order(regression, columns, -gains, 0.0, (-1, 1))
    return best is not None and gains @ best > 1e-6


def _splitting(regression: Regression, *, ties: bool) -> str:
    design, (split, _) = regression.design, one_sided_columns(regression, ties=ties)
    return listing(map(repr, design.names_of(design.penalized[split]))) if len(split) else ""


def one_sided_columns(regression: Regression, *, ties: bool = True) -> tuple[Indices, Floats]:
    """The penalised columns whose coefficients can grow without end and fit no worse, with their pivots."""
    if not _can_recede(regression):
        return np.zeros(0, np.intp), np.zeros(0)
    columns, has_intercept = regression.penalized_columns, regression.design.intercept
    return regression.row_likelihood.one_sided(columns, ties=ties, has_intercept=has_intercept)


def _and_flats(regression: Regression) -> str:
    return " with the unpenalised columns" if len(regression.design.unpenalized) else ""


def _heaviest_tailed(regression: Regression) -> str:
    return type(
        min((block.prior for block in regression.blocks), key=lambda prior: prior.tail_index)
    ).__name__


def _spread_tail_index(block: Block) -> float:
    """The α for which the prior's P(spread > s) falls as s^−α."""
    power = block.prior.strength_power
    return log_density(block.strength).decay(upwards=power > 0) / abs(power)
