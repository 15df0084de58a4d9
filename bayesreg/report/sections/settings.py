"""The table of each fit's model and sampling."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from bayesreg._util.names import listing
from bayesreg._util.text import number
from bayesreg.design.design import Design
from bayesreg.encoding.offsets import GIVEN
from bayesreg.plots._view import FitView
from bayesreg.report.parts import Table
from bayesreg.results.display import choice_in_words, clusters_in_words, scaling_in_words, treatment_in_words


def run(views: Sequence[FitView]) -> Table:
    """A column for each fit or, with many, a row."""
    settings = [_settings(view) for view in views]
    for key in ("offset", "clusters"):
        if all(each[key] == "none" for each in settings):
            settings = [{name: text for name, text in each.items() if name != key} for each in settings]
    if len(views) > 3:
        rows = [
            [view.name, "; ".join(f"{k}: {v}" for k, v in it.items())]
            for view, it in zip(views, settings, strict=True)
        ]
        return Table(["fit", "settings"], rows, numeric=False)
    rows = [[key, *(each[key] for each in settings)] for key in settings[0]]
    return Table(["", *(view.name for view in views)], rows, numeric=False)


def _settings(view: FitView) -> dict[str, str]:
    fit = view.fit
    sampling = view.fit.sampling
    sigma = view.posterior.parameters["sigma"]
    design = view.design
    factors = int(np.sum(design.factors != 1))
    noise = f"fixed at {number(sigma)}" if isinstance(sigma, float) else str(sigma)
    terms, beliefs = listing(view.posterior.likelihood.terms), listing(view.posterior.likelihood.beliefs)
    return {
        "prior": view.prior
        + choice_in_words(view.posterior)
        + (f"; also {beliefs}" if beliefs else "")
        + (f"; {treatment_in_words(design)}" if design.treatment else ""),
        "family": str(fit.family) + (f"; it also uses {terms}" if terms else ""),
        "σ": noise if view.family.has_sigma else "none",
        "columns": columns_in_words(view) + f"; {factors:,} with a penalty factor" * bool(factors),
        "rows": _rows_in_words(design),
        "intercept": f"flat prior{f', apart from {beliefs}' if beliefs else ''}"
        if view.posterior.regression.has_intercept
        else "none" + ": the family's baseline takes its place" * design.intercept,
        "offset": " + ".join(
            "given as values" if each == GIVEN else each.text for each in design.encoder.offsets
        )
        or "none",
        "clusters": "; ".join(clusters_in_words(view.posterior)) or "none",
        "sampler": sampling._method,
        "draws": f"{sampling.chains} × {sampling.draws:,}, after {sampling.tune:,} of warm-up"
        + (f"; {sampling.thin} sweeps each" if sampling.thin > 1 else ""),
        "seed": "not recorded" if sampling.engine == "pymc" else str(sampling.seed),
        "sampled by": " ".join(
            str(fit.idata["posterior"].attrs.get(key, ""))
            for key in ("inference_library", "inference_library_version")
        ),
    }


def _rows_in_words(design: Design) -> str:
    if design.traits.is_weighted is None:
        return "kept as sums"
    if "trials" in design.encoder.companions:
        return "with their trials" + ", and weighted" * (design.traits.total_frequency is not None)
    return "weighted" if design.traits.is_weighted else "unweighted"


def columns_in_words(view: FitView) -> str:
    scaling = scaling_in_words(view.design)
    if view.design.intercept:
        return f"centred and {scaling}"
    return f"not centred, and {scaling.replace('sd', 'root mean square')}"
