"""Each row's role in each of the user's folds. A `Dataset` carries them, so a refit keeps its part."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from bayesreg._util.types import Indices, Mask

type Roles = NDArray[np.int8]  # by row and fold, one of the three below
UNUSED, TRAINING, HELD_OUT = 0, 1, 2


def among(folds: int | Roles | None, rows: Indices) -> int | Roles | None:
    """What is left of the folds in some of the rows. None, for the default, if that is under two folds."""
    if not isinstance(folds, np.ndarray):
        return folds
    roles = folds[rows]
    usable = are_usable(roles)
    return roles[:, usable] if usable.sum() >= 2 else None


def are_usable(roles: Roles) -> Mask:
    """Whether each fold has rows to train on, and rows to hold out."""
    return np.logical_and((roles == TRAINING).any(axis=0), (roles == HELD_OUT).any(axis=0))
