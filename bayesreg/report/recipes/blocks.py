"""Code for scikit-learn that gives the MAP under a penalty for each column."""

from __future__ import annotations

from typing import Any

import numpy as np

from bayesreg._util.types import Indices
from bayesreg.estimates.estimate import Mode
from bayesreg.estimates.referees.packages import referee_of
from bayesreg.model import Regression
from bayesreg.report.rendering import render


def blocks_code(regression: Regression, mode: Mode, facts: dict[str, Any]) -> str:
    """Under a link it repeats the weighted least squares, since no estimator takes such a penalty."""
    design, settings = regression.design, []
    for block in regression.blocks:
        penalty = mode._penalties[block.name]
        values = {"l1": penalty.l1, "l2": penalty.l2, "mean": block.prior.location}
        settings += [
            f"{name}[{_runs(block.columns)}] = {value:.12g}"
            for name, value in values.items()
            if value and len(block.columns)
        ]
    for sign in (1, -1):
        if len(columns := np.flatnonzero(design.column_signs * ~design.constant == sign)):
            settings.append(f"sign[{_runs(columns)}] = {sign}")
    return render(
        "sklearn_blocks.txt",
        settings=settings,
        signed=regression.signs.any(),
        unscaled=design.unscaled and _runs(np.array(design.unscaled)),
        working=referee_of(regression).working_code(regression),
        **facts,
    ).strip()


def _runs(columns: Indices) -> str:
    """As an index, in which neighbours make a slice."""
    runs = np.split(columns, np.flatnonzero(np.diff(columns) != 1) + 1)
    parts = [f"{run[0]}:{run[-1] + 1}" if len(run) > 1 else str(run[0]) for run in runs]
    return parts[0] if len(parts) == 1 else f"np.r_[{', '.join(parts)}]"
