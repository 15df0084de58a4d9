"""All that a design keeps of its rows once they are left out. Nothing here grows with their number."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayesreg._util.types import Floats
from bayesreg.encoding.dataset import Dataset, Encoder, or_one
from bayesreg.encoding.formula.inverse import Inverse
from bayesreg.encoding.roles import Roles


class Traits(NamedTuple):
    """What predictions, the report and its code ask about the rows. None is where their sums do not tell."""

    is_weighted: bool | None = None
    has_uneven_weights: bool = False
    total_frequency: float | None = None  # if the rows have frequencies
    has_repeats: bool = False
    has_fractions: bool = False  # in y
    exposure: float = 0.0  # the weighted sum of exp(offset), under a link
    is_invertible: bool | None = None  # whether undoing the formula's left side gives finite numbers

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, data: Dataset) -> Traits:
        inverse, offset = Inverse.of(data.encoder.outcome), data.link_offset
        exposure = np.ones(len(data.y)) if offset is None else np.exp(offset)
        return cls(
            is_weighted=data.weights is not None,
            has_uneven_weights=bool(np.ptp(or_one(data.weights))),
            total_frequency=None if data.frequencies is None else float(data.frequencies.sum()),
            has_repeats=data.repeats is not None,
            has_fractions=bool(np.any(data.y % 1)),
            exposure=float(np.sum(or_one(data.weights) * exposure)),
            is_invertible=inverse is not None and bool(np.isfinite(inverse(data.y)).all()),
        )


def rooted_terms(encoder: Encoder) -> list[slice]:
    """The columns of each term whose covariance does not follow from their own means and lengths."""
    spans = (encoder.term_columns(term) for term in encoder.terms if term not in encoder.long_terms)
    return [each for each in spans if each.stop - each.start > 1]


@dataclass(frozen=True, eq=False)
class Margins:
    """As `Moments`, but with no products of different terms: those can show a row that has a rare level.

    The last four are for taking the rows back. `checksum` is None if the fit never held them.
    """

    rows: int
    weight: float
    mean: Floats
    stacked_mean: Floats  # of the completed tables together
    lengths: Floats
    term_roots: Mapping[int, Floats]  # by the first column of each of `rooted_terms`, as in `Design`
    traits: Traits
    checksum: float | None
    folds: int | Roles | None
    dates: tuple[str, ...]
    forwards_by: str | None
