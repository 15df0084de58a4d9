"""The effects of the most important variables, which a report shows and a fit keeps without its rows."""

from __future__ import annotations

import math
import warnings
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from bayesreg._util.resources import BATCH_CELLS
from bayesreg._util.types import Floats, Mask
from bayesreg.encoding.formula.expressions import Call, Node, columns_of
from bayesreg.encoding.formula.inverse import logarithm
from bayesreg.encoding.setting import Setting, Variable
from bayesreg.errors import BayesregError, BayesregWarning, refuse
from bayesreg.estimates.estimate import Mode
from bayesreg.results.chunks import chunks
from bayesreg.results.effects.averages import Averages
from bayesreg.results.effects.contrasts import CURVE, Contrast, means_suffice
from bayesreg.results.effects.measures import Measure, measure_of
from bayesreg.results.effects.population import Population
from bayesreg.results.effects.support import FEW_ROWS, Support
from bayesreg.results.effects.values import Spread
from bayesreg.results.posterior import Posterior
from bayesreg.results.selection.clear import is_far_from_zero
from bayesreg.results.summary.table import mean_effective_size
from bayesreg.sampling.mixing import within_tables
from bayesreg.storage.variable_effect import VariableEffect

__all__ = ["VariableEffect", "leading_effects"]

_MOST_VARIABLES, _MOST_LEVELS, _MOST_RANKED = 12, 8, 200
_POINTS, _TRIMMED = 25, 0.025
_MOST_ROWS, _FEWEST_ROWS, _FEWEST_DRAWS = 2000, 400, 1000
_MOST_BASELINE_CELLS = 20_000_000
_TAIL, _SHORTEST_CHAIN = 0.025, 10


def leading_effects(support: Support, importance: Floats, mode: Mode | None) -> list[VariableEffect]:
    """Any treatment, and then by the terms' `importance`. What has an obstacle is left out."""
    posterior, found = support.posterior, []
    with warnings.catch_warnings(action="ignore", category=BayesregWarning), suppress(BayesregError):
        effects = _Effects(measure_of(posterior), mode)
        for name, rests_on_few in _ranked(support, importance).items():
            with suppress(BayesregError):
                found.append(effects.of(Variable(posterior.design.encoder, name), rests_on_few))
    return found


def _ranked(support: Support, importance: Floats) -> dict[str, bool]:
    """The table's columns, and whether the best term of each rests on a few rows."""
    design, terms = support.posterior.design, support.terms
    order = np.lexsort([-importance, support.rests_on_few])
    found: dict[str, bool] = {}
    for term in support.term_of[list(design.treatment)]:
        found |= dict.fromkeys(design.encoder.sources_of(terms.variables[term]), support.rests_on_few[term])
    most = len(found) + _MOST_VARIABLES
    for term in order[terms.having(~design.constant)[order]]:
        for name in design.encoder.sources_of(terms.variables[term]):
            if len(found) == most:
                return found
            found.setdefault(name, support.rests_on_few[term])
    return found


