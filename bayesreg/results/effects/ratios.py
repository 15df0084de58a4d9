"""Coefficients as odds ratios, rate ratios and percentage changes."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayesreg._util.types import Floats, Indices
from bayesreg.encoding.formula.expressions import Call, Expression, Node
from bayesreg.encoding.formula.inverse import Inverse, logarithm
from bayesreg.errors import BayesregError
from bayesreg.results.chunks import chunks, in_threads
from bayesreg.results.posterior import Posterior
from bayesreg.results.summary.table import Summary

SCALES = ("model", "response", "ratio", "percent")
LARGEST_LOG = 300.0  # whose square is still a number

_NO_BASELINE = (
    "Where every level of a category has one, each is against a typical level. For contrasts with a "
    "baseline, whose intervals are narrower, write C(column, reference='level')."
)
_SIGNS = {"Add": "+", "Sub": "−", "Mult": "×", "Div": "/", "Pow": "^"}


@dataclass(frozen=True)
class Ratios:
    """A coefficient β multiplies `subject` by exp(exponent·β), which is the `noun`."""

    noun: str
    subject: str
    exponent: float = 1.0
    as_percent: bool = False
    lacks_baseline: bool = False  # some category has a coefficient for every level

    @classmethod
    def of(cls, posterior: Posterior, scale: Any) -> Ratios | None:
        """What `scale` asks for. None is the coefficients as they are."""
        if not isinstance(scale, str) or scale not in SCALES:
            raise BayesregError(f'scale must be "model", "response", "ratio" or "percent", not {scale!r}.')
        family, encoder, as_percent = posterior.family, posterior.design.encoder, scale == "percent"
        if scale == "model":
            return None
        multiplied = family.link.multiplied(family.subject(encoder))
        found: Ratios | None
        if family.link.ratio:
            found = cls(family.link.ratio, multiplied, 1.0, as_percent)
        elif _is_of_outcome(posterior):
            found = cls.of_outcome(encoder.outcome, scale)
        elif not family.is_built_in and scale != "response":  # its author knows its link
            found = cls("ratio", multiplied, 1.0, as_percent)
        else:
            raise _no_ratios(encoder.response)
        lacks_baseline = not all(map(encoder.omits_baseline, encoder.categories))
        return found and replace(found, lacks_baseline=lacks_baseline)

    @classmethod
    def natural(cls, posterior: Posterior) -> Ratios | None:
        """Those of a link that has them, or of a logarithm on the left of the formula."""
        family, encoder = posterior.family, posterior.design.encoder
        has_ratios = family.link.ratio or (_is_of_outcome(posterior) and logarithm(encoder.outcome))
        return cls.of(posterior, "response") if has_ratios else None

    @classmethod
    def of_outcome(cls, outcome: Expression, scale: str) -> Ratios | None:
        """Where the left side of the formula is the linear predictor plus noise."""
        if found := logarithm(outcome):
            return cls("ratio", _spelled(found[1]), found[0], scale != "ratio")
        if scale == "response" and _is_own_column(outcome):
            return None
        raise _no_ratios(outcome.text)

    @property
    def name(self) -> str:
        return "% change" if self.as_percent else self.noun

    @property
    def title(self) -> str:
        """For an axis."""
        if self.as_percent:
            return f"Change in {self.subject}"
        return f"Ratio of {self.subject}" if self.noun == "ratio" else self.noun.capitalize()

    @property
    def label(self) -> str:
        """For the rows of a summary."""
        return "percent" if self.as_percent else self.noun.replace(" ", "_")

    @property
    def meaning(self) -> str:
        if self.as_percent:
            return f"percentage changes in {self.subject}"
        return f"{self.noun}s, which multiply {self.subject}"

    @property
    def note(self) -> str:
        note = f"Coefficients are given as {self.meaning}, for each unit of their columns."
        return f"{note} {_NO_BASELINE}" if self.lacks_baseline else note

    def __call__(self, beta: Floats) -> Floats:
        return self.of_log(self.exponent * beta)

    @np.errstate(over="ignore")
    def of_log(self, log_ratio: Floats) -> Floats:
        return 100 * np.expm1(log_ratio) if self.as_percent else np.exp(log_ratio)

    @np.errstate(divide="ignore")
    def to_log(self, shown: Floats) -> Floats:
        return np.log1p(np.maximum(shown / 100, -1.0)) if self.as_percent else np.log(np.maximum(shown, 0.0))

    def summary(self, posterior: Posterior, columns: Indices) -> pd.DataFrame:
        """As `Summary.table`, of the ratios in each draw."""

        def of_chunk(some: Indices) -> pd.DataFrame:
            beta, names = np.take(posterior.chains["beta"], some, axis=2), posterior.design.names_of(some)
            if (far := np.abs(self.exponent * beta).max(axis=(0, 1)) > LARGEST_LOG).any():
                raise BayesregError(
                    f"A ratio for a whole unit of {names[int(far.argmax())]!r} overflows. Measure that "
                    "column in smaller units."
                )
            return (
                Summary(self(beta), names, {}, posterior.tables)
                .table()
                .set_axis([f"{self.label}[{n}]" for n in names])
            )

        parts = [columns[chunk] for chunk in chunks(len(columns), posterior.count)]
        return pd.concat(in_threads(of_chunk, parts or [columns]))


def _is_of_outcome(posterior: Posterior) -> bool:
    """Whether the linear predictor is in the units of the formula's left side, as far as is known."""
    family, encoder = posterior.family, posterior.design.encoder
    is_formula_s = not family.response.is_discrete and posterior.response_name == encoder.response
    return family.is_additive or (
        not family.is_built_in and is_formula_s and bool(logarithm(encoder.outcome))
    )


def _no_ratios(response: str) -> BayesregError:
    return BayesregError(
        f"The coefficients of {response} are not constant ratios or percentage changes. Those need a "
        'logistic or count model, or a logarithm on the left of the formula. Use scale="model" '
        "(--effects model)."
    )


def _is_own_column(outcome: Expression) -> bool:
    """Whether the formula leaves the response in its column's units."""
    inverse = Inverse.of(outcome)
    return inverse is not None and all(step.degree == step.slope == 1 for step in inverse.steps)


def _spelled(node: Node, *, nested: bool = False) -> str:
    if not isinstance(node, Call):
        return node if isinstance(node, str) else f"{node:g}"
    if node.function not in _SIGNS:
        function = {"I": "", "UAdd": "", "USub": "−"}.get(node.function, node.function)
        return f"{function}({', '.join(map(_spelled, node.arguments))})"
    text = f" {_SIGNS[node.function]} ".join(_spelled(each, nested=True) for each in node.arguments)
    return f"({text})" if nested else text
