"""What a response can hold, and all that follows from that whatever its distribution."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, NoReturn

import numpy as np
import pandas as pd

from bayesreg._util.types import Floats
from bayesreg.encoding.columns.cells import label, where
from bayesreg.encoding.encoder import Encoder
from bayesreg.encoding.formula.expressions import Expression, unknown_function
from bayesreg.encoding.learning import learn_classes
from bayesreg.encoding.response import ResponseReader
from bayesreg.encoding.usable_rows import UsableRows
from bayesreg.errors import BayesregError
from bayesreg.files.numerals import FIRST_INEXACT


class Event(NamedTuple):
    """What a probability is of."""

    name: str  # as in "the probability of 'yes'"
    clause: str  # as in "the odds that y is 'yes'"
    label: str  # for an axis


class Response(ResponseReader):
    """Any real number. It is also the base of the other kinds, and a family has one of them."""

    noun = "response"

    unit = "row"
    """What one observation is called."""

    is_discrete = False
    """Whether y·precision is a whole number, which has a probability and not a density."""

    is_bounded = False
    """Whether no prediction can be far off."""

    largest_mean = 1e300
    """That can be predicted."""

    intervals: tuple[str, ...] = ("observation", "mean")
    """What a prediction's interval can be for. The first is the default."""

    no_observation = (
        'A new class has no useful interval. Use kind="mean" (--kind mean) for its probability, or in Python '
        "predict_draws."
    )
    """Why `intervals` lacks "observation", if it does."""

    check: Literal["density", "frequencies", "calibration", "levels", "survival"] = "density"
    """The figure that sets it beside what the model predicts."""

    cure_for_misfit = (
        "A skewed response may need log(y), a curve may need bs(x), and outliers may need family=StudentT() "
        "(--family student-t)."
    )

    separation = ""
    """What columns do that let some rows' likelihoods rise without end, and lower none."""

    def refuse_form(self, form: str) -> NoReturn:
        from bayesreg.families import FAMILIES

        for name, kind in FAMILIES.items():
            if form in kind().response.forms:
                raise BayesregError(
                    f"{form}() in a formula needs family={kind.__name__}() (--family {name})."
                )
        raise unknown_function(form)

    def observed(self, y: Floats, precisions: Any) -> Any:
        """As PyMC and ArviZ take it, which tell discrete data by their type."""
        return np.rint(y * precisions).astype(int) if self.is_discrete else y

    def event(self, encoder: Encoder) -> Event | None:
        """If the mean is a probability."""
        return None

    def described(self, encoder: Encoder) -> str:
        """What follows "is used to predict"."""
        event = self.event(encoder)
        return f"whether {event.clause}" if event else encoder.response

    def interior(self, y: Floats, precisions: Any) -> Floats:
        """A mean that suits each row, and that is not at an end of its range."""
        return y

    def unbounded(self, y: Floats) -> Floats:
        """For each row, the way in which its linear predictor can go on and fit no worse: 1, −1 or 0."""
        return np.zeros(len(y))

    def no_overlap(self, columns: str) -> str:
        """A clause, for columns whose coefficients the data bound on one side only."""
        return f"The data bound the coefficients of {columns} on one side only"

    # In the rest, y is `Dataset.outcomes`.

    def lack(self, y: Floats) -> str:
        """What these rows need before an intercept can be fitted to them, if anything."""
        return ""

    def fold_groups(self, y: Floats) -> Floats:
        """Equal for the rows that folds should share out evenly."""
        return np.zeros(len(y))

    def average(self, y: Floats, weights: Floats) -> Any:
        """The best prediction that is the same for all these rows."""
        return np.average(y, weights=weights)

    def losses(self, y: Floats, predicted: Floats, weights: Floats) -> list[Floats]:
        """By row, with its weight. The first is the main one, and any other is less at a far row's mercy."""
        squares = weights * (y - predicted) ** 2
        return [squares] if self.is_bounded else [squares, weights * np.abs(y - predicted)]

    def scores(self, y: Floats, predicted: Floats, weights: Floats) -> dict[str, float]:
        """Of what `Family.predicted` gives."""
        error = float(np.average((y - predicted) ** 2, weights=weights))
        spread = float(np.average((y - np.average(y, weights=weights)) ** 2, weights=weights))
        return {"rmse": math.sqrt(error), "r2": 1 - error / spread if np.ptp(y) else math.nan}


