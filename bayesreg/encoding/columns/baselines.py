"""The baselines that can be settled only once it is known which columns are unpenalised."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from bayesreg.encoding.encoder import Encoder


def _with_spline_baselines(encoder: Encoder, unpenalized: Collection[str]) -> Encoder:
    """An unpenalised natural spline's columns add up to 1, as a category's indicators do."""
    narrowed = {}
    for name, expression in encoder.expressions.items():
        if expression.spans_constant and encoder.is_always_relative(name):
            terms = (encoder.names[encoder.term_columns(term)] for term in encoder.terms if name in term)
            if any(all(column in unpenalized for column in columns) for columns in terms):
                narrowed[name] = expression.with_baseline()
    return replace(encoder, expressions={**encoder.expressions, **narrowed}) if narrowed else encoder


def with_baselines(
    encoder: Encoder, unpenalized: Collection[str], contrasts: Collection[str] = ()
) -> Encoder:
    """Drop the first level of each unpenalised category, whose indicators would add up to the intercept.

    Under a flat prior the choice of level changes no fitted value. In a penalised interaction it would.
    A category with any column among `contrasts` needs a baseline for that to mean anything, so it gets one.
    """
    encoder = _with_spline_baselines(encoder, unpenalized)
    if not (unpenalized or contrasts) or not encoder.intercept:
        return encoder
    categories = dict(encoder.categories)
    for name, category in encoder.categories.items():
        if category.reference is not None or len(category.levels) < 2 or (name,) not in encoder.terms:
            continue
        levels = encoder.names[encoder.term_columns((name,))]
        alone = sum(name in term for term in encoder.terms) == 1
        if any(level in contrasts for level in levels) or (
            alone and all(level in unpenalized for level in levels)
        ):
            categories[name] = replace(category, reference=category.levels[0])
    return encoder if categories == encoder.categories else replace(encoder, categories=categories)
