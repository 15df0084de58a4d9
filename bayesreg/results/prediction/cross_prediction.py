"""Each training row's prediction by a fit that did not see it, and how good those predictions are."""

from __future__ import annotations

import numpy as np
import pandas as pd

from bayesreg._util.types import Floats
from bayesreg.encoding.dataset import Dataset
from bayesreg.families.base import Family
from bayesreg.results.posterior import Posterior, checked_prob
from bayesreg.results.prediction import response_scale
from bayesreg.results.prediction.new_rows import Predictions
from bayesreg.results.scores.refits import map_refits
from bayesreg.sampling import Sampling, Settings
from bayesreg.validation.folds import Folds, purpose


def cross_predict(
    posterior: Posterior, sampling: Sampling, folds: Folds, prob: float, scale: str, progress: bool
) -> pd.DataFrame:
    inverse, prob = response_scale.inverse_of(posterior, scale), checked_prob(prob)

    def of_fold(refit: Posterior, held_out: Dataset) -> tuple[Predictions, Floats, Floats]:
        return (
            refit.likelihood.predict_held_out(held_out, prob, inverse),
            inverse(held_out.y) if inverse else held_out.outcomes,
            np.ones(len(held_out.y)) if held_out.weights is None else held_out.weights,
        )

    parts, unconverged = map_refits(of_fold, posterior, Settings.like(sampling), folds, progress=progress)
    predictions, *observed = zip(*parts, strict=True)
    joined, (y, weights) = Predictions.joined(predictions), map(np.concatenate, observed)
    found, data = joined.table(), posterior.design.dataset
    center, lower, upper = joined.shown
    figures = scores(posterior.family, y, center, weights, (lower, upper))

    # A row that stands for several observations can be in several folds. It gets their average.
    rows = folds.held_out
    shares = weights / folds.by_row(weights)[rows]
    table = found.mul(shares, axis=0).groupby(rows).sum().reindex(range(len(data.y)))
    table.index = data.index.copy()
    predicts, scope = purpose([posterior.regression], folds.clusters).values()
    notes = [note_of_medians(joined), scope, folds.note()]
    table.attrs = {
        "scores": figures,
        "predicts": predicts,
        "converged": not unconverged,
        "notes": list(filter(None, notes)),
    }
    return table


def note_of_medians(found: Predictions) -> str:
    return found.no_mean and f"{found.no_mean} The median stands in its place, in the scores too."


def scores(
    family: Family,
    y: Floats,
    predicted: Floats,
    weights: Floats,
    interval: tuple[Floats, Floats] | None = None,
) -> dict[str, float]:
    """The response's own, and the coverage of an `interval`, if that is for an observation."""
    found = family.response.scores(y, predicted, weights)
    if interval and family.response.intervals[0] == "observation":
        inside = (interval[0] <= y) & (y <= interval[1])
        # A weight that divides a noise variance has narrowed its row's interval, and does not count again.
        found["coverage"] = float(np.average(inside, weights=None if family.has_sigma else weights))
    return found