class Counts(Response):
    noun = "count"
    is_discrete = True
    largest_mean = 1e18  # that NumPy can draw from
    check = "frequencies"
    separation = "single out rows whose counts are all zero"

    def coded(self, values: Floats, precisions: Floats | None, name: str, index: pd.Index) -> Floats:
        if_fractional = "For a rate, fit the count itself, with offset(log(exposure)) in a formula."
        require_counts(values, name, index, if_fractional)
        return values

    def interior(self, y: Floats, precisions: Any) -> Floats:
        return y + 0.5

    def unbounded(self, y: Floats) -> Floats:
        return np.where(y == 0, -1.0, 0.0)

    def no_overlap(self, columns: str) -> str:
        return f"The counts are all zero wherever {columns} departs from its usual value"

    def lack(self, y: Floats) -> str:
        return "" if y.any() else "counts above zero"


class Proportions(Response):
    """The share of a row's trials that are events. Its precision is the number of trials."""

    is_discrete = True
    is_bounded = True
    check = "calibration"
    separation = "separate the two classes"

    def interior(self, y: Floats, precisions: Any) -> Floats:
        return (y * precisions + 0.5) / (precisions + 1)

    def unbounded(self, y: Floats) -> Floats:
        return 1.0 * (y == 1) - (y == 0)

    def no_overlap(self, columns: str) -> str:
        return f"The two classes do not overlap along {columns}"

    def lack(self, y: Floats) -> str:
        return "" if y.max() > 0 and y.min() < 1 else "both classes"

    def fold_groups(self, y: Floats) -> Floats:
        return self.unbounded(y)

    def scores(self, y: Floats, predicted: Floats, weights: Floats) -> dict[str, float]:
        """Those of the single trials."""
        from sklearn.metrics import roc_auc_score

        brier = float(np.average((y - predicted) ** 2 + y * (1 - y), weights=weights))
        if self.lack(y):
            return {"auc": math.nan, "brier": brier}
        rows, classes, counts = by_class(y, weights)
        return {"auc": float(roc_auc_score(classes, predicted[rows], sample_weight=counts)), "brier": brier}


@dataclass(frozen=True)
class TwoClasses(Proportions):
    """One trial in each row, whose result is a label. `chosen` is the user's event, if any."""

    chosen: Any = None

    reads_labels = True
    intervals = ("mean",)

    def learn_classes(self, outcome: Expression, rows: UsableRows, table: pd.DataFrame) -> tuple[Any, ...]:
        return learn_classes(outcome, rows, table, self.chosen)

    def event(self, encoder: Encoder) -> Event | None:
        if encoder.classes is None:  # a user's own likelihood made the classes
            return None
        event = encoder.classes[1]
        return Event(repr(event), f"{encoder.response} is {event!r}", str(event))


def by_class(y: Floats, weights: Floats) -> tuple[Any, Floats, Floats]:
    """Proportions as weighted rows of 0 and 1: the row that each came from, its class and its weight."""
    shares = np.column_stack([1 - y, y])
    rows, classes = np.nonzero(shares)
    return rows, classes.astype(float), weights[rows] * shares[rows, classes]


def require_counts(values: Floats, name: str, index: pd.Index, if_fractional: str) -> None:
    faults = [
        (values < 0, "A count cannot be negative", "If that marks a missing value, leave the cell empty."),
        (values != np.round(values), "A count must be a whole number", if_fractional),
        (
            values >= FIRST_INEXACT,
            "A count must be under 2**53 to be held exactly",
            "Fit the logarithms of such numbers, with family=Gaussian() (--family gaussian).",
        ),
    ]
    for wrong, rule, cure in faults:
        if wrong.any():
            value = float(values[wrong][0])
            shown = label(value) if abs(value) < 1e17 else f"{value:g}"
            raise BayesregError(f"{rule}, but {name!r} is {shown} {where(index, wrong)}. {cure}")
