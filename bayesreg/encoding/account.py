"""The account of what became of a table, with a warning for whatever the caller did not ask for."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from bayesreg._util.names import counted, listing, quoted
from bayesreg.encoding.columns.suspicious import category_warnings, counter_warning
from bayesreg.encoding.columns.types import ColumnType
from bayesreg.encoding.dependence import repeating_id_warning
from bayesreg.encoding.encoder import Encoder
from bayesreg.encoding.schema import Schema
from bayesreg.encoding.usable_rows import Tallies
from bayesreg.encoding.usage import Usage, by_column
from bayesreg.errors import warn


def give_account(schema: Schema, tallies: Tallies, encoder: Encoder, doubts: Sequence[str] = ()) -> Usage:
    """`doubts` are the warnings that only the rows themselves can give."""
    missing = tallies.missing
    if missing.dropped and missing.imputing:
        warn(
            f"Dropped {counted(missing.dropped, 'row')} for missing values in "
            f"{by_column(missing.dropped_for)}: only predictors are imputed."
        )
    _warn_of_left_out(schema.left_out)
    suspicions = [*_suspicions(schema, tallies, encoder), *doubts]
    for sentence in suspicions:
        warn(sentence)
    return Usage(
        rows_given=missing.rows,
        rows_used=missing.used,
        columns=encoder.columns,
        dropped_rows=missing.dropped_rows,
        dropped_for=missing.dropped_for,
        imputed=missing.imputed,
        left_out=schema.left_out,
        notes=(*_coding_notes(encoder), *suspicions),
        zero_weight=missing.zero_weight,
        clusters={each.name: len(each.levels) for each in encoder.clusterings},
        offset=" + ".join(each.text for each in encoder.offsets) or None,
    )


def _warn_of_left_out(left_out: Mapping[str, str]) -> None:
    for reason in dict.fromkeys(left_out.values()):
        names = [name for name, why in left_out.items() if why == reason]
        is_useless = reason in (ColumnType.EMPTY.value, ColumnType.HISTORY.value)
        cure = "" if is_useless else f" To use one, name it in a formula: ~ . + {quoted(names[0])}"
        warn(f"Left out {listing(map(repr, names))}: {'for each, ' if names[1:] else ''}{reason}.{cure}")


def _suspicions(schema: Schema, tallies: Tallies, encoder: Encoder) -> list[str]:
    plan = schema.plan
    sentences = [
        counter_warning(name) for name in tallies.counters.names() if name in plan.implicit - schema.dates
    ]
    sentences += map(repeating_id_warning, sorted(plan.repeating_ids))
    for name, category in encoder.categories.items():
        sentences += category_warnings(category, tallies.missing.used, declared=name in plan.declared)
    return sentences


def _coding_notes(encoder: Encoder) -> list[str]:
    notes = []
    if encoder.categories:
        sizes = listing(
            (f"{name} ({len(each.levels)} levels)" for name, each in encoder.categories.items()), 20
        )
        notes.append(f"Coded as 0/1 indicators: {sizes}.")
    if encoder.dates:
        notes.append(f"Counted in days since 1970-01-01: {listing(sorted(encoder.dates))}.")
    if strata := encoder.strata:
        notes.append(f"Each of the {len(strata.levels):,} strata of {strata.grouping} has its own baseline.")
    if encoder.classes and encoder.classes[2:]:
        notes.append(f"The levels of {encoder.response} are {' < '.join(map(repr, encoder.classes))}.")
    elif encoder.classes and tuple(map(str, encoder.classes)) != ("0", "1"):
        notes.append(
            f"The response {encoder.response} is 1 for {encoder.classes[1]!r} and 0 for "
            f"{encoder.classes[0]!r}."
        )
    return notes
