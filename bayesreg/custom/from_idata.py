"""From draws that the user made to a `Fit`, once they are known to be draws of the model."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pymc as pm
import xarray as xr
from pytensor.graph import ancestors

from bayesreg._util.names import listing
from bayesreg.custom.additions import additions
from bayesreg.custom.folds import Builder
from bayesreg.custom.graph import Function, UserModel
from bayesreg.custom.likelihood import OwnModel
from bayesreg.custom.runs import as_one_run
from bayesreg.errors import BayesregError
from bayesreg.families.user import UserLikelihood
from bayesreg.priors.hyperpriors import Jeffreys
from bayesreg.results.fit import Fit
from bayesreg.sampling import Sampling, note_unweighed_modes

_CHECKED_DRAWS = 4
_OF_OTHER_STEPS = ("accept", "nstep_in", "p_jump")  # statistics of Metropolis and slice steps
_AGAIN = "Sample the model again, as it now stands."


def adopt(idata: Any, model: pm.Model, build: Any = None, data: Any = None) -> Fit:
    user = UserModel(model)
    builder = Builder.of(build, data, user)
    idata = as_one_run(idata)
    posterior = _checked_posterior(idata["posterior"].to_dataset(), user)
    idata["posterior"] = posterior
    _require_likelihood(user)
    _require_same_data(idata, user)
    _require_same_model(idata, user)

    regression, sizes = user.built.regression, posterior.sizes
    tune = int(posterior.attrs.get("tuning_steps", 0))
    sampling = Sampling("pymc", None, sizes["chain"], sizes["draw"], tune, thin=1, seed=0)
    if not user.is_extended:
        note_unweighed_modes(regression, idata)
        return Fit(regression, idata, sampling)
    if user.response and user.response not in idata.children.get("observed_data", {}):
        idata["observed_data"] = xr.Dataset({user.response: ("obs", user.responses[user.response])})
    regression = replace(regression, family=_described(user, posterior))
    return Fit(regression, idata, sampling, likelihood=OwnModel(idata, user, builder))


def _checked_posterior(posterior: xr.Dataset, user: UserModel) -> xr.Dataset:
    needed = [
        *user.free,
        *(name for name in ("beta", "beta_scaled", "intercept") if name in user.built.names),
    ]
    if absent := [name for name in dict.fromkeys(needed) if name not in posterior]:
        raise BayesregError(
            f"The posterior lacks {listing(map(repr, absent))}. It must be of this model, and keep every "
            "free variable, beta, beta_scaled and the intercept."
        )
    known = set(user.model.named_vars)
    if user.built.regression.has_point_mass:
        # Gibbs gives each group's chance given the rest. The indicator has the same mean, with more noise.
        known.add("inclusion_probability")
        if "inclusion_probability" not in posterior:
            posterior = posterior.assign(inclusion_probability=posterior["included"].astype(float))
    if strays := [str(name) for name in posterior if name not in known]:
        if unknown := [name for name in strays if not name.endswith("__")]:  # which are transformed values
            raise BayesregError(
                f"The posterior has {listing(map(repr, unknown))}, and the model does not. {_AGAIN}"
            )
        posterior = posterior.drop_vars(strays)
    if not all({"chain", "draw"} <= set(each.dims) and each.size for each in posterior[needed].values()):
        raise BayesregError("The posterior must have draws, along the dimensions chain and draw.")
    if posterior["coef"].to_numpy().tolist() != list(user.built.regression.design.names):
        raise BayesregError(f"The posterior's coefficients are not the model's. {_AGAIN}")
    if wrong := [name for name in needed if not np.isfinite(posterior[name]).all()]:
        raise BayesregError(f"Some draws of {wrong[0]!r} are not finite, so the sampler failed.")
    return posterior.transpose("chain", "draw", ...)


def _require_likelihood(user: UserModel) -> None:
    if not any(name not in user.free for name in user.informative) and not user.observed:
        raise BayesregError('Nothing in this model is observed. Add a likelihood that uses model["mu"].')
    if not user.informative:
        raise BayesregError('Nothing in this model depends on the coefficients. Use model["mu"] in it.')
    # A latent variable's use of σ is not enough, since the likelihood then stays positive as σ goes to 0.
    own = (each for name, each in (user.observed | user.potentials).items() if name not in user.built.names)
    is_used = user.built.has_likelihood or any(user.depends(each, ["sigma"]) for each in own)
    if isinstance(user.built.regression.sigma, Jeffreys) and not is_used:
        raise BayesregError(
            'Your likelihood does not use model["sigma"], which has the Jeffreys() prior, so the posterior '
            "is improper. For a likelihood with no σ, build the model with a family that has none, such as "
            "Poisson(), or with sigma=1. If σ scales only latent variables, give it a proper prior, such as "
            "sigma=br.HalfNormal(1)."
        )


def _require_same_data(idata: xr.DataTree, user: UserModel) -> None:
    changed = [name for name, values in user.built.data.items() if not _same(values, user.data[name])]
    if changed:
        raise BayesregError(
            f"{listing(map(repr, changed))} in the model is no longer what build_model put there. Undo "
            "pm.set_data, or build the model from the new data."
        )
    for group, values in (("constant_data", user.data), ("observed_data", user.responses)):
        for name, stored in idata[group].data_vars.items() if group in idata.children else ():
            if name in values and not _same(stored.to_numpy(), values[name]):
                raise BayesregError(
                    f"The model's {name!r} differs from the one that was sampled. Undo pm.set_data, or "
                    "sample again."
                )


def _require_same_model(idata: xr.DataTree, user: UserModel) -> None:
    """A few draws of each chain must give the model's own `beta`, and the log density that NUTS recorded."""
    posterior, recorded = idata["posterior"].to_dataset(), _recorded_density(idata)
    spaced = np.linspace(0, posterior.sizes["draw"] - 1, _CHECKED_DRAWS).astype(int)
    chains, places = (each.ravel() for each in np.meshgrid(np.arange(posterior.sizes["chain"]), spaced))
    draws = [
        {name: posterior[name].to_numpy()[at] for name in user.free}
        for at in zip(chains, places, strict=True)
    ]
    beta = Function(
        [user.given(user.model["beta"], but=["beta_scaled"] * ("beta_scaled" not in user.free))],
        user,
        interpreted=True,
    )
    try:
        same = _close([beta(draw)[0] for draw in draws], posterior["beta"].to_numpy()[chains, places])
        if recorded is not None:
            density = Function([user.joint_log_density()], user, interpreted=True)
            found = np.array([density({**draw, **user.responses})[0] for draw in draws])
            known = ~np.isnan(found)  # −∞ is known: the model now forbids the draw
            same &= not known.any() or _close(
                found[known], recorded.transpose("chain", "draw").to_numpy()[chains, places][known]
            )
    except (ValueError, TypeError, IndexError, AssertionError):  # the shapes differ
        same = False
    if not same:
        raise BayesregError(f"These draws are of another model, or of this one before it changed. {_AGAIN}")


