"""What the Gibbs sampler and NUTS both take and give."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from bayesreg._util.types import Floats
from bayesreg.model import Regression
from bayesreg.sampling.multimodal import Survey
from bayesreg.sampling.settings import Sampling, Settings

if TYPE_CHECKING:
    from bayesreg.sampling.gibbs.state import Position


class FinishedChains(NamedTuple):
    posterior: dict[str, Floats]
    statistics: dict[str, Any]  # each as xarray takes a variable
    sampling: Sampling
    ends: tuple[Position, ...] = ()  # where each Gibbs chain stopped


type Engine = Callable[[Regression, Survey, Settings], FinishedChains]
