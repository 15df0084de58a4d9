"""Fill Numba's cache with every kernel, family and prior. `make test` runs this first."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pandas as pd
from scipy import sparse

import bayesreg as br
from tests.correctness.grid import COUNTS, FAMILIES, PRIORS, accelerators

SHORT_RUN = {"draws": 4, "chains": 1, "thin": 1, "seed": 0, "check": False, "progress": False}
RNG = np.random.default_rng(0)
TALL, WIDE = RNG.standard_normal((60, 3)), RNG.standard_normal((10, 20))


def fit(X, family, kernel, prior=None):
    prior = prior or br.ConjugateNormal(1.0)
    br.fit(X, np.arange(X.shape[0]) % 2, prior=prior, family=family, kernel=kernel, **SHORT_RUN)


def fit_clusters(kernel):
    rows = np.arange(len(WIDE))
    table = pd.DataFrame(WIDE).add_prefix("x").assign(y=rows % 2, site=rows % 3)
    br.fit("y ~ . + (1 | site)", table, prior=br.ConjugateNormal(1.0), kernel=kernel, **SHORT_RUN)


def every_kernel_of(label):
    for X in (TALL, WIDE):
        for kernel in accelerators(label, br.ConjugateNormal, wide=X is WIDE):
            fit(X, FAMILIES[label], kernel)
    fit(WIDE, FAMILIES[label], "sparse", br.Horseshoe(1.0))
    fit(WIDE, FAMILIES[label], "collapsed", br.SpikeAndSlab())


def least_squares_and_priors():
    every_kernel_of("gaussian")
    for prior in [kind() for kind in PRIORS] + [br.Horseshoe(slab=1), br.SpikeAndSlab(br.ParkCasella())]:
        br.fit(WIDE, RNG.standard_normal(len(WIDE)), prior=prior, kernel="collapsed", **SHORT_RUN)
    fit_clusters("transport")


def latent_weights():
    every_kernel_of("student-t")
    every_kernel_of("bernoulli")
    fit_clusters("block")


def nonzeros():
    X = sparse.csr_array(TALL * (TALL > 1))
    for family in (br.Gaussian(), br.StudentT(), br.Poisson()):
        fit(X, family, "auto")


def general():
    for family in (*COUNTS.values(), *FAMILIES.values()):
        fit(TALL, family, "newton")
    fit(TALL, br.Poisson(), "newton", br.SpikeAndSlab())
    rows = np.arange(len(TALL))
    table = pd.DataFrame({"x": TALL[:, 0], "y": rows % 3, "site": rows % 4})
    br.fit("y ~ x", table, family=br.Ordinal(), **SHORT_RUN)
    br.fit("Surv(y, event) ~ x + (1 | site)", table.assign(event=rows % 5 > 0), **SHORT_RUN).checks()


if __name__ == "__main__":
    # The parts share no kernel. The shortest goes to whichever process is free first.
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        parts = (latent_weights, least_squares_and_priors, general, nonzeros)
        for future in [pool.submit(part) for part in parts]:
            future.result()
