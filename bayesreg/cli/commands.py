"""One function for each command.

Results are printed before files are written, as a disk may be full. The files are written even if the
printing fails, as a pipe may close.
"""

from __future__ import annotations

from argparse import Namespace
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import bayesreg
from bayesreg._util.files import write_whole
from bayesreg._util.names import find_column, listing
from bayesreg._util.text import number
from bayesreg.cli import files, output
from bayesreg.cli.by_term import priors_by_term
from bayesreg.cli.messages import note, say
from bayesreg.cli.model import choose_priors, fit_options
from bayesreg.cli.parser import given
from bayesreg.encoding.columns.categories import are_words
from bayesreg.encoding.columns.cells import label as text_of
from bayesreg.encoding.formula.expressions import Expression, all_columns_of
from bayesreg.encoding.inputs import Arguments
from bayesreg.encoding.response import EVENT
from bayesreg.errors import BayesregError
from bayesreg.families import Family
from bayesreg.families.default import default_family
from bayesreg.files.write import to_csv
from bayesreg.model.block import REST
from bayesreg.results.checks import warn_of_failures
from bayesreg.results.effects.ratios import Ratios
from bayesreg.results.fit import posterior_of
from bayesreg.results.prediction.response_scale import inverse_of

_LASSO_AND_RIDGE = {"lasso": "park-casella", "ridge": "conjugate-normal"}


def fit(arguments: Namespace) -> None:
    path = None if arguments.save is None else files.writable("--save", arguments.save, arguments.data)
    if arguments.save_rows and path is None:
        raise BayesregError("--save-rows goes with --save, which names the file.")
    label = _LASSO_AND_RIDGE["lasso"] if arguments.prior is None else arguments.prior
    (result,) = _fit_each(arguments, {"": label}, keeps_lasso=False).values()
    try:
        scale = arguments.effects or "model"
        output.write(output.fit_text(result, arguments.format, scale), arguments.format)
        _say_notes({"": result}, scale)
    finally:
        if path:
            result.save(path, rows=arguments.save_rows)
            say(f"Saved the fit to {path}.")


def report(arguments: Namespace) -> None:
    path = files.writable("--out", arguments.out, arguments.data)
    labels = {label: label for label in arguments.prior or []} or _LASSO_AND_RIDGE
    if arguments.prior and len(labels) < len(arguments.prior):
        raise BayesregError("--prior names a prior more than once.")
    fits = _fit_each(arguments, labels, keeps_lasso=True)
    source = "the diabetes data" if arguments.data == files.EXAMPLE else Path(arguments.data).absolute().name
    try:
        scale = arguments.effects or "model"
        output.write(output.fits_text(fits, arguments.format, scale), arguments.format)
        _say_notes(fits, scale)
    finally:
        options = given(arguments, "title", "note")
        options["progress"] = not arguments.no_progress
        options["individuals"] = arguments.individuals
        options["folds"] = False if arguments.no_held_out else None
        bayesreg.write_report(fits, path, source=source, scale=arguments.effects, **options)
        say(f"Wrote the report to {path}.")


def predict(arguments: Namespace) -> None:
    result = bayesreg.load(arguments.fit)
    if arguments.weights is not None and arguments.kind == "mean" and arguments.scale != "response":
        raise BayesregError(
            "--weights widen or narrow the noise, which --kind mean leaves out. Drop one of them."
        )
    contents = files.read_data(arguments, lazy=False, labels=_label_columns(result, arguments))
    new = contents.table.rename(columns=str)
    kept = list(dict.fromkeys(find_column(name, new.columns) for name in arguments.keep or []))
    options = given(arguments, "kind", "prob", "weights", "unseen", "offset", "scale")
    if "offset" in options and options["offset"] not in new.columns:
        with suppress(ValueError):
            options["offset"] = float(options["offset"])
    if arguments.times is None:
        table = result.predict(new, **options)
    else:
        for name in options.keys() & {"kind", "weights", "scale"}:
            raise BayesregError(f"--{name} does not apply with --times.")
        table = result.survival(new, times=arguments.times, **options)
    table = _flattened(table)
    table.index = table.index.to_flat_index().rename("row")
    if contents.cells:
        new = {name: output.copied(contents.cells[name], arguments.format) for name in kept}
    for position, name in enumerate(kept):
        if name == "row" or name in table:
            raise BayesregError(f"--keep cannot copy {name!r}, because the output has a column of that name.")
        table.insert(position, name, new[name].array)
    _say_what_is_predicted(result, table, arguments.kind, has_times=arguments.times is not None)
    output.write(output.frame_text(table, arguments.format, exact=kept), arguments.format)


def cross_predict(arguments: Namespace) -> None:
    if isinstance(arguments.folds, str):
        raise BayesregError(
            "--folds takes a count here, since a saved fit does not keep the table. To label the folds by a "
            "column, give it to 'fit --folds', which saves them."
        )
    rows = None if arguments.data is None else files.read_data(arguments, lazy=False).table
    result = bayesreg.load(arguments.fit, data=rows)
    options = given(arguments, "folds", "seed", "clusters", "prob", "scale")
    table = _flattened(result.cross_predict(**options, progress=not arguments.no_progress))
    posterior = posterior_of(result)
    data, inverse = posterior.design.dataset, inverse_of(posterior, arguments.scale or "model")
    table["observed"] = inverse(data.y) if inverse else data.y
    if posterior.cuts.size:
        table["observed"] = np.array(list(map(text_of, result.classes or ())), object)[data.y.astype(int)]
    if data.spells is not None:
        table["event"] = data.outcomes[:, EVENT].astype(int)
    table.index = table.index.to_flat_index().rename("row")
    _say_what_is_predicted(result, table)
    output.write(output.held_out_text(table, arguments.format), arguments.format)
    if arguments.format != "json":
        scores = (f"{name} {number(value)}" for name, value in table.attrs["scores"].items())
        say(f"Held-out scores: {', '.join(scores)}.")


