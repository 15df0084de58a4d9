"""Every family × prior × kernel, with σ and the strength each fixed or learned."""

import functools
import itertools
import zlib
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

import bayesreg as br
from bayesreg import families, priors
from bayesreg.model_options import ModelOptions
from bayesreg.sampling.gibbs.kernels import KERNELS
from tests.correctness.verdict import SEED

FAMILIES = {"gaussian": br.Gaussian(), "student-t": br.StudentT(4), "bernoulli": br.Bernoulli()}
COUNTS = {"poisson": br.Poisson(), "negative-binomial": br.NegativeBinomial(br.Gamma(4, 2))}
PRIORS = tuple(priors.PRIORS.values())
SLABS = (br.GroupLasso, br.ParkCasella, br.ConjugateNormal)
HYPERPRIORS = (
    br.Gamma(3, 2.5),
    br.GammaOnSquare(1.5, 1.2),
    br.InverseGammaOnSquare(2, 1.5),
    br.HalfNormal(1.3),
    br.HalfCauchy(0.8),
)


GENERAL = ["newton", "hamiltonian"]


@functools.cache
def kernels(family, prior, *, wide=False, clustered=False, fixed=False):
    """The names of those that the registry offers for such a model, whose strength may be `fixed`."""
    rows = np.arange(12)
    table = pd.DataFrame(np.random.default_rng(0).standard_normal((12, 20 if wide else 3))).add_prefix("x")
    family = families.FAMILIES[family]()
    left = {"binomial": "y | trials(n)", "cox": "Surv(n, y)"}.get(family.label, "y")
    formula = f"{left} ~ . - n + (1 | site)" if clustered else f"{left} ~ . - n - site"
    options = ModelOptions(prior=prior().with_strength(1.0) if fixed else prior(), family=family)
    regression = options.regression(formula, table.assign(y=rows % 2, site=rows % 3, n=2))
    return list(
        dict.fromkeys(
            kind.name for kind in KERNELS if kind.reads(regression) and not kind.unmet_need(regression)
        )
    )


def is_fixed(prior):
    return isinstance(prior.strength, int | float)


def accelerators(*model, **shape):
    return [name for name in kernels(*model, **shape) if name not in (*GENERAL, "stretching")]


class Case(NamedTuple):
    family: str
    kind: type
    learns_sigma: bool
    learns_strength: bool
    turn: int  # rotates the hyperpriors and the designs through the grid
    is_regularized: bool = False

    def __str__(self):
        learned = ["sigma"] * self.learns_sigma + ["strength"] * self.learns_strength
        return "-".join(
            [self.family, *["regularized"] * self.is_regularized, self.kind.label, *(learned or ["fixed"])]
        )

    @property
    def prior(self):
        choices = (*HYPERPRIORS, *[br.R2(2, 3)] * 2 * hasattr(self.kind(), "lam"))
        strength = choices[self.turn % len(choices)] if self.learns_strength else 0.8
        if self.kind is br.ElasticNet:
            return self.kind(strength, br.Gamma(2, 1.5) if self.learns_sigma == self.learns_strength else 0.6)
        if self.kind is br.AdaptiveLasso:
            return self.kind(
                strength, br.Pareto(1.5, 2) if self.learns_sigma == self.learns_strength else 2.5
            )
        if self.kind is br.SpikeAndSlab:
            is_full = self.learns_strength and self.sigma != 1.3
            slab = SLABS[0 if is_full else 1 + self.turn % 2]
            return self.kind(slab(strength), br.Beta(5, 2) if is_full or self.turn % 3 == 0 else 0.7)
        return self.kind(strength, slab=0.9) if self.is_regularized else self.kind(strength)

    @property
    def sigma(self):
        if self.family == "bernoulli" or self.family in COUNTS:
            return None
        return HYPERPRIORS[(self.turn // 2 + 2) % len(HYPERPRIORS)] if self.learns_sigma else 1.3

    def generator(self, *more):
        return np.random.default_rng([SEED, zlib.crc32(repr((str(self), *more)).encode())])


CASES = [
    Case(*parts, turn + turn // 4)
    for turn, parts in enumerate(itertools.product(FAMILIES, PRIORS, (True, False), (True, False)))
    if not (parts[0] == "bernoulli" and parts[2])
]
CASES += [
    case._replace(turn=case.turn + 1, is_regularized=True) for case in CASES if case.kind is br.Horseshoe
]


def marked(*values, quick, otherwise=pytest.mark.slow):
    name = "-".join(value.label if value in PRIORS else str(value) for value in values)
    return pytest.param(*values, id=name, marks=() if quick else otherwise)
