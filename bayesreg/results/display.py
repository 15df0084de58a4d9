"""How a fit shows itself. Only the rows on show are summarised, so it is quick at any size."""

from __future__ import annotations

from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from bayesreg._util.names import counted, listing
from bayesreg._util.text import html_table, html_text, number, printable, text_table
from bayesreg.design.design import Design
from bayesreg.results.posterior import Posterior
from bayesreg.results.selection.indicators import column_inclusion
from bayesreg.results.summary.table import describe

if TYPE_CHECKING:
    from bayesreg.results.fit import Fit

_SCALING = {"sd": "scaled to unit sd", "l2": "scaled to unit length", None: "not scaled"}
_MOST_SHOWN = 20
_HEADER = ["", "mean", "median", "sd", "2.5%", "97.5%"]


def text(fit: Fit, posterior: Posterior) -> str:
    above, (header, *rows), below = _parts(fit, posterior)
    return "\n".join([*map(printable, above), "", text_table(header, rows), "", *map(printable, below)])


def html(fit: Fit, posterior: Posterior) -> str:
    (title, *above), (header, *rows), below = _parts(fit, posterior)
    return (
        f"<div><p><strong>{html_text(title)}</strong><br>{'<br>'.join(map(html_text, above))}</p>"
        f"{html_table(header, rows)}<p>{'<br>'.join(map(html_text, below))}</p></div>"
    )


def _parts(fit: Fit, posterior: Posterior) -> tuple[list[str], list[list[str]], list[str]]:
    design = posterior.design
    is_control = ~np.isin(np.arange(len(design.names)), design.treatment)
    shown = np.sort(np.lexsort([-np.abs(posterior.mean) * design.x_sd, is_control])[:_MOST_SHOWN])
    scalars = dict(islice(posterior.scalars.items(), _MOST_SHOWN))
    table = describe(np.dstack([posterior.chains["beta"][..., shown], *scalars.values()]))
    names = design.names_of(shown)
    if not scalars.keys().isdisjoint(names):
        names = [f"beta[{name}]" for name in names]
    rows = [[name, *map(number, row)] for name, row in zip([*names, *scalars], table, strict=True)]
    for row in rows[len(shown) :]:
        if row[0] in posterior.learned and row[0] != "sigma":  # its tail can be too heavy for a mean or an sd
            row[1] = row[3] = ""
    rows.insert(0, list(_HEADER))
    if posterior.has_point_mass:
        chances = [f"{each:.3f}" for each in column_inclusion(posterior)[shown]]
        cells = ["inclusion", *chances, *[""] * len(scalars)]
        rows = [[*row, cell] for row, cell in zip(rows, cells, strict=True)]

    of_chains, *of_model = fit._checks(screen=True)
    below = [of_chains.message, *(each.message for each in of_model if not each.passed)]
    if len(scalars) < len(posterior.scalars):
        below.insert(0, f"summary() has {len(posterior.scalars) - len(scalars):,} more parameters.")
    if len(shown) < len(design.names):
        treated = len(design.treatment[:_MOST_SHOWN])
        largest = f"{len(shown) - treated} largest of {len(design.names):,} coefficients, by |mean|·sd(x),"
        below.insert(0, f"The {'treatment and the ' * bool(treated)}{largest} are shown.")
    return heading(fit, posterior), rows, below


def heading(fit: Fit, posterior: Posterior) -> list[str]:
    design, sigma = posterior.design, posterior.parameters["sigma"]
    event = fit.family.response.event(design.encoder)
    response = posterior.response_name + (f" = {fit.classes[1]!r}" if fit.classes and event else "")
    unused = {"dropped": design.usage._dropped, "of weight 0 left out": design.usage.zero_weight}
    asides = ", ".join(f"{count:,} {why}" for why, count in unused.items() if count)
    rows = counted(design.n, "row") + (f" ({asides})" if asides else "")
    rows += f", {counted(int(posterior.events), 'event')}" * fit.family.is_partial
    noise = f", sigma = {number(sigma)}" if isinstance(sigma, float) else f", sigma ~ {sigma}"
    offset = ", with an offset" * design.encoder.has_offset
    if strata := design.encoder.strata:
        offset += f", in {len(strata.levels):,} strata of {strata.grouping}"
    prior = posterior.regression.priors_in_words() + choice_in_words(posterior)
    prior += f", on columns {scaling_in_words(design)}"
    added = posterior.likelihood.terms + posterior.likelihood.beliefs
    return [
        f"Fit of {response}: {rows}, {counted(len(design.names), 'coefficient')}",
        *[f"Imputed: {imputed_in_words(design)}"] * bool(design.usage.imputed),
        f"Prior: {prior if len(design.penalized) else flat_in_words(design)}",
        *[f"Treatment: {treatment_in_words(design)}"] * bool(design.treatment),
        f"Family: {fit.family}{noise if fit.family.has_sigma else ''}{offset}",
        *[f"Clusters: {'; '.join(clusters_in_words(posterior))}"] * posterior.regression.has_clusters,
        *[f"Added by hand: {listing(added)}"] * bool(added),
        f"Sampler: {fit.sampling}",
    ]


def choice_in_words(posterior: Posterior) -> str:
    """A clause to follow the prior."""
    if posterior.choice.has_replaced_default(posterior.regression):
        return ", chosen because a few effects are far larger than the rest"
    return f", chosen by {posterior.choice.rule!r}" if posterior.choice.rule else ""


def imputed_in_words(design: Design) -> str:
    """The columns that lack the most come first, each with the share of its rows."""
    usage = design.usage
    worst = sorted(usage.imputed.items(), key=lambda item: -item[1])
    shares = (f"{name} ({number(100 * count / usage.rows_used, 2)}%)" for name, count in worst)
    values = counted(sum(usage.imputed.values()), "missing value")
    return f"{values} in {listing(shares, 3)}, {usage._how_imputed}"


def treatment_in_words(design: Design) -> str:
    adjusted = " and adjusted for its fitted values" * (design.width > len(design.names))
    return f"{listing(dict.fromkeys(map(design.encoder.term_of, design.treatment)))}, unpenalised{adjusted}"


def clusters_in_words(posterior: Posterior) -> list[str]:
    """For each clustering, its size and its prior."""
    regression, unit = posterior.regression, "sd/sigma" if posterior.family.has_sigma else "sd"
    return [
        f"{count:,} of {block.name}, with {unit} "
        + (f"= {number(block.scale)}" if isinstance(block.scale, float) else f"~ {block.scale}")
        for block, count in zip(regression.effect_blocks, np.diff(regression.clusters.edges), strict=True)
    ]


def without_predictors(design: Design) -> str:
    return f"The model {'has only intercepts' if design.encoder.clusterings else 'is an intercept alone'}"


def flat_in_words(design: Design) -> str:
    """The prior of a model in which nothing is penalised."""
    return f"flat, on the {'coefficients' if design.names else 'intercept alone'}"


def scaling_in_words(design: Design) -> str:
    scaled = _SCALING[design.standardize]
    if design.unscaled:
        scaled += f" (but for {listing(design.names_of(np.array(design.unscaled)))})"
    if design.labels is None:
        return scaled
    kind = "orthogonalised group" if design.scaling.bases else "group"
    return f"{scaled}, in {counted(len(design.groups.sizes), kind)}"
