"""What the rows decided about the prior, before or beside its sampling."""

from dataclasses import dataclass

from bayesreg.model import Regression


@dataclass(frozen=True)
class Choice:
    rule: str | None = None  # that chose the strength
    sigma: float | None = None  # at which a cross-validated penalty was converted
    is_default: bool = False  # no prior was named for the last block, so each fold chooses one again
    factors_saw_y: bool = False  # as those of some fits in format 2 did, which no fold can undo

    def has_replaced_default(self, regression: Regression) -> bool:
        return self.is_default and regression.blocks[-1].prior.has_local_rates
