"""ArviZ's scores, which also say what they are scores for. Importing this imports ArviZ."""

from __future__ import annotations

from dataclasses import dataclass

from arviz_stats.utils import ELPDDataLOO, ELPDDataLOOKFold


@dataclass(kw_only=True, repr=False)
class _Purpose:
    """`predicts` is "new rows" or "new clusters". With clusters, `note` says it in a sentence."""

    predicts: str = "new rows"
    note: str = ""

    def __str__(self) -> str:
        return "\n\n".join(filter(None, [self.note, super().__str__()]))


@dataclass(kw_only=True, repr=False)
class LooScore(_Purpose, ELPDDataLOO):
    pass


@dataclass(kw_only=True, repr=False)
class KFoldScore(_Purpose, ELPDDataLOOKFold):
    pass
