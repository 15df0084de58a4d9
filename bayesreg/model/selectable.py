"""The groups that can be exactly zero, because their block's prior has a point mass."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesreg._util.types import Floats, Indices, Mask
from bayesreg.design.design import Design
from bayesreg.design.group_names import group_names
from bayesreg.model.block import Block


@dataclass(frozen=True, eq=False)
class Selectable:
    """They make the dimension `coef_group`. Every other column is in every model."""

    design: Design
    groups: Indices  # their places among the design's

    @classmethod
    def of(cls, design: Design, blocks: Sequence[Block]) -> Selectable:
        is_selectable = np.zeros(len(design.groups.sizes), dtype=bool)
        for block in blocks:
            is_selectable[block.group_span] = block.prior.has_point_mass
        return cls(design, np.flatnonzero(is_selectable))

    @cached_property
    def names(self) -> list[str]:
        every = group_names(self.design) if len(self.groups) else []
        return [every[group] for group in self.groups]

    @property
    def noun(self) -> str:
        """What the prior takes whole."""
        if self.design.labels is None:
            return "column"
        return "term" if set(self.names) <= set(self.design.encoder.term_names) else "group"

    @cached_property
    def of_columns(self) -> Indices:
        """Each column's place among them, or −1."""
        places = np.full(len(self.design.groups.sizes) + 1, -1)  # the last is for a column in no group
        places[self.groups] = np.arange(len(self.groups))
        return places[self.design.column_groups]

    @property
    def has_column(self) -> Mask:
        return self.of_columns >= 0

    def having(self, columns: Mask) -> Mask:
        """Whether each has any of these columns."""
        return np.isin(np.arange(len(self.groups)), self.of_columns[columns])

    def column_probabilities(self, probabilities: Floats) -> Floats:
        """That each coefficient is not zero, from each group's."""
        return np.append(probabilities, 1.0)[self.of_columns] * ~self.design.constant
