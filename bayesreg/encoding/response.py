"""What the encoding of a table asks of a family. The defaults read one column of plain numbers."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, Protocol

import pandas as pd

from bayesreg._util.names import quoted
from bayesreg._util.types import Floats, Indices
from bayesreg.encoding.formula.expressions import Expression
from bayesreg.errors import BayesregError

if TYPE_CHECKING:
    from bayesreg.encoding.encoder import Encoder
    from bayesreg.encoding.plan import Plan
    from bayesreg.encoding.usable_rows import UsableRows

STOP, START, EVENT, STRATUM = range(4)  # the columns of `Dataset.outcomes`, for survival times


class LeftSide(NamedTuple):
    """Of a formula. Its `companions` are further columns of the response, such as the trials, by role."""

    outcome: Expression
    companions: Mapping[str, Expression]
    other_outcomes: tuple[Expression, ...] = ()  # such as the failures, which may not be predictors either


class ResponseReader:
    """How the columns of a response become one number for each row."""

    forms: tuple[str, ...] = ()
    """The functions of several columns that it takes on the left of a formula. `y | f(n)` is f(y, n)."""

    reads_labels = False
    """Whether its column holds labels, which `learn_classes` then orders."""

    has_baseline = False
    """Whether the model has a level of its own, so that its columns are coded as beside an intercept."""

    def columns(self, y: Any) -> pd.DataFrame | None:
        """Values that came apart from the table, if they are the arguments of the first of `forms`."""
        return None

    def are_pieces(self, plan: Plan, outcome: pd.DataFrame, ids: pd.Series) -> bool:
        """Whether the rows that share an id are the pieces of one observation, and so do not depend."""
        return False

    def left_side(self, form: str, arguments: Sequence[Expression]) -> LeftSide:
        """From one of `forms`."""
        raise NotImplementedError

    def refuse_form(self, form: str) -> NoReturn:
        raise BayesregError(f"{form}(...) needs a family that takes it, and the rows in memory.")

    def learn_classes(
        self, outcome: Expression, rows: UsableRows, table: pd.DataFrame
    ) -> tuple[Any, ...] | None:
        return None

    def precisions(self, companions: Mapping[str, Floats], index: pd.Index) -> Floats | None:
        """What the companions divide each row's variance by. A row with a response of 0 too is left out."""
        return None

    def spells(
        self, y: Floats, companions: Mapping[str, Floats], strata: Indices, encoder: Encoder, index: pd.Index
    ) -> Floats | None:
        """For survival times, the columns of `Dataset.outcomes` after y."""
        return None

    def coded(self, values: Floats, precisions: Floats | None, name: str, index: pd.Index) -> Floats:
        """The response in the units of its mean, or a refusal of values that it cannot have."""
        return values


class Reading(Protocol):
    """A family, as far as its data go."""

    @property
    def response(self) -> ResponseReader: ...

    @property
    def is_additive(self) -> bool:
        """Whether an offset can be taken from y."""

    @property
    def has_sigma(self) -> bool:
        """Whether a weight divides its row's noise variance. If not, it multiplies its log-likelihood."""


def which_event(column: str, codes: Iterable[str]) -> str:
    """It makes no guess, since the wrong one would fit the censoring."""
    choices = " or ".join(f"{quoted(column)} == {each}" for each in itertools.islice(codes, 5))
    return f"Say which is the event: end Surv(...) with {choices}."


class _NumbersWithNoise(NamedTuple):
    response: ResponseReader = ResponseReader()
    is_additive: bool = True
    has_sigma: bool = True
    is_least_squares: bool = True


NUMBERS = _NumbersWithNoise()
