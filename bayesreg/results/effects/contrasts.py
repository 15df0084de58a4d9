"""A variable's effect and its curve, as draws and as tables."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayesreg._util.types import Floats
from bayesreg.encoding.setting import Setting, Variable
from bayesreg.errors import BayesregError, ComputationError
from bayesreg.results.effects.averages import Averages
from bayesreg.results.effects.measures import Measure, measure_of
from bayesreg.results.effects.population import Population
from bayesreg.results.effects.values import Spread
from bayesreg.results.posterior import Posterior, tails
from bayesreg.results.prediction.new_rows import is_dominated, mean_and_quantiles

if TYPE_CHECKING:
    from xarray import DataArray

CURVE = "curve"  # the `kind` that contrasts nothing

_POINTS = 50


def check_kind(kind: Any) -> None:
    if not isinstance(kind, str) or kind not in ("difference", "ratio"):
        raise BayesregError(f'kind must be "difference" or "ratio", not {kind!r}.')


def asked(
    posterior: Posterior, name: Any, values: Any, by: Any, kind: str, data: Any, until: Any
) -> Contrast:
    """From the arguments of `Fit.effect` or `Fit.curve`."""
    measure, variable = measure_of(posterior, until), Variable.named(posterior.design.encoder, name)
    if data is not None:
        rows = Population.of_table(posterior, data, by, needs_noise=measure.is_curved)
    elif by is None and means_suffice(measure, variable, kind):
        rows = Population.of_means(posterior)
    elif posterior.design.data is None:
        raise BayesregError(
            f"This {'curve' if kind == CURVE else 'effect'} is an average over rows, and the fit does not "
            "hold its own. Give the rows to average over, as data=."
        )
    else:
        rows = Population.of_training(posterior, by)
    if values is None:
        spread = Spread.of(posterior, variable, None if data is None else rows)
        chosen = spread.grid(_POINTS) if kind == CURVE else spread.change().values
    elif len(chosen := variable.read(values)) < 2 and kind != CURVE:
        raise BayesregError("An effect needs two values or more: the one to start from, and then the others.")
    return Contrast(Averages(measure, rows.in_any_cluster(variable)), Setting(variable, chosen), kind)


def means_suffice(measure: Measure, variable: Variable, kind: str) -> bool:
    """Whether one row at the columns' means gives the same answer as all the rows."""
    encoder = variable.encoder
    cancels = measure.is_straight if kind == "difference" else kind == "ratio" and bool(measure.exponent)
    if cancels and variable.is_additive:
        return True
    if measure.posterior.design.data is not None or not measure.is_straight or variable.offsets:
        return False
    if not cancels and (encoder.clusterings or encoder.has_offset):
        return False
    for term in variable.varying_terms:  # whose mean must be that of one other term, times a constant
        others = [name for name in term if encoder.sources_of((name,)) != (variable.name,)]
        is_sloped = any(each.slope == term for each in encoder.clusterings)
        if is_sloped or others[1:] or others[0] in variable.factors or not encoder.has_own_term(others[0]):
            return False
    return True


@dataclass(frozen=True, eq=False)
class Contrast:
    """The averages at each value against those at the first or, if the `kind` is `CURVE`, as they are."""

    averages: Averages
    setting: Setting
    kind: str

    @cached_property
    def draws(self) -> Floats:
        """By group, value, level and draw."""
        found, name = self.averages.of(self.setting), self.averages.measure.name
        if not np.isfinite(found).all():
            raise ComputationError(
                f"The {name} overflows at these values of {self.setting.variable.name!r}, in some rows and "
                "draws. Give other values=, or other rows as data=."
            )
        if self.kind == "ratio" and found.min() <= 0:
            raise ComputationError(
                f"A ratio needs the {name} to be above zero, and in some draws it is not. "
                'Use kind="difference".'
            )
        if self.kind == CURVE:
            return found
        return found[:, 1:] / found[:, :1] if self.kind == "ratio" else found[:, 1:] - found[:, :1]

    @property
    def by_row(self) -> Floats:
        """By row of the table, and draw."""
        return self.draws.reshape(-1, self.draws.shape[-1])

    def table(self, prob: float, at_mode: Averages | None, no_mode: str = "") -> pd.DataFrame:
        probs, draws, measure = tails(prob), self.by_row, self.averages.measure
        no_mean, (mean, median, lower, upper) = self.averages.no_mean, mean_and_quantiles(draws, probs).T
        if not no_mean and self._is_dominated():
            no_mean = "A single draw would decide the mean."
        columns = {"median": median} if no_mean else {"mean": mean}
        columns |= {"lower": lower, "upper": upper}
        if self.kind != CURVE:
            columns["p_increase"] = np.mean(draws > (self.kind == "ratio"), axis=1)
        if at_mode is not None:
            try:
                columns["map"] = Contrast(at_mode, self.setting, self.kind).by_row[:, 0]
            except ComputationError as failure:
                no_mode = str(failure)
        table = pd.DataFrame(columns, self._index())
        what = {"difference": "differences in ", "ratio": "ratios of ", CURVE: ""}[self.kind]
        notes = [
            f"These are {what}the {measure.name}, averaged over the rows.",
            no_mean and f"{no_mean} The posterior median stands in the mean's place.",
            no_mode and f"There is no map column. {no_mode}",
        ]
        table.attrs = {"measure": measure.name, "notes": list(filter(None, notes))}
        return table

    def as_array(self) -> DataArray:
        import xarray as xr

        (chains, length), axes = self.averages.posterior.shape, self._axes()
        coords = {"chain": np.arange(chains), "draw": np.arange(length)}
        coords |= {dim: labels.to_numpy() for dim, labels in axes.items()}
        values = self.by_row.T.reshape(tuple(map(len, coords.values())))
        array = xr.DataArray(values, coords, list(coords), name=self.kind)
        array = array if self.kind == CURVE else array.assign_coords({"from": self._labels[0]})
        return array.assign_attrs(measure=self.averages.measure.name)

    def _is_dominated(self) -> bool:
        """A difference that is mostly exactly zero, as under a point mass, has a mean all the same."""
        if self.averages.measure.degree <= 1 and self.kind != "ratio":
            return False
        sizes = np.abs(self.by_row)
        return bool(np.any(is_dominated(sizes) & (np.median(sizes, axis=1) > 0)))

    @property
    def _labels(self) -> pd.Index:
        return self.setting.variable.labels(self.setting.values)

    def _axes(self) -> dict[str, pd.Index]:
        values = {"value": self._labels} if self.kind == CURVE else {"to": self._labels[1:].rename("to")}
        axes = {"group": self.averages.rows.labels, **values, "level": self.averages.measure.levels}
        return {dim: labels for dim, labels in axes.items() if labels is not None}

    def _index(self) -> pd.Index:
        axes = self._axes()
        parts = list(axes.values())
        if self.kind != CURVE:
            parts.insert(list(axes).index("to"), self._labels[:1].rename("from"))
        if len(parts) == 1:
            return parts[0]
        # Levels in their own order, so that pandas takes the rows to be sorted.
        codes = np.indices(tuple(map(len, parts))).reshape(len(parts), -1)
        names = [each.name for each in parts]
        names[0] = f"own {names[0]}" if names[0] in names[1:] else names[0]
        return pd.MultiIndex(parts, codes, names=names)
