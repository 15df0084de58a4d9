"""From what the kernels store to the model's variables."""

import numpy as np

from bayesreg._util.types import Floats
from bayesreg.model import Regression
from bayesreg.sampling.gibbs.state import SIGMA, STRENGTH, Draws


def model_variables(regression: Regression, draws: Draws, rng: np.random.Generator) -> dict[str, Floats]:
    """The free variables of one chain, but for `beta_scaled` and `cluster_effect`, which are in `draws`."""
    design, size, sigma = regression.design, len(draws.b), np.exp(draws.logs[:, SIGMA])
    values, variables = {"sigma": sigma}, {}
    for k, block in enumerate(regression.blocks):
        values[block.strength_name] = np.exp(draws.logs[:, STRENGTH + k])
        if block.shape_name:
            values[block.shape_name] = draws.shapes[:, k]
        if block.prefix:
            variables[f"{block.prefix}beta_scaled"] = draws.b[:, block.span]
        if block.prior.keeps_latent or block.prior.has_point_mass:
            u = draws.b[:, block.span] / block.spread(values)[:, None]
            precision, shape = draws.precision[:, block.span], draws.shapes[:, k, None]
            latent = block.unit_prior.latent_variables(rng, u, precision, block.factors, shape)
            variables |= {block.prefix + name: each for name, each in latent.items()}
    nuisances, clusterings = np.exp(draws.nuisances), len(regression.effect_blocks)
    own, gaps = np.hsplit(nuisances[:, clusterings:], [len(regression.family.parameters)])
    values |= zip(regression.family.parameters, own.T, strict=True)
    variables |= {name: values[name] for name in regression.learned}
    variables |= {block.variable: nuisances[:, block.position] for block in regression.learned_effect_blocks}
    if regression.has_point_mass:
        groups = regression.selectable.groups
        variables["inclusion_probability"] = draws.inclusion[:, groups]
        if "included" not in variables:  # several blocks each have their own
            variables["included"] = (draws.b[:, design.groups.firsts[groups]] != 0).astype(np.int8)

    # The Gaussian kernels integrate the flat coefficients out, so they are drawn here, given the rest.
    unpenalized = len(design.unpenalized)
    if design.intercept and regression.is_least_squares:
        noise = sigma * rng.standard_normal(size)
        variables["intercept_centered"] = design.y_center + noise / np.sqrt(design.total_weight)
    elif kind := regression.intercepts:
        variables[kind.centered] = regression.row_likelihood.centered_intercepts(draws.flat[:, 0], gaps)
    if unpenalized and regression.is_least_squares:
        noise = sigma[:, None] * rng.standard_normal((size, unpenalized))
        variables["beta_unpenalized"] = design.reduced.flat(draws.b, noise)
    elif unpenalized:
        variables["beta_unpenalized"] = draws.flat[:, -unpenalized:]
    return variables