def _recorded_density(idata: xr.DataTree) -> xr.DataArray | None:
    """None where NUTS was only one of the steps, as the others then moved the point that it saw."""
    statistics: Any = idata.children.get("sample_stats", {})
    name = {"nutpie": "logp", "pymc": "lp"}.get(idata["posterior"].attrs.get("inference_library", ""))
    if name is None or name not in statistics or statistics[name].ndim != 2:
        return None
    is_discrete = any(each.dtype.kind != "f" for each in idata["posterior"].data_vars.values())
    is_compound = is_discrete or any(each in statistics for each in _OF_OTHER_STEPS)
    return None if name == "lp" and is_compound else statistics[name]


def _described(user: UserModel, posterior: xr.Dataset) -> UserLikelihood:
    family, rows = user.built.regression.family, user.built.regression.design.n
    derived = [
        name
        for name in user.deterministics
        if name in posterior and rows not in posterior[name].shape[2:] and np.isfinite(posterior[name]).all()
    ]
    described = user.built.names.difference(family.parameters)  # by the regression, which loses its family
    observed = [each for name, each in user.informative.items() if name in user.observed]
    kinds = [_distribution(each) for each in observed]
    values = "real"
    if observed and np.dtype(observed[0].dtype).kind != "f":
        values = "class" if kinds in (["Bernoulli"], ["Weighted Bernoulli"]) else "count"
    return UserLikelihood(
        distribution=listing(dict.fromkeys(kinds)) or "a potential",
        observed=user.response,
        variables=tuple(name for name in (*user.free, *derived) if name not in described),
        values=values,
        has_sigma=family.has_sigma,
        unit_noise_variance=family.unit_noise_variance,
        has_atoms=values == "real" and any("Censored" in kind or "Hurdle" in kind for kind in kinds),
        **additions(user)._asdict(),
    )


def _distribution(variable: Any) -> str:
    """Such as "Normal", or "Censored Normal" for one that is made from another."""
    blockers = [each for each in ancestors([variable]) if each.name and each is not variable]
    parts = [each for each in ancestors([variable], blockers) if each.owner and each not in blockers]
    names = [each.owner.op._print_name[0] for each in parts if hasattr(each.owner.op, "_print_name")]
    return " ".join(dict.fromkeys(names)) or type(variable.owner.op).__name__


def _same(first: Any, second: Any) -> bool:
    return np.array_equal(np.atleast_1d(first), np.atleast_1d(second), equal_nan=True)


def _close(found: Any, stored: Any) -> bool:
    return bool(np.allclose(found, stored, rtol=1e-6, atol=1e-6 * np.abs(stored).max()))
