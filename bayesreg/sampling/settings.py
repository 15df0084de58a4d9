"""What is asked of a sampler, and the record of what it did."""

from __future__ import annotations

import secrets
from dataclasses import dataclass
from typing import Any

from bayesreg._util.checks import whole
from bayesreg._util.resources import available_cores
from bayesreg.errors import BayesregError

ENGINES = ("auto", "gibbs", "nuts")


def kernel_names() -> list[str]:
    from bayesreg.sampling.gibbs.kernels import KERNELS

    return list(dict.fromkeys(kernel.name for kernel in KERNELS))


@dataclass(frozen=True)
class Settings:
    """The sampling options of `fit`, checked. A seed of None becomes a fresh one."""

    engine: str = "auto"
    kernel: str = "auto"
    draws: int = 1000
    chains: int = 4
    tune: int | None = None
    thin: int | None = None
    cores: int | None = None
    seed: Any = None
    progress: bool = True
    seeks_modes: bool = True
    tables: int | None = None  # that a fold imputes, if fewer than a fit's will do

    def __post_init__(self) -> None:
        for name, choices in (("engine", ENGINES), ("kernel", ("auto", *kernel_names()))):
            if (value := getattr(self, name)) not in choices:
                raise BayesregError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
        if self.engine == "nuts" and (self.kernel != "auto" or self.thin is not None):
            raise BayesregError(
                'kernel and thin belong to engine="gibbs" (--engine gibbs). Leave them out with NUTS.'
            )
        if self.seed is None:
            object.__setattr__(self, "seed", secrets.randbits(31))
        for name, least in (("draws", 1), ("chains", 1), ("seed", 0), ("tune", 0), ("thin", 1), ("cores", 1)):
            value = getattr(self, name)
            if value is None and name not in ("draws", "chains"):
                continue
            object.__setattr__(self, name, whole(name, value, least))

    @classmethod
    def like(cls, sampling: Sampling) -> Settings:
        """For fitting a similar model as well as this run did."""
        engine = sampling.engine if sampling.engine in ENGINES else "auto"
        thin = sampling.thin if sampling.thin > 1 else None
        return cls(engine, draws=sampling.draws, chains=sampling.chains, thin=thin, seed=sampling.seed)

    def record(self, engine: str, *, kernel: str | None, tune: int, thin: int) -> Sampling:
        """Of a run with these settings, and with what the sampler chose."""
        return Sampling(engine, kernel, self.chains, self.draws, tune, thin, self.seed)

    @property
    def threads(self) -> int:
        return min(self.chains, self.cores or available_cores())


@dataclass(frozen=True)
class Sampling:
    """How a fit's draws were made.

    Attributes
    ----------
    engine : {"gibbs", "nuts", "pymc"}
        The last is for draws that were given to `from_idata`.
    kernel
        The Gibbs kernel, or None for another engine.
    chains, draws
        The number of chains, and of draws that each one stored.
    tune
        The sweeps, or NUTS steps, that each chain spent warming up.
    thin
        The sweeps for each stored draw.
    seed
        The seed that was given or, if none was, drawn. It is 0 for "pymc", and fixes only later draws.
    """

    engine: str
    kernel: str | None
    chains: int
    draws: int
    tune: int
    thin: int
    seed: int

    def __str__(self) -> str:
        thinning = f" ({self.thin} sweeps each)" if self.thin > 1 else ""
        seed = "" if self.engine == "pymc" else f"; seed {self.seed}"
        return f"{self._method}; {self.chains} × {self.draws:,} draws{thinning}{seed}"

    @property
    def _method(self) -> str:
        return {"nuts": "NUTS", "pymc": "your own, in PyMC"}.get(self.engine, f"Gibbs, {self.kernel} kernel")
