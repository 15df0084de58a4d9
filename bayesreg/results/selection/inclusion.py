"""The posterior over models that a point mass at zero gives."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayesreg._util.names import counted, listing
from bayesreg._util.text import html_table, html_text, printable, probability, text_table
from bayesreg._util.types import Floats
from bayesreg.results.chunks import chunks
from bayesreg.results.diagnostics.convergence import FEWEST_DRAWS
from bayesreg.results.posterior import Posterior
from bayesreg.results.selection.indicators import any_inclusion, require_indicators
from bayesreg.results.selection.shared_effects import shared_effects

_MOST_MODELS = 100
_MOST_SHOWN, _MOST_SETS_SAID = 20, 5
_FEWEST_VISITS = 20  # to a model, for its probability to be known to within a half or so


@dataclass(frozen=True, eq=False, repr=False)
class Inclusion:
    """Which groups are in the model, under `SpikeAndSlab`. By default each term is a group.

    Unpenalised columns are in every model, and are neither listed nor counted.

    Attributes
    ----------
    groups
        Each group's `probability` of being in, and the Monte Carlo error of that, `mcse`.
    shared
        Sets of groups that stand in for one another: their `members`, and the `probability` that at least
        one is in.
    models
        The 100 most probable models: their `members`, `size` and `probability`, which is their share of the
        draws. With many columns few models are drawn twice, and then that share says little.
    sizes
        The probability of each number of groups, up to the largest that was drawn.
    """

    groups: pd.DataFrame
    shared: pd.DataFrame
    models: pd.DataFrame
    sizes: pd.Series
    _noun: str
    _draws: int

    def __repr__(self) -> str:
        table = text_table(["", *self.groups], self._rows())
        return "\n".join([self._size_in_words(), "", table, "", *map(printable, self._remarks())])

    def _repr_html_(self) -> str:
        table, remarks = html_table(["", *self.groups], self._rows()), map(html_text, self._remarks())
        return f"<div><p>{self._size_in_words()}</p>{table}<p>{'<br>'.join(remarks)}</p></div>"

    def _ranked(self) -> pd.DataFrame:
        return self.groups.sort_values("probability", ascending=False, kind="stable")

    def _rows(self) -> list[list[str]]:
        return [
            [name, f"{p:.3f}", f"{mcse:.3f}"] for name, p, mcse in self._ranked()[:_MOST_SHOWN].itertuples()
        ]

    def _remarks(self) -> list[str]:
        cut = [f"The {_MOST_SHOWN} most probable are shown."] * (len(self.groups) > _MOST_SHOWN)
        return [*cut, *self._shared_in_words(), self._best_in_words()]

    def _size_in_words(self) -> str:
        lower, median, upper = np.searchsorted(self.sizes.cumsum(), [0.025, 0.5, 0.975])
        return (
            f"The model has a median of {median:,} of {counted(len(self.groups), self._noun)} "
            f"(95% interval {lower:,} to {upper:,})."
        )

    def _shared_in_words(self) -> list[str]:
        sentences = [
            f"{listing(members)} share an effect: at least one of these is in, with probability "
            f"{probability(chance)}."
            for members, chance in self.shared[:_MOST_SETS_SAID].itertuples(index=False)
        ]
        if more := len(self.shared) - len(sentences):
            sentences.append(f"fit.inclusion().shared has {counted(more, 'more such set')}.")
        return sentences

    def _has_likeliest_model(self) -> bool:
        return round(self.models["probability"].iloc[0] * self._draws) >= _FEWEST_VISITS

    def _best_in_words(self) -> str:
        if not self._has_likeliest_model():
            return "No one model was drawn often enough to be called the most probable."
        members, _, chance = self.models.iloc[0]
        having = listing(members, _MOST_SHOWN) or f"none of the {self._noun}s"
        return f"The most probable model, at {probability(chance)}, has {having}."


def inclusion(posterior: Posterior) -> Inclusion:
    require_indicators(posterior)
    selectable = posterior.regression.selectable
    names, included = np.array(selectable.names, dtype=object), posterior["included"]
    groups = pd.DataFrame(
        {"probability": posterior.group_inclusion, "mcse": _errors(posterior)}, pd.Index(names, name="group")
    )
    sets = [(tuple(names[each]), any_inclusion(posterior, each)) for each in shared_effects(posterior)]
    shared = pd.DataFrame(sorted(sets, key=lambda each: -each[1]), columns=["members", "probability"])
    sizes = pd.Series(np.bincount(np.count_nonzero(included, axis=1)) / posterior.count, name="probability")
    return Inclusion(
        groups,
        shared.astype({"probability": float}),
        _models(included, names),
        sizes.rename_axis("size"),
        selectable.noun,
        posterior.count,
    )


def _errors(posterior: Posterior) -> Floats:
    chains = posterior.chains["inclusion_probability"]
    if chains.shape[1] < FEWEST_DRAWS:
        return np.full(chains.shape[2], np.nan)
    sds = [chains[..., part].std(axis=(0, 1), ddof=1) for part in chunks(chains.shape[2], posterior.count)]
    return np.concatenate(sds) / np.sqrt(posterior.inclusion_mixing[1])


def _models(included: np.ndarray, names: np.ndarray) -> pd.DataFrame:
    octets = np.ascontiguousarray(np.packbits(included, axis=1))
    _, firsts, counts = np.unique(octets.view(f"V{octets.shape[1]}"), return_index=True, return_counts=True)
    best = np.lexsort([firsts, -counts])[:_MOST_MODELS]
    members = [tuple(names[row != 0]) for row in included[firsts[best]]]
    return pd.DataFrame(
        {"members": members, "size": list(map(len, members)), "probability": counts[best] / len(included)}
    )
