"""The report's table of the MAP's penalty, in each package's convention."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from bayesreg.estimates.referees.packages import referee_of
from bayesreg.model import Regression
from bayesreg.model.effect_block import EffectBlock
from bayesreg.penalty import Penalty
from bayesreg.plots._view import FitView
from bayesreg.report.parts import Table
from bayesreg.report.recipes.code import glmnet_arguments, python_obstacle
from bayesreg.report.recipes.groups import grpreg_obstacle
from bayesreg.report.sections.settings import columns_in_words


def penalty(view: FitView) -> Table:
    assert view.mode is not None
    regression, design, family, penalty = view.held, view.held.design, view.family, view.mode.penalty
    n, squares = design.total_weight, family.is_least_squares
    referee = referee_of(regression)
    loss = "½·RSS" if squares else "−σ²·log likelihood" if family.has_sigma else "−log likelihood"
    effects = regression.effect_blocks if family.is_built_in else ()  # the mode of a user's model holds them
    if (
        effects
        or len(regression.factors) == 0
        or regression.blocks[1:]
        or design.unscaled
        or regression.signs.any()
    ):
        return _sum_of_blocks(view, loss, effects)
    if penalty.grouped:
        return _group_penalty(view, loss)
    rows = [["bayesreg", " + ".join([loss, *_terms(penalty)]), _values(penalty.l1, penalty.l2)]]
    if squares:
        textbook = {"λ₁": ("λ₁·‖b‖₁", 2 * penalty.l1), "λ₂": ("λ₂·‖b‖²", penalty.l2)}
        textbook = {name: term for name, term in textbook.items() if term[1]}
        formula = " + ".join(["RSS", *(term for term, _ in textbook.values())])
        rows.append(["textbook", formula, _named({name: value for name, (_, value) in textbook.items()})])
    if view.mode.bound is not None:
        norm = "‖b‖₁" if penalty.l1 else "‖b‖₂"
        rows.append(
            ["constrained", f"{'RSS' if squares else loss}, with {norm} ≤ t", _named({"t": view.mode.bound})]
        )
    if arguments := referee.arguments(regression, penalty):
        rows.append(["scikit-learn", str(referee.estimator(penalty.kind)), _named(arguments)])
    if referee.glmnet_family is not None:
        rows.append(["glmnet", "glmnet", _named(glmnet_arguments(regression, penalty))])
    notes = [f"b are the coefficients of the columns, which are {columns_in_words(view)}."]
    if found := referee.statsmodels(regression):
        model, models = found
        rows.append(["statsmodels", f"{model}.fit_regularized", _named(penalty.to_statsmodels(n=n))])
        constant = " Give the constant an alpha of 0." * design.intercept
        notes.append(f"The values for statsmodels are for {models}.{constant}")
    notes += _offset_notes(regression) + referee.notes(regression)
    notes += [f"The {name} is held at {value:.6g}." for name, value in regression.family.parameters.items()]
    if np.any(design.factors != 1):
        notes.append(
            "Each term of a norm carries its column's penalty factor. The values are for a factor of 1, "
            "except glmnet's, which allows for the way that it rescales the factors."
        )
    if referee.glmnet_family is None:
        notes.append("There is no scikit-learn or glmnet code for this likelihood.")
    return Table(["convention", "form", "value"], rows, notes, numeric=False)


def _group_penalty(view: FitView, loss: str) -> Table:
    assert view.mode is not None
    design, penalty, norm = view.design, view.mode.penalty, "Σ√m·‖b‖₂"
    rows = [
        ["bayesreg", f"{loss} + l1·{norm}", _named({"l1": penalty.l1})],
        ["constrained", f"{loss}, with {norm} ≤ t", _named({"t": view.mode.bound or 0.0})],
    ]
    notes = [
        "The sum is over the groups, and b are the m coefficients of one. "
        f"The columns are {columns_in_words(view)}."
    ]
    regression = view.held
    if (form := referee_of(regression).skglm_form) and not python_obstacle(regression, penalty):
        alpha = _named(penalty.to_skglm(n=design.n))
        if design.total_weight != design.n or design.has_weighted_loss:
            alpha = (
                f"{_named(penalty.to_skglm(n=1))} / len(y)"  # completed tables have more rows than the fit
            )
            notes.append("The value for skglm is for rows that are multiplied by the roots of their weights.")
        rows.append(["skglm", f"{form}, with weights √m", alpha])
        if not grpreg_obstacle(regression):
            rows.append(["grpreg", "grLasso", _named(penalty.to_grpreg(n=design.n))])
        notes += _offset_notes(regression)
    else:
        notes.append("There is no skglm or grpreg code for this likelihood.")
    if np.any(design.factors != 1):
        notes.append(
            "Each term of the sum carries its group's penalty factor. The values are for a factor of 1."
        )
    return Table(["convention", "form", "value"], rows, notes, numeric=False)


def _sum_of_blocks(view: FitView, loss: str, effects: Sequence[EffectBlock]) -> Table:
    """No other package has a term for each block, so none has a convention for it."""
    assert view.mode is not None
    regression, terms = view.held, [loss]
    values: dict[str, float] = {}
    penalties = [(block, view.mode._penalties[block.name]) for block in regression.blocks]
    for block, penalty in penalties:
        of_block = f"[{block.name}]" if block.prefix else ""
        terms += _terms(penalty, of_block, block.prior.location)
        values |= {name + of_block: each for name, each in (("l1", penalty.l1), ("l2", penalty.l2)) if each}
    notes = []
    if effects:
        terms.append("½·Σ(effect/scale)²")
        values |= zip((f"scale[{each.name}]" for each in effects), regression.cluster_scales, strict=True)
        notes.append(f"A scale is the sd of its clusters' effects{', over σ' * view.family.has_sigma}.")
    if regression.signs.any():
        notes.append("The minimum is over the coefficients that keep their signs.")
    rows = [["bayesreg", " + ".join(terms), _named(values)]]
    if len(regression.factors):
        of = "a group of m columns" if any(each.grouped for _, each in penalties) else "the columns"
        notes.append(f"b are the coefficients of {of}, which are {columns_in_words(view)}.")
        if np.any(regression.design.factors != 1):
            notes.append("Each term of a norm carries its penalty factor. The values are for a factor of 1.")
    notes += [f"The {name} is held at {value:.6g}." for name, value in regression.family.parameters.items()]
    return Table(["convention", "form", "value"], rows, notes, numeric=False)


def _terms(penalty: Penalty, of_block: str = "", location: float = 0.0) -> list[str]:
    less = f" {'−' if location > 0 else '+'} {abs(location):.6g}" if location else ""
    b = f"‖b{of_block}{less}‖"
    first = f"l1{of_block}·Σ√m·{b}₂" if penalty.grouped else f"l1{of_block}·{b}₁"
    return [term for term, value in ((first, penalty.l1), (f"½·l2{of_block}·{b}²", penalty.l2)) if value]


def _offset_notes(regression: Regression) -> list[str]:
    is_subtracted = regression.design.encoder.has_offset and regression.family.is_additive
    return ["The values are for the response less its offset."] * is_subtracted


def _values(l1: float, l2: float) -> str:
    return _named({name: value for name, value in (("l1", l1), ("l2", l2)) if value})


def _named(values: dict[str, float]) -> str:
    return ", ".join(f"{name} = {value:.6g}" for name, value in values.items())
