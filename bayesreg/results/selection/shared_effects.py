"""Sets of groups that stand in for one another: the draws seldom lack them all, though each is often out.

A set grows from one group, by the stand-in that is in most of the draws that have no member yet. Each group's
draws are packed into bits, so a step over 10,000 groups takes a millisecond or two.
"""

from __future__ import annotations

import numpy as np

from bayesreg._util.resources import single_blas_thread
from bayesreg._util.types import Floats, Indices, Mask
from bayesreg.design.least_squares import column_norms
from bayesreg.results.diagnostics.convergence import FEWEST_DRAWS
from bayesreg.results.posterior import Posterior
from bayesreg.results.summary.table import mean_effective_size

_ENOUGH = 0.95  # a group or a set that is as probable needs no stand-in
_LEAST_REPORTED = 0.8  # the members of a less probable set change from seed to seed
_LEAST_GAIN = 0.005  # of a set's probability, from one more member
_ODDS_RATIO = 3.0  # a stand-in's odds of being in when the set is out, over those when it is in
_LEAST_CORRELATION = 0.5
_STANDARD_ERRORS = 5.0
_MOST_STARTS = 1000


def shared_effects(posterior: Posterior) -> list[Indices]:
    """Sets with no group in common. All of a set are out at most half as often as its likeliest member is."""
    if posterior.kept:
        return [np.array(each) for each in posterior.kept.shared_effects]
    shares = posterior["included"].mean(axis=0)
    groups = np.flatnonzero((shares >= _LEAST_GAIN) & (shares < _ENOUGH))
    if len(groups) < 2 or posterior.shape[1] < FEWEST_DRAWS:
        return []
    groups = groups[np.argsort(-shares[groups], kind="stable")]
    search, free, found = _Search(posterior, groups), np.ones(len(groups), dtype=bool), []
    with single_blas_thread():
        for start in range(min(len(groups), _MOST_STARTS)):
            if free[start]:
                members, share = search.grow(start, free)
                if share >= _LEAST_REPORTED and 1 - share <= (1 - shares[groups[members]].max()) / 2:
                    free[members] = False
                    found.append(groups[members])
    return found


class _Search:
    """Among some of the groups, which it knows by their places in that list."""

    def __init__(self, posterior: Posterior, groups: Indices) -> None:
        included = posterior.chains["included"][..., groups]
        self._draws = posterior.count
        self._bits = _packed(included.reshape(self._draws, -1).T)
        self._shares = self._share(self._bits)
        self._effective_sizes = np.minimum(mean_effective_size(included), self._draws)
        self._directions = _directions(posterior, groups)

    def grow(self, start: int, free: Mask) -> tuple[list[int], float]:
        """The members, and the share of draws that have any."""
        members, covered = [start], self._bits[start]
        while (share := float(self._share(covered))) < _ENOUGH:
            gains = self._share(self._bits & ~covered)
            candidates = np.flatnonzero(free & (gains >= _LEAST_GAIN))
            candidates = self._stand_ins(candidates, gains[candidates], start, share)
            if len(candidates) == 0:
                break
            members.append(int(candidates[np.argmax(gains[candidates])]))
            covered = covered | self._bits[members[-1]]
        return members, share

    def _stand_ins(self, candidates: Indices, gains: Floats, start: int, share: float) -> Indices:
        """Those that come in when the set is out, and not by chance.

        Either the draws leave no doubt of that, or the candidate is correlated with the first member. Two of
        twenty copies are too seldom in for the draws alone to show that they avoid each other.
        """
        own = self._shares[candidates]
        both = own - gains
        avoids = gains * (share - both) >= _ODDS_RATIO * both * (1 - share - gains)
        dependence = (both - own * share) / np.sqrt(own * (1 - own) * share * (1 - share))
        candidates, dependence = candidates[avoids], dependence[avoids]
        certain = dependence * np.sqrt(self._effective_sizes[candidates]) <= -_STANDARD_ERRORS
        correlated = np.abs(self._directions[candidates] @ self._directions[start]) >= _LEAST_CORRELATION
        return candidates[certain | correlated]

    def _share(self, bits: np.ndarray) -> Floats:
        return np.bitwise_count(bits).sum(axis=-1) / self._draws


def _packed(rows: np.ndarray) -> np.ndarray:
    octets = np.packbits(rows, axis=1)
    return np.ascontiguousarray(np.pad(octets, [(0, 0), (0, -octets.shape[1] % 8)])).view(np.uint64)


def _directions(posterior: Posterior, groups: Indices) -> Floats:
    """Each group's mean contribution as a row of unit length, so that products are correlations."""
    design = posterior.design
    Z, b = design.reduced.sketch, design.scaling.to_scaled(posterior.mean, design.penalized)
    members, places = design.groups.members, posterior.regression.selectable.groups[groups]
    rows = np.array([Z[:, members[group]] @ b[members[group]] for group in places])
    lengths = column_norms(rows.T)
    return rows / np.where(lengths > 0, lengths, 1.0)[:, None]
