"""Standard output: tables for people, CSV for spreadsheets and JSON for programs."""

from __future__ import annotations

import json
import math
import re
import sys
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import asdict
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import pandas as pd

from bayesreg._util.text import number, printable, text_table
from bayesreg.design.by_column import key_parts
from bayesreg.files.write import to_csv
from bayesreg.results.display import heading
from bayesreg.results.effects.ratios import Ratios
from bayesreg.results.effects.term_table import says_more_than_columns
from bayesreg.results.fit import posterior_of
from bayesreg.results.summary.estimate_table import renamed

if TYPE_CHECKING:
    from bayesreg import Experiment
    from bayesreg.results.fit import Fit

# A reader of JSON would round a longer whole number.
_JSON_SCALAR = re.compile(r"(?i:true|false)|-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?(?:e[-+][0-9]+)?")
_FORMATS: dict[str, Callable[[Any], str]] = {
    "difference": lambda x: f"{x:.0e}" if x else "0",
    "mcse": lambda x: number(x, 2),
    "ess": "{:.0f}".format,
    "r_hat": "{:.3f}".format,
    "distance": "{:z.2f}".format,
    "inclusion": "{:.3f}".format,
}


def write(text: str, form: str | None) -> None:
    """CSV and JSON are always UTF-8. A table takes the terminal's encoding, and escapes what that lacks."""
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(encoding="utf-8" if form in ("csv", "json") else None, errors="backslashreplace")
    # Line by line, because an unbuffered stream drops the rest of one long write to a closed pipe unnoticed.
    sys.stdout.writelines(f"{line}\n" for line in text.removesuffix("\n").split("\n"))
    sys.stdout.flush()


def fit_text(fit: Fit, form: str | None, scale: Any) -> str:
    if form == "json":
        return as_json(_fit_record(fit, scale))
    return to_csv(fit.compare(scale=scale)) if form == "csv" else _fit_table(fit, scale)


def fits_text(fits: Mapping[str, Fit], form: str | None, scale: Any) -> str:
    if form == "json":
        return as_json({label: _fit_record(fit, scale) for label, fit in fits.items()})
    if form == "csv":
        return to_csv(
            pd.concat({label: fit.compare(scale=scale) for label, fit in fits.items()}, names=["fit"])
        )
    return "\n\n".join(f"== {label} ==\n{_fit_table(fit, scale)}" for label, fit in fits.items())


def held_out_text(predictions: pd.DataFrame, form: str | None) -> str:
    if form == "json":
        return as_json(predictions.attrs | {"predictions": predictions.reset_index().to_dict("records")})
    return frame_text(predictions, form)


def frame_text(frame: pd.DataFrame, form: str | None, *, exact: Collection[str] = ()) -> str:
    """A frame under its named index. A table rounds the numbers, except in the columns that are `exact`."""
    if form == "csv":
        return to_csv(frame, copied=exact)
    flat = frame.reset_index()
    if form == "json":
        return as_json(flat.to_dict("records"))
    counts = [name for name in ("lower", "upper") if name in flat and (flat[name] % 1 == 0).all()]
    formats = (
        _FORMATS | dict.fromkeys(counts, "{:.0f}".format) | dict.fromkeys([flat.columns[0], *exact], str)
    )
    columns = (
        ["" if pd.isna(value) else formats.get(name, number)(value) for value in flat[name].tolist()]
        for name in flat
    )
    return text_table(flat.columns, zip(*columns, strict=True))


def experiment_text(experiment: Experiment, form: str | None) -> str:
    if form == "json":
        record = {"seed": experiment.seed, "equal_variance": experiment.equal_variance}
        return as_json(record | {"contests": experiment.summary().to_dict("records")})
    return to_csv(experiment.summary(), index=False) if form == "csv" else str(experiment)


def copied(cells: Iterable[str], form: str | None) -> pd.Series:
    """A file's cells as they were typed. JSON gets numbers or booleans, if it writes them all that way."""
    texts = [cell or None for cell in cells]
    if form == "json" and all(text is None or _JSON_SCALAR.fullmatch(text) for text in texts):
        values = [text and json.loads(text.lower()) for text in texts]
        if all(
            text is None or json.dumps(value) == text.lower()
            for text, value in zip(texts, values, strict=True)
        ):
            return pd.Series(values, dtype=object)
    return pd.Series(texts, dtype=object)


def as_json(value: Any) -> str:
    return json.dumps(_plain(value), indent=2, ensure_ascii=False, allow_nan=False)


def _fit_table(fit: Fit, scale: Any) -> str:
    compared = fit.compare(scale=scale)
    if ratios := Ratios.of(posterior_of(fit), scale):
        compared.index.name = ratios.name
    parts = ["\n".join(map(printable, heading(fit, posterior_of(fit)))), frame_text(compared, "table")]
    if len(terms := _terms(fit)):
        parts.append(frame_text(terms, "table", exact=["n_columns", "few_rows", "in_map"]))
    if len(parameters := _parameters(fit)):
        parts.append(frame_text(parameters, "table"))
    return "\n\n".join(parts)


def _fit_record(fit: Fit, scale: Any) -> dict[str, Any]:
    compared, ratios = fit.compare(scale=scale), Ratios.of(posterior_of(fit), scale)
    prior = fit.prior
    return {
        "prior": {",".join(key_parts(key)): str(each) for key, each in prior.items()}
        if isinstance(prior, dict)
        else str(prior),
        "rule": fit.rule,
        "family": str(fit.family),
        "classes": fit.classes,
        "effects": ratios.label if ratios else "model",
        "coefficients": compared.reset_index().to_dict("records"),
        "terms": _terms(fit).reset_index().to_dict("records"),
        "parameters": _parameters(fit).to_dict("index"),
        "sampling": asdict(fit.sampling),
        "diagnostics": asdict(fit.diagnostics()),
        "checks": fit.checks().to_dict("index"),
        "data": asdict(fit.usage),
        "notes": compared.attrs["notes"],
    }


def _terms(fit: Fit) -> pd.DataFrame:
    posterior = posterior_of(fit)
    return fit.terms() if says_more_than_columns(posterior) and posterior.design.y_sd else pd.DataFrame()


def _parameters(fit: Fit) -> pd.DataFrame:
    """The intercept, σ, the clusters' sds and the other parameters, where they are learned."""
    table = renamed(fit.summary().iloc[len(fit.compare()) :]).rename_axis("parameter")
    # The tails of the others can be too heavy to have a mean or an sd.
    table.loc[~table.index.isin(["intercept", "sigma"]), ["mean", "sd", "mcse"]] = math.nan
    return table[["mean", "median", "sd", "lower", "upper", "mcse", "ess", "r_hat"]]


def _plain(value: Any) -> Any:
    """JSON has no NaN, infinity or dates."""
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if isinstance(value, bool | str):
        return value
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Real):
        return float(value) if math.isfinite(value) else None
    return None if value is None or value is pd.NA or value is pd.NaT else str(value)