def experiment(arguments: Namespace) -> None:
    path = None if arguments.save is None else files.writable("--save", arguments.save)
    if arguments.scheduler is not None and arguments.workers is not None:
        raise BayesregError("--workers does not apply with --scheduler: the cluster has workers of its own.")
    options = given(arguments, "repetitions", "p", "posterior_means", "equal_variance", "seed", "workers")
    with files.cluster(arguments.scheduler):
        result = bayesreg.run_experiment(**options, progress=not arguments.no_progress)
    try:
        output.write(output.experiment_text(result, arguments.format), arguments.format)
        if arguments.format == "csv":
            say(f"The seed was {result.seed}.")
    finally:
        if path:
            write_whole(path, to_csv(result.scores, index=False).encode())
            say(f"Saved the scores to {path}.")


def _flattened(table: pd.DataFrame) -> pd.DataFrame:
    """With a column such as mean[High] for each level or time."""
    if table.columns.nlevels == 1:
        return table
    return table.set_axis([f"{name}[{text_of(each)}]" for name, each in table.columns.tolist()], axis=1)


def _say_what_is_predicted(
    result: bayesreg.Fit, table: pd.DataFrame, kind: str | None = None, *, has_times: bool = False
) -> None:
    if result.family.is_partial and not has_times:
        say("These are hazards, over that of a row at the columns' means. predict --times gives survival.")
    event = result.family.response.event(posterior_of(result).design.encoder)
    if event and kind != "observation":
        say(f"These are probabilities of {event.name}.")
    for sentence in table.attrs.get("notes", []):
        say(sentence)


def _label_columns(result: bayesreg.Fit, arguments: Namespace) -> list[str]:
    """The columns of new rows to leave as text: those that the fit knows as text, and those only copied."""
    encoder = posterior_of(result).design.encoder
    words = [each.column for each in encoder.categories.values() if are_words(each.levels)]
    for clustering in filter(None, [*encoder.clusterings, encoder.strata]):
        words += [name for name, levels in clustering.column_levels.items() if are_words(levels)]
    values = {
        *encoder.columns,
        *encoder.cluster_columns,
        *(encoder.strata.columns if encoder.strata else ()),
    }.difference(words)
    values |= {
        *encoder.numeric_columns,
        *encoder.offset_columns,
        *all_columns_of(encoder.companions.values()),
        arguments.weights or "",
        arguments.offset or "",
    }
    values = {name.casefold() for name in values}
    return [name for name in [*words, *(arguments.keep or [])] if name.casefold() not in values]


def _fit_each(arguments: Namespace, labels: dict[str, str], keeps_lasso: bool) -> dict[str, bayesreg.Fit]:
    """A fit for each prior's label, by the name that it will go by. Cheap refusals come first.

    With no --prior, the lasso is the library's default. If that turns out adaptive, `keeps_lasso` fits both.
    """
    priors, options = choose_priors(arguments, list(labels.values())), fit_options(arguments)
    by_term = priors_by_term(arguments.prior_for)
    if REST in by_term:
        raise BayesregError('Give the prior of the rest with --prior, and not as "." in --prior-for.')
    if arguments.scheduler is not None and not files.is_folder(arguments.data):
        raise BayesregError("--scheduler applies only where DATA is a folder of Parquet files.")
    data, excluded = files.read_regression(arguments)
    if arguments.effects not in (None, "model"):
        family = options["family"] or default_family(Arguments.of(*data))
        if family.is_additive:
            Ratios.of_outcome(_outcome(*data, family), arguments.effects)
    fits: dict[str, bayesreg.Fit] = {}
    with files.cluster(arguments.scheduler):
        for name, prior in zip(labels, priors, strict=True):
            if arguments.prior is None and prior == bayesreg.ParkCasella():
                default = bayesreg.fit(*data, prior=by_term, check=False, **options)
                posterior = posterior_of(default)
                is_adaptive = posterior.choice.has_replaced_default(posterior.regression)
                fits["adaptive lasso" if keeps_lasso and is_adaptive else name] = default
            if name not in fits:
                fits[name] = bayesreg.fit(*data, prior=by_term | {REST: prior}, check=False, **options)
            if prior is priors[0]:
                for line in fits[name].usage.lines():
                    note(line)
                if excluded:
                    say(f"Left out {listing(map(repr, excluded))}, as --exclude asks.")
    return fits


def _outcome(X: Any, y: Any, family: Family) -> Expression:
    """From a formula and a table, or a table and a name."""
    from bayesreg.encoding.formula.parser import parse_formula

    return (
        parse_formula(X, list(map(str, y.columns)), response=family.response).response
        if isinstance(X, str)
        else Expression(y, y)
    )


def _say_notes(fits: dict[str, bayesreg.Fit], scale: Any) -> None:
    """What a reader of the tables must know. It comes after them, where a long table cannot bury it."""
    for name, result in fits.items():
        prefix = f"{name}: " if name else ""
        for sentence in result.compare(scale=scale).attrs["notes"]:
            note(prefix + sentence)
        warn_of_failures(result._checks(), prefix)
