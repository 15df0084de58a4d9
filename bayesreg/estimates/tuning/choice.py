"""What the rows decided about the prior, before or beside its sampling."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Choice:
    rule: str | None = None  # that chose the strength
    sigma: float | None = None  # at which a cross-validated penalty was converted
