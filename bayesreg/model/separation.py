"""What follows when some rows' likelihoods never fall as their linear predictors go on in one direction.

If the predictors classify every row of a logistic regression correctly, the likelihood stays near 1 however
wide the prior is, and the flat coefficients that keep it there fill a volume that grows as spread^flats. So
the posterior's tail is the prior's, less that many powers. Counts have the like where some columns single out
zeros. `Regression.unbounded` says which rows are of that kind.
"""

from itertools import combinations

import numpy as np
from scipy import linalg

from bayesreg._util.names import listing
from bayesreg._util.types import Floats, Indices
from bayesreg.design.moments import compress
from bayesreg.errors import BayesregError, warn
from bayesreg.model.block import Block
from bayesreg.model.regression import Regression
from bayesreg.priors.hyperpriors import log_density

_CANDIDATES = 7
_INFEASIBLE = 2  # linprog's status


def require_enough_overlap(regression: Regression) -> None:
    design, response = regression.design, regression.family.response
    if not regression.unbounded.any():
        return
    if lack := response.lack(regression.y):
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
    if names := _few_that_separate(regression, regression.flats):
        raise BayesregError(
            f"{response.no_overlap(names + _and_flats(regression))}, so the posterior "
            f"under {_heaviest_tailed(regression)} is improper. Check that the response has not leaked into "
            "the predictors, or use ParkCasella() (--prior park-casella)."
        )
    widest = min(regression.blocks, key=_spread_tail_index)
    if _spread_tail_index(widest) <= regression.flats and is_separable(regression):
        raise BayesregError(
            f"The predictors {response.separation}, so the posterior under {widest.prior} is improper. "
            f"Leave {widest.strength_name} at its default, or give it a number."
        )


def warn_if_no_mean(regression: Regression) -> None:
    if obstacle := mean_obstacle(regression):
        warn(obstacle)


def mean_obstacle(regression: Regression) -> str | None:
    """Why the coefficients have no posterior mean, if they have none."""
    if len(regression.factors) == 0 or not regression.unbounded.any():
        return None
    widest, response = min(regression.blocks, key=_spread_tail_index), regression.family.response
    names = _splitting(regression, ties=True) if regression.tail_index <= 1 else ""
    if not names and (names := _few_that_separate(regression, regression.flats + 1)):
        names += _and_flats(regression)
    if names:
        return (
            f"{response.no_overlap(names)}, so under {_heaviest_tailed(regression)} there is no posterior "
            "mean. Use medians and intervals, or ParkCasella() (--prior park-casella)."
        )
    if _spread_tail_index(widest) <= regression.flats + 1 and is_separable(regression):
        return (
            f"The predictors {response.separation}, so under {widest.prior} the coefficients have no "
            f"posterior mean. Use their medians and intervals, or leave {widest.strength_name} at its "
            "default."
        )
    return None


def is_separable(regression: Regression) -> bool:
    """Whether some coefficients put every row strictly on its own side."""
    design = regression.design
    if not (len(regression.unbounded) and regression.unbounded.all()):
        return False
    return design.reduced.rank == design.dof or _separates(_signed(regression, len(regression.columns)))


def _separates(signed: Floats) -> bool:
    from scipy.optimize import linprog

    stride = max(1, len(signed) // (4 * signed.shape[1]))
    while stride:  # a few rows usually show the overlap
        rows = signed[::stride]
        found = linprog(np.zeros(rows.shape[1]), -rows, -np.ones(len(rows)), bounds=(None, None))
        if found.status == _INFEASIBLE:
            return False
        stride //= 2
    return bool(found.success)


def _few_that_separate(regression: Regression, powers: int) -> str:
    """Penalised columns that separate, with the flat ones, and whose joint tail falls by at most `powers`.

    Finding the fewest is NP-hard, so this tries those that weigh most in the separator of least L1 norm.
    """
    from scipy.optimize import linprog

    design, flats = regression.design, regression.flats
    most = int(powers / regression.tail_index)
    if most == 0 or not is_separable(regression):
        return ""
    if design.intercept and (names := _splitting(regression, ties=False)):
        return names
    signed = _signed(regression, len(regression.columns))
    penalized = np.arange(signed.shape[1]) >= flats
    best = linprog(np.tile(penalized, 2).astype(float), np.hstack([-signed, signed]), -np.ones(design.n))
    if not best.success:
        return ""
    ranked = np.argsort(-best.x.reshape(2, -1).sum(axis=0)[flats:])
    for size in range(1, min(most, len(ranked)) + 1):
        for chosen in map(np.array, combinations(ranked[: _CANDIDATES if size <= 3 else size], size)):
            if _separates(signed[:, np.r_[:flats, flats + chosen]]):
                return listing(map(repr, design.names_of(design.penalized[np.sort(chosen)])))
    return ""


def _flats_separate(regression: Regression) -> bool:
    """Whether some direction of the flat coefficients worsens no row's fit (Albert and Anderson 1984)."""
    from scipy.optimize import linprog

    signed, is_bounded = _signed(regression, regression.flats), regression.unbounded == 0
    if is_bounded.any():  # their linear predictors must stay where they are
        signed = signed[~is_bounded] @ linalg.null_space(compress(signed[is_bounded]), rcond=1e-9)
    if signed.size == 0:
        return False
    best = linprog(-signed.sum(axis=0), -signed, np.zeros(len(signed)), bounds=(-1, 1))
    return bool(best.status == 0 and -best.fun > 1e-6)


def _signed(regression: Regression, count: int) -> Floats:
    """The first columns, with each row turned so that its likelihood does not fall as it rises."""
    signed = (regression.columns[:count] * np.where(regression.unbounded < 0, -1.0, 1.0)).T
    return signed / np.abs(signed).max(axis=0)


def _splitting(regression: Regression, *, ties: bool) -> str:
    design, (split, _) = regression.design, one_sided_columns(regression, ties=ties)
    return listing(map(repr, design.names_of(design.penalized[split]))) if len(split) else ""


def one_sided_columns(regression: Regression, *, ties: bool = True) -> tuple[Indices, Floats]:
    """The penalised columns whose coefficients can grow without end and fit no row worse, with their pivots.

    On one side of its pivot such a column has only rows that are unbounded upwards, and on the other side
    only rows that are unbounded downwards. With `ties`, any rows may lie on the pivot.
    """
    if not regression.unbounded.any():
        return np.zeros(0, np.intp), np.zeros(0)
    columns, later, lower = (
        regression.columns[regression.flats :],
        regression.unbounded >= 0,
        regression.unbounded <= 0,
    )
    split, pivots = np.zeros(len(columns), dtype=bool), np.zeros(len(columns))
    for sign in (1, -1):
        signed = sign * columns
        bottom, top = (
            signed.min(axis=1, where=later, initial=np.inf),
            signed.max(axis=1, where=lower, initial=-np.inf),
        )
        gap = bottom - top if regression.design.intercept else np.minimum(bottom, -top)
        found = gap >= 0 if ties else gap > 0
        split |= found
        if regression.design.intercept:
            pivots[found] = sign * np.nan_to_num((bottom + top)[found] / 2, posinf=0, neginf=0)
    return np.flatnonzero(split), pivots[split]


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
