import math
import re

import arviz_stats
import numpy as np
import pytest
import xarray as xr

import bayesreg as br
from bayesreg.results.summary import table as summary

pytestmark = pytest.mark.filterwarnings("error")


def altered(fit, change):
    idata = fit.idata.copy(deep=True)
    change(idata)
    return br.Fit(fit._regression, idata, fit.sampling)


def test_a_good_fit_is_quiet(make):
    fit = make(draws=1000, check=True)
    found, table = fit.diagnostics(), fit.summary()
    assert found.converged
    assert found.max_r_hat == table["r_hat"].max()
    assert found.min_ess == table[["ess_bulk", "ess_tail"]].min(axis=None)


def test_a_short_run_names_a_parameter_and_a_cure_that_works(make):
    with pytest.warns(br.ConvergenceWarning, match=r"sample size is \d+ for \S+ .*draws=\d+") as caught:
        make(draws=40, check=True)
    assert caught[0].filename.endswith("conftest.py")
    assert make(draws=int(re.search(r"draws=(\d+)", str(caught[0].message))[1])).diagnostics().converged


def test_one_chain_is_told_to_run_more(make):
    with pytest.warns(br.ConvergenceWarning, match="one chain gives no R-hat.*chains=4"):
        found = make(chains=1, draws=2000, check=True).diagnostics()
    assert math.isnan(found.max_r_hat)
    assert found.min_ess > 400


@pytest.mark.parametrize(("chains", "draws"), [(1, 1), (4, 1), (2, 3), (2, 4)])
def test_a_handful_of_draws_still_shows_and_predicts(make, chains, draws):
    with pytest.warns(br.ConvergenceWarning, match="draws=") as caught:
        fit = make(chains=chains, draws=draws, check=True)
    assert "nan" not in str(caught[0].message)
    assert "cannot be trusted" in repr(fit)
    assert np.isfinite(fit.compare()["mean"]).all()
    assert np.isfinite(fit.predict()).all(axis=None)


def test_divergences_are_counted(fit):
    def diverge(idata):
        idata["sample_stats"] = xr.Dataset({"diverging": (("chain", "draw"), np.eye(4, 1000, dtype=bool))})

    found = altered(fit, diverge).diagnostics()
    assert (found.converged, found.divergences) == (False, 4)
    assert re.search('4 of 4,000 draws diverged.*engine="gibbs"', found.message)


@pytest.mark.parametrize("fault", ["shifted", "wider", "slow", "stuck"])
def test_the_screen_finds_one_bad_coefficient_among_many(wide_fit, fault, monkeypatch):
    def spoil(idata):
        values = idata["posterior"]["beta"].to_numpy()[..., 77]
        if fault == "shifted":
            values[2] += values.std()
        elif fault == "wider":
            values[2] *= 4
        elif fault == "slow":
            values[:] = np.repeat(values[:, ::25], 25, axis=1)
        else:
            values[:] = values[:, :1]

    widths, table = [], summary._table
    monkeypatch.setattr(
        summary, "_table", lambda values, _: widths.append(values.shape[2]) or table(values, _)
    )
    found = altered(wide_fit, spoil).diagnostics(screen=True)
    assert not found.converged
    assert "beta[x77]" in found.message
    assert sum(widths) <= 20


def test_a_chain_that_lingers_beyond_the_5_percent_quantile_fails(fit):
    def linger(idata):
        """The lowest twentieth of each chain's draws come in three runs."""
        rng = np.random.default_rng(0)
        for chain in idata["posterior"]["beta"].to_numpy()[..., 0]:
            ascending = np.sort(chain)
            lowest, rest = rng.permutation(ascending[:50]), rng.permutation(ascending[50:])
            chain[:] = np.insert(rest, np.repeat([150, 450, 750], [17, 16, 17]), lowest)

    slow = altered(fit, linger)
    draws, found = slow.idata["posterior"]["beta"].isel(coef=0), slow.diagnostics()
    assert arviz_stats.ess(draws, method="tail", prob=(0.11, 0.89)) > 400
    assert found.min_ess == pytest.approx(float(arviz_stats.ess(draws, method="tail", prob=(0.05, 0.95))))
    assert not found.converged
    assert "effective sample size" in found.message
