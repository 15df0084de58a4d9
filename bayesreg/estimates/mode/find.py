"""The exact posterior mode, from the priors and the data."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from bayesreg._util.names import listing
from bayesreg._util.resources import single_blas_thread
from bayesreg.errors import BayesregError, ConvergenceWarning, refuse, warn
from bayesreg.estimates.coefficients import Coefficients
from bayesreg.estimates.estimate import Mode, ModeKind
from bayesreg.estimates.held import holding_all
from bayesreg.estimates.mode.irls import irls
from bayesreg.estimates.mode.joint import joint_sigma
from bayesreg.estimates.mode.kkt import TOLERANCE, kkt_residual
from bayesreg.estimates.mode.solver import Solver
from bayesreg.estimates.whitening import completed
from bayesreg.model import Regression
from bayesreg.model.propriety import require_proper
from bayesreg.penalty import ColumnPenalty


class ConditionalMode(NamedTuple):
    """`kkt` and `unique` are as in `Mode`."""

    coefficients: Coefficients
    kkt: float
    unique: bool


def minimize(
    regression: Regression, penalty: ColumnPenalty, sigma: float, solver: Solver | None = None
) -> ConditionalMode:
    """Of −σ²·log-likelihood plus the penalty, whatever the priors are.

    Cluster effects add ½·Σ (effect/scale)². A minimum exists unless unpenalised columns separate two classes,
    or zero counts from the rest, which the caller must rule out.
    """
    with single_blas_thread():
        if regression.family.is_least_squares:
            solver = solver or Solver.of(regression)
            coefficients = completed(regression, solver.reduced, solver.solve_by_column(penalty))
            unique = solver.is_unique()
        else:
            minimum = irls(regression, penalty, sigma)
            coefficients, unique = minimum.coefficients, minimum.unique
        kkt = kkt_residual(regression, penalty, sigma, coefficients)
    if not kkt <= TOLERANCE:
        warn(
            f"The mode meets its optimality conditions only to {kkt:.1g}. Nearly collinear columns under "
            "a very weak prior do this: strengthen the prior, or leave some of them out.",
            ConvergenceWarning,
        )
    return ConditionalMode(coefficients, kkt, unique)


def find_mode(
    regression: Regression,
    held: Mapping[str, float],
    kind: str = "conditional",
    *,
    note: str = "",
    solver: Solver | None = None,
) -> Mode:
    """The mode, with each learned parameter at its number in `held`.

    A joint mode needs no number for σ. `note` is a sentence on where the numbers came from. A `solver`
    carries a warm start from call to call, which must hold any clusters at the same scales.
    """
    if kind not in ("conditional", "joint"):
        raise BayesregError(f'kind must be "conditional" or "joint", not {kind!r}.')
    refuse(regression.mode_obstacle)
    regression = holding_all(regression.stacked, held)
    if not regression.family.is_additive:  # the likelihood may have no maximum
        require_proper(regression)
    joint, local_modes = kind == "joint" and "sigma" in regression.learned, 1
    if joint:
        if regression.has_clusters:
            raise BayesregError(
                "With random intercepts there is no joint mode with σ: their sds are held, and each is a "
                'multiple of σ. Use kind="conditional".'
            )
        if not regression.is_least_squares:
            raise BayesregError(
                f"{type(regression.family).__name__} has no joint mode that can be certified, as its "
                'likelihood is not least squares. Use kind="conditional", or Gaussian().'
            )
        with single_blas_thread():
            solver = solver or Solver.of(regression)
            sigma, local_modes = joint_sigma(regression, held, solver)
    else:
        sigma = _held_sigma(regression, held)
    found = minimize(regression, regression.column_penalty(regression.penalties(held, sigma)), sigma, solver)
    cautions = _cautions(regression, local_modes, found.unique)
    named: ModeKind = "joint" if kind == "joint" else "conditional"
    return Mode._at(
        regression,
        found.coefficients,
        held,
        sigma,
        kind=named,
        kkt=found.kkt,
        unique=found.unique,
        note=" ".join(filter(None, [_description(regression, held, sigma, joint), note, *cautions])),
    )


def _held_sigma(regression: Regression, held: Mapping[str, float]) -> float:
    if isinstance(regression.sigma, float):
        return regression.sigma
    if "sigma" not in held:
        raise BayesregError('A conditional mode needs a number for sigma. Give one, or use kind="joint".')
    return float(held["sigma"])


def _description(regression: Regression, held: Mapping[str, float], sigma: float, joint: bool) -> str:
    prior = regression.priors_in_words(held)
    if joint:
        return f"The joint mode of the coefficients and σ² under {prior}, where σ = {sigma:.4g}."
    given = [f"σ = {sigma:.4g}"] * regression.family.has_sigma
    given += [f"{name} = {value:.4g}" for name, value in regression.family.parameters.items()]
    scales = zip(regression.effect_blocks, regression.cluster_scales, strict=True)
    given += [f"an sd of {sigma * scale:.4g} for {block.name}" for block, scale in scales]
    unknowns = "the coefficients" + " and the cluster effects" * regression.has_clusters
    under = f" under {prior}" if len(regression.factors) else ", with no column penalised"
    return f"The mode of {unknowns}{under}{f', given {listing(given, most=len(given))}' if given else ''}."


def _cautions(regression: Regression, local_modes: int, unique: bool) -> list[str]:
    cautions = []
    if local_modes > 1:
        cautions.append(f"It is the highest of {local_modes} local modes.")
    if not regression.family.is_log_concave:
        name = type(regression.family).__name__
        cautions.append(f"It is a local mode: {name} is not log-concave, so a higher one may exist.")
    if not unique:
        cautions.append("It is not unique: collinear columns can share their coefficients in other ways.")
    return cautions
