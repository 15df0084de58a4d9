"""Harrell's concordance: how often the row that has an event is riskier than one that survives it."""

from __future__ import annotations

import numpy as np

from bayesreg._util.types import Floats, Indices
from bayesreg.families.risk_sets import RiskSets


def discordance(sets: RiskSets, risks: Floats) -> tuple[Floats, Floats]:
    """By row, the weight of its event's pairs that are in the wrong order, with ties as half; and of all."""
    ranks = np.unique(risks, return_inverse=True)[1]
    lower, higher = (_survivors_below(sets, each) for each in (ranks, ranks.max() - ranks))
    changes = np.bincount(sets.first, sets.weights, len(sets.moments) + 1)
    surviving = np.cumsum(changes - np.bincount(sets.end, sets.weights, len(changes)))[sets.times]
    weights, count = sets.weights[sets.rows], len(risks)
    wrong = np.bincount(sets.rows, weights * (surviving - lower + higher) / 2, count)
    return wrong, np.bincount(sets.rows, weights * surviving, count)


def _survivors_below(sets: RiskSets, ranks: Indices) -> Floats:
    """By event, the weight of its survivors that have a lower rank, in O(n log²n).

    Rows come and go in the order of time. A lower rank first differs in some bit, so each bit takes one pass.
    """
    times = np.concatenate([2 * sets.first, 2 * sets.end, 2 * sets.times + 1])
    order = np.argsort(times, kind="stable")
    changes = np.concatenate([sets.weights, -sets.weights, np.zeros(len(sets.rows))])[order]
    ranks, below = np.concatenate([ranks, ranks, ranks[sets.rows]])[order], np.zeros(len(order))
    for bit in range(int(ranks.max()).bit_length()):
        alike = np.argsort(ranks >> (bit + 1), kind="stable")  # each run of these sums to 0
        is_high = (ranks[alike] >> bit) & 1
        below[order[alike]] += is_high * np.cumsum(changes[alike] * (1 - is_high))
    return below[2 * len(sets.end) :]