@dataclass(frozen=True, eq=False)
class _Effects:
    """What the variables share. Each pair of `Averages` is of the draws and of the mode."""

    measure: Measure
    mode: Mode | None

    @property
    def posterior(self) -> Posterior:
        return self.measure.posterior

    def of(self, variable: Variable, rests_on_few: bool) -> VariableEffect:
        spread, design = Spread.of(self.posterior, variable), self.posterior.design
        change, values = spread.change()
        is_logged = self.measure.is_curved and logarithm(design.encoder.outcome)
        is_count = self.measure.degree == math.inf and not self.measure.is_curved
        kind = "ratio" if is_logged or is_count else "difference"
        if len(values) > _MOST_LEVELS:
            values = self._extreme_levels(spread, values, kind)
        try:
            contrast, table = self._table(variable, values, kind)
        except BayesregError:  # under log1p, an average can be below zero
            contrast, table = self._table(variable, values, kind := "difference")
        is_signed = bool(design.column_signs[variable.columns(variable.terms)].any())
        table["clear"], table["close_call"] = _verdicts(contrast, is_signed=is_signed)
        is_curved = _is_curved(variable)
        curve = None
        if change in ("step", "factor") and is_curved:
            with suppress(BayesregError):
                curve = self._table(variable, spread.grid(_POINTS, _TRIMMED), CURVE)[1]
        is_even = self.measure.is_straight
        if kind == "ratio":
            is_even = bool(self.measure.exponent) and variable.is_additive
        labels = variable.labels(values)
        start, *ends = (labels.astype(str) if variable.is_date else labels).tolist()
        return VariableEffect(
            variable=variable.name,
            change=change,
            start=start,
            ends=tuple(ends),
            size={"step": np.ptp(values), "factor": values[1] / (values[0] or 1)}.get(change),
            counts=tuple(spread.count(values)) if change in ("levels", "two values") else (),
            levels=len(variable.levels),
            kind=kind,
            measure=self.measure.name,
            until=getattr(self.measure, "until", None),
            table=table,
            curve=curve,
            interacts_with=variable.partners,
            rests_on_few=rests_on_few,
            is_even=is_even and not is_curved,
            is_date=variable.is_date,
        ).plain()

    def _table(self, variable: Variable, values: Floats, kind: str) -> tuple[Contrast, pd.DataFrame]:
        of_draws, of_mode = self._averages(variable, kind)
        contrast = Contrast(of_draws, Setting(variable, values), kind)
        table = contrast.table(1 - 2 * _TAIL, of_mode)
        names = ["value"] if kind == CURVE else ["from", "to"]
        names += ["level"] * (self.measure.levels is not None)
        table = table.set_axis(table.index.set_names(names)).reset_index()
        dates = [name for name in names if name != "level" and variable.is_date]
        return contrast, table.astype(dict.fromkeys(dates, str))

    def _extreme_levels(self, spread: Spread, values: Floats, kind: str) -> Floats:
        """The first, and then the lowest and the highest few of those that have enough rows."""
        variable, counts = spread.variable, np.array(spread.count(values[1:]))
        order = np.argsort(-counts, kind="stable")
        enough = order[: np.sum(counts >= FEW_ROWS) or _MOST_LEVELS - 2]
        others = values[1:][enough if variable.is_additive else enough[:_MOST_RANKED]]
        averages = self._of_means[0] if variable.is_additive else self._averages(variable, kind)[0]
        parts = (Setting(variable, others[some]) for some in chunks(len(others), 1 + len(values) // 256))
        heights = np.concatenate([averages.linear(each)[0].mean(axis=1) for each in parts])
        others, few = others[np.argsort(heights, kind="stable")], _MOST_LEVELS // 2 - 1
        return np.append(values[0], np.delete(others, np.arange(few, len(others) - few)))

    def _averages(self, variable: Variable, kind: str) -> tuple[Averages, Averages | None]:
        if means_suffice(self.measure, variable, kind):
            return self._of_means
        refuse(self.posterior.design.rows_obstacle("An effect"))
        shared = self._of_rows[0]
        rows = shared.rows.in_any_cluster(variable)
        return self._of_rows if rows is shared.rows else self._with_mode(replace(shared, rows=rows))

    @cached_property
    def _of_means(self) -> tuple[Averages, Averages | None]:
        return self._with_mode(Averages(self.measure, Population.of_means(self.posterior)))

    @cached_property
    def _of_rows(self) -> tuple[Averages, Averages | None]:
        """Under a link, a large table has a fixed sample of its rows, and then of the draws."""
        posterior, measure = self.posterior, self.measure
        rows = Population.of_training(posterior)
        if not measure.is_straight:
            rows = _sampled(rows, posterior, max(_FEWEST_ROWS, _MOST_ROWS // measure.cost))
            cells = len(rows.weights) * measure.cost * posterior.count
            step = min(-(-cells // BATCH_CELLS), max(1, posterior.count // _FEWEST_DRAWS))
            if posterior.family.is_partial:  # each draw's baseline takes a pass over all the rows
                wanted = max(_MOST_BASELINE_CELLS // posterior.design.n, _FEWEST_DRAWS // 4)
                step = max(step, posterior.count // wanted)
            measure = replace(measure, posterior=posterior.thinned(step))
        return self._with_mode(Averages(measure, rows))

    def _with_mode(self, averages: Averages) -> tuple[Averages, Averages | None]:
        return averages, None if self.mode is None else averages.at_mode(self.mode)


def _sampled(rows: Population, posterior: Posterior, most: int) -> Population:
    """One row for each equal share of the weight, in the order of their predictions, which evens it out."""
    (X, offset, *_), weights = rows.predictors, rows.weights
    if len(weights) <= most:
        return rows
    batches = chunks(len(weights), X.shape[1], least=BATCH_CELLS // X.shape[1])
    linear = np.concatenate([X[some] @ posterior.mean for some in batches]) + (
        0 if offset is None else offset
    )
    order = np.lexsort([linear, rows.strata])
    marks = (np.arange(most) + 0.5) / most * weights.sum()
    chosen, repeats = np.unique(order[np.searchsorted(np.cumsum(weights[order]), marks)], return_counts=True)
    return replace(rows.take(chosen), weights=repeats.astype(float))


def _verdicts(contrast: Contrast, *, is_signed: bool) -> tuple[Mask, Mask]:
    """Whether each effect is clear, and whether two Monte Carlo errors could change that."""
    posterior = contrast.averages.posterior
    draws = np.log(contrast.by_row.T) if contrast.kind == "ratio" else contrast.by_row.T
    beyond = np.minimum(np.mean(draws >= 0, axis=0), np.mean(draws <= 0, axis=0))

    def is_clear(tail: Floats | float) -> Mask:
        tail = np.clip(tail, 1e-9, 0.49)
        return (beyond < tail) & (is_far_from_zero(draws, 1 - 2 * tail) if is_signed else True)

    by_chain, sizes = draws.reshape(*posterior.shape, -1), np.zeros(1)
    if posterior.shape[1] >= _SHORTEST_CHAIN:
        with np.errstate(all="ignore"):  # an effect that is always zero has no effective size
            sizes = mean_effective_size(within_tables(by_chain, posterior.tables))
    error = np.sqrt(_TAIL * (1 - _TAIL) / np.where(sizes > 0, sizes, len(draws)))
    lower, upper = np.quantile(draws, [_TAIL, 1 - _TAIL], axis=0)
    clear = ((lower > 0) | (upper < 0)) & (is_far_from_zero(draws, 1 - 2 * _TAIL) if is_signed else True)
    return clear, is_clear(_TAIL + 2 * error) != is_clear(_TAIL - 2 * error)


def _is_curved(variable: Variable) -> bool:
    """Whether the linear predictor is anything but a straight line in it."""
    expressions, own = variable.encoder.expressions, set(variable.factors)
    is_squared = any(len(own.intersection(term)) > 1 for term in variable.terms)
    nodes = [
        each.node for each in (*(expressions[name] for name in own & expressions.keys()), *variable.offsets)
    ]
    return is_squared or not all(_is_straight(node, variable.name) for node in nodes)


def _is_straight(node: Node, name: str) -> bool:
    if not isinstance(node, Call) or name not in columns_of(node):
        return True
    uses = [name in columns_of(each) for each in node.arguments]
    is_scaling = (node.function == "Mult" and not all(uses)) or (node.function == "Div" and not uses[1])
    keeps = is_scaling or node.function in ("I", "center", "scale", "Add", "Sub", "UAdd", "USub")
    return keeps and all(_is_straight(each, name) for each in node.arguments)
