"""What the groups of a design are called."""

from __future__ import annotations

import numpy as np

from bayesreg.design.by_column import term_spans
from bayesreg.design.design import Design
from bayesreg.design.groups import Groups

_MOST_IN_NAME = 3


def group_names(design: Design) -> list[str]:
    """Each is named by the terms that lie whole within it, and by its other columns."""
    if design.labels is None:
        return design.names_of(design.penalized)
    names = np.array(design.names, dtype=object)
    for name, columns in term_spans(design.encoder).items():
        if len(set(design.labels[columns])) == 1:
            names[columns] = name
    shrunk = np.flatnonzero(design.is_shrunk)
    members = (shrunk[each] for each in Groups(design.column_groups[shrunk]).members)
    return [_joined(list(dict.fromkeys(names[columns]))) for columns in members]


def _joined(parts: list[str]) -> str:
    if len(parts) > _MOST_IN_NAME + 1:
        parts[_MOST_IN_NAME:] = [f"{len(parts) - _MOST_IN_NAME:,} more"]
    return " + ".join(parts)
