"""A smooth density from draws."""

import numpy as np

from bayesreg._util.types import Floats
from bayesreg.errors import ComputationError, refuse

LEAST_DRAWS = 10


def density(draws: Floats) -> tuple[Floats, Floats]:
    """ArviZ's kernel estimate, without the extreme 0.2% that would stretch a heavy-tailed axis."""
    from arviz_stats.base import array_stats

    require_draws(len(draws))
    low, high = np.quantile(draws, [0.001, 0.999])
    if not high > low:
        raise ComputationError("The draws are all equal, so they have no density. See fit.diagnostics().")
    inside = draws[(draws >= low) & (draws <= high)]
    grid, height, _ = array_stats.kde((inside - low) / (high - low), grid_len=256)
    return low + grid * (high - low), height / (high - low) * len(inside) / len(draws)


def draws_obstacle(count: int) -> str | None:
    if count >= LEAST_DRAWS:
        return None
    return f"This plot needs at least {LEAST_DRAWS} draws, not {count}. Fit with more draws."


def require_draws(count: int) -> None:
    refuse(draws_obstacle(count))
