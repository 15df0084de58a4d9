"""What a response must be to be a count."""

from __future__ import annotations

import numpy as np
import pandas as pd

from bayesreg._types import Floats
from bayesreg.encoding.cells import label, where
from bayesreg.errors import BayesregError, warn
from bayesreg.files.numerals import FIRST_INEXACT

_WIDEST_LOG = 30.0  # exposures seldom differ by e³⁰, or 10¹³ times
_LARGEST_LOG = 100.0


def require_counts(y: Floats, response: str, index: pd.Index) -> None:
    faults = [
        (y < 0, "A count cannot be negative", "If that marks a missing value, leave the cell empty."),
        (
            y != np.round(y),
            "A count must be a whole number",
            "For a rate, fit the count itself, with offset(log(exposure)) in a formula.",
        ),
        (
            y >= FIRST_INEXACT,
            "A count must be under 2**53 to be held exactly",
            "Fit the logarithms of such numbers, with family=Gaussian() (--family gaussian).",
        ),
    ]
    for wrong, rule, cure in faults:
        if wrong.any():
            value = float(y[wrong][0])
            shown = label(value) if abs(value) < 1e17 else f"{value:g}"
            raise BayesregError(f"{rule}, but {response!r} is {shown} {where(index, wrong)}. {cure}")


def warn_if_not_logarithm(offset: Floats) -> None:
    if np.ptp(offset) > _WIDEST_LOG or np.abs(offset).max() > _LARGEST_LOG:
        warn(
            f"The offset runs from {offset.min():.4g} to {offset.max():.4g}, and it is added to the "
            "logarithm of the mean count. If it is an exposure, give its logarithm: offset(log(exposure))."
        )
