"""Where a variable's values lie, and the round ones at which to show its effect and its curve."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from bayesreg._util.types import Floats
from bayesreg.encoding.formula.expressions import Call, Node
from bayesreg.encoding.setting import Setting, Variable
from bayesreg.errors import BayesregError
from bayesreg.results.effects.population import Population
from bayesreg.results.effects.support import FEW_ROWS
from bayesreg.results.posterior import Posterior
from bayesreg.storage.variable_effect import VariableEffect

_MOST_STEPS = 50
_CODES = (-1, 0, 1, 2)
_FEW_COUNTS = 12  # the widest range of whole numbers that gets a step of 1


class Change(NamedTuple):
    """From the first of the `values` to each other. The `kind` is as in `VariableEffect`."""

    kind: str
    values: Floats


@dataclass(frozen=True, eq=False)
class Spread:
    """A variable's distinct values in order, and the observations at each. Without rows it may have none."""

    posterior: Posterior
    variable: Variable
    values: Floats
    counts: Floats
    fewest_rows: int  # that share a value, as far as is known

    @classmethod
    def of(cls, posterior: Posterior, variable: Variable, otherwise: Population | None = None) -> Self:
        """In the training rows, less any gaps. Only if those cannot tell is it taken from the others."""
        design, key, category = posterior.design, variable.key, variable.category
        if (data := design.data) is not None and data.sources.has(key):
            values, counts = data.sources.numbers(key), posterior.regression.observations
            if data.unfilled and (gaps := data.unfilled.missing().get(variable.name)) is not None:
                values, counts = values[~gaps], counts[~gaps]
        elif category:
            values = np.arange(float(len(variable.levels)))
            counts = np.rint(np.array(category.shares[: len(values)]) * design.n)
        elif otherwise is not None and otherwise.sources.has(key):
            values = otherwise.sources.numbers(key)
            values, counts = values[~np.isnan(values)], np.ones(np.sum(~np.isnan(values)))
        elif (column := _own_column(variable)) is not None and design.are_indicators[column]:
            share = design.stacked_mean[column]
            values, counts = np.array([0.0, 1.0]), np.rint(design.n * np.array([1 - share, share]))
        else:
            values = counts = np.zeros(0)
        distinct, places = np.unique(values, return_inverse=True)
        return cls(
            posterior,
            variable,
            distinct,
            np.bincount(places, counts),
            int(np.bincount(places).min(initial=len(places))),
        )

    def count(self, values: Floats) -> list[int]:
        """The observations at each of these."""
        counts = dict(zip(self.values.tolist(), self.counts.tolist(), strict=True))
        return [int(counts.get(each, 0)) for each in values.tolist()]

    def change(self) -> Change:
        variable, values = self.variable, self.values
        if len(values) == 1:
            raise BayesregError(f"{variable.name!r} has only one value in the rows, so it shows no effect.")
        if category := variable.category:
            levels, reference = variable.levels, category.reference
            first = levels.index(reference) if reference in levels else values[self.counts.argmax()]
            return Change("levels", np.append(first, values[values != first]))
        if kept := self._kept:
            return Change(kept.change, variable.read([kept.start, *kept.ends]))
        if self._has_two_values:
            return Change("two values", values)
        if self.enters_by_log and not self._counts_few and (factor := self._factor()) is not None:
            return Change("factor", factor)
        return Change("step", self._past_a_threshold(self._step()))

    def grid(self, points: int, trimmed: float = 0.0) -> Floats:
        """At most about so many round values, within the range less a share of the rows at each end."""
        if self.variable.category or self._has_two_values or len(self.values) == 1:
            return self.values
        if len(self.values):
            low, high = np.quantile(
                self.values, [trimmed, 1 - trimmed], weights=self.counts, method="inverted_cdf"
            )
            low, high = (low, high) if low < high else self.values[[0, -1]]
        elif self._kept and self._kept.curve is not None:
            return self.variable.read(self._kept.curve["value"].unique())
        elif self._kept and self._kept.change == "two values":
            return self.change().values
        else:
            mean, sd = self._moments
            low, high = mean - 2 * sd, mean + 2 * sd
        if self.enters_by_log and high > 10 * low > 0:
            grid = np.unique([float(f"{each:.2g}") for each in np.geomspace(low, high, points)])
            return grid[(low <= grid) & (grid <= high)]
        step = max(_round_below(2.5 * (high - low) / points), float(self._is_whole))
        return _tidy(step * np.arange(math.ceil(low / step), math.floor(high / step) + 1))

    @property
    def _kept(self) -> VariableEffect | None:
        """What the rows chose, before the fit was saved without them."""
        effects = self.posterior.kept.effects if self.posterior.kept else None
        return next((each for each in effects or () if each.variable == self.variable.name), None)

    @property
    def _has_two_values(self) -> bool:
        """A value that only a few rows have would show them, unless it is a code, such as 0, 1 or 2."""
        are_codes = np.isin(self.values, _CODES).all()
        return len(self.values) == 2 and bool(are_codes or self.fewest_rows >= FEW_ROWS)

    @property
    def _is_whole(self) -> bool:
        """Without the rows, it shows only where it has raised a column's increment above its sd."""
        if len(self.values):
            return not np.any(self.values % 1)
        kept, column = self.posterior.kept, _own_column(self.variable)
        return bool(kept and column is not None and kept.increments[column] == 1 > 1.06 * self._moments[1])

    @property
    def _counts_few(self) -> bool:
        return bool(len(self.values) and self._is_whole and np.ptp(self.values) <= _FEW_COUNTS)

    @cached_property
    def enters_by_log(self) -> bool:
        variable, expressions = self.variable, self.variable.encoder.expressions
        nodes = [expressions[name].node for name in variable.factors if name in expressions]
        nodes += [each.node for each in variable.offsets]
        is_bare = any(variable.name in term for term in variable.terms)
        return not is_bare and all(_is_logged(node, variable.name) for node in nodes)

    @cached_property
    def _moments(self) -> tuple[float, float]:
        if len(self.values):
            return _mean_and_sd(self.values, self.counts)
        design, column = self.posterior.design, _own_column(self.variable)
        if column is None or design.constant[column]:
            raise BayesregError(
                f"The fit does not hold the values of {self.variable.name!r}, so it cannot choose among "
                "them. Give values=, or the table as data=."
            )
        length = design.stacked.statistics.lengths[column]
        return design.stacked_mean[column], length / math.sqrt(design.total_weight)

    def _step(self) -> Floats:
        """About one sd, about the mean."""
        mean, sd = self._moments
        low, high = self.values[[0, -1]] if len(self.values) else (mean - 2 * sd, mean + 2 * sd)
        step = max(_round_below(min(1.4 * sd, (high - low) / 2)), float(self._is_whole))
        step = 1.0 if self._counts_few else step
        unit = 10.0 ** math.floor(math.log10(step))
        start = np.clip(
            round((mean - step / 2) / unit), math.ceil(low / unit), math.floor((high - step) / unit)
        )
        return _tidy(start * unit + np.array([0.0, step]))

    def _past_a_threshold(self, step: Floats) -> Floats:
        """The nearest such step that changes anything. Under a term such as I(x > 6), most do not."""
        for k in sorted(range(-_MOST_STEPS, _MOST_STEPS + 1), key=abs) if len(self.values) else ():
            moved = _tidy(step + k * (step[1] - step[0]))
            overlaps = self.values[0] < moved[1] and moved[0] < self.values[-1]
            if overlaps and not Setting(self.variable, moved).changes_nothing:
                return moved
        return step

    def _factor(self) -> Floats | None:
        """A doubling or else a tenth more, about the geometric mean, if the range has room for one."""
        if not (is_positive := self.values > 0).any():
            return None
        mean, sd = _mean_and_sd(np.log(self.values[is_positive]), self.counts[is_positive])
        for factor, digits in [(2.0, 1), (2.0, 2)] * (sd > 0.3) + [(1.1, 2)]:
            start = float(f"{math.exp(mean) / math.sqrt(factor):.{digits}g}")
            if self.values[0] <= start <= self.values[-1] / factor and not (self._is_whole and start % 1):
                return _tidy(start * np.array([1.0, factor]))
        return None


def _own_column(variable: Variable) -> int | None:
    encoder = variable.encoder
    return encoder.term_columns((variable.name,)).start if encoder.has_own_term(variable.name) else None


def _is_logged(node: Node, name: str) -> bool:
    """Whether the column comes into an expression only as its logarithm."""
    if not isinstance(node, Call):
        return node != name
    is_log = node.function in ("log", "log2", "log10", "log1p") and node.arguments == (name,)
    return is_log or all(_is_logged(each, name) for each in node.arguments)


def _mean_and_sd(values: Floats, counts: Floats) -> tuple[float, float]:
    mean = float(np.average(values, weights=counts))
    return mean, math.sqrt(np.average((values - mean) ** 2, weights=counts))


def _round_below(size: float) -> float:
    """The greatest of 1, 2 and 5 times a power of ten that is no greater."""
    power = 10.0 ** math.floor(math.log10(size))
    return power * max(each for each in (1, 2, 5) if each == 1 or each * power <= size)


def _tidy(values: Floats) -> Floats:
    """Without the rounding error of their arithmetic."""
    return np.array([float(f"{each:.14g}") for each in values]) + 0.0
