"""The commands and their options. An option that was not given is None, so the library's default holds."""

from __future__ import annotations

import argparse
import re
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

import bayesreg
from bayesreg.errors import BayesregError

READING = (
    "sep",
    "decimal",
    "thousands",
    "header",
    "lines",
    "sheet",
    "encoding",
    "dayfirst",
    "missing_marks",
    "text",
)
SAMPLING = ("engine", "kernel", "draws", "chains", "tune", "thin", "cores", "seed")
_EFFECTS = ("model", "response", "ratio", "percent")
_DATA = (
    "a file of CSV or other text, Excel, OpenDocument, Parquet, Stata, SPSS, SAS or R, compressed or not; a "
    "folder of Parquet files; or the example 'diabetes'"
)
_EXAMPLES = """examples:
  bayesreg fit diabetes
  bayesreg fit homes.csv --formula "log(price) ~ ." --missing drop --save fit.nc
  bayesreg predict fit.nc new.csv --scale response --format csv
  bayesreg cross-predict fit.nc --data homes.csv
  bayesreg report homes.csv --target price --out report.html
"""


class _Once(argparse.Action):
    """Store a value. argparse's own action lets a second one silently replace the first."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: str | None = None) -> None:
        if getattr(namespace, self.dest) is not None:
            parser.error(f"{option_string} was given more than once")
        setattr(namespace, self.dest, values)


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)
        self.register("action", None, _Once)

    def error(self, message: str) -> NoReturn:
        raise BayesregError(f"{message[0].upper()}{message[1:]}. See '{self.prog} --help'.")


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = _Parser(
        prog="bayesreg",
        description="Bayesian lasso and ridge regression, with exact modes beside the penalised estimates.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"bayesreg {bayesreg.__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND", title="commands")
    for name, usage, summary, add_arguments in (
        ("fit", "DATA (--target NAME | --formula F)", "sample a posterior and compare its estimates", _fit),
        ("report", "DATA (--target NAME | --formula F) --out FILE", "report on lasso and ridge", _report),
        ("predict", "FIT NEW", "predict new rows from a saved fit", _predict),
        ("cross-predict", "FIT", "predict a saved fit's own rows from the other folds", _cross_predict),
        ("experiment", "", "test whether the penalty that matches the truth predicts best", _experiment),
    ):
        usage = " ".join(f"%(prog)s {usage} [options]".split())
        command = commands.add_parser(name, help=summary, usage=usage, description=f"{summary.capitalize()}.")
        add_arguments(command)
    arguments, unknown = parser.parse_known_args(list(sys.argv[1:] if argv is None else argv) or ["--help"])
    if unknown:
        commands.choices[arguments.command].error(f"'{arguments.command}' does not take {' '.join(unknown)}")
    return arguments


def _fit(parser: argparse.ArgumentParser) -> None:
    _add_regression(parser, help="by default, the data choose park-casella or adaptive-lasso")
    add = _add_output(parser).add_argument
    add("--effects", choices=_EFFECTS, help="coefficients as they are (model), or as ratios or percentages")
    add("--save", metavar="FILE", help="keep the fit, as netCDF, for 'predict' and 'cross-predict'")
    add("--save-rows", action="store_true", help="keep the training rows in that file too")


def _report(parser: argparse.ArgumentParser) -> None:
    default = "by default park-casella and conjugate-normal, after adaptive-lasso if the data choose it"
    _add_regression(parser, nargs="+", action="extend", help=default)
    add = _add_output(parser).add_argument
    add("--out", metavar="FILE", required=True, help="the HTML file to write")
    add("--title", metavar="TEXT", help="the report's heading")
    add("--note", metavar="TEXT", help="a paragraph of your own, to stand under the heading")
    add("--no-held-out", action="store_true", help="leave out the held-out error, which takes refits")
    add("--individuals", action="store_true", help="name clusters and dropped rows, and plot each residual")
    add("--effects", choices=_EFFECTS, help="by default, the page has ratios or percentages where they apply")


def _predict(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("fit", metavar="FIT", help="a file from 'fit --save'")
    parser.add_argument("data", metavar="NEW", help=_DATA)
    add = parser.add_argument_group("prediction").add_argument
    add("--kind", choices=["observation", "mean"], help="what the interval is for (observation)")
    _add_prediction(add)
    add("--times", nargs="+", type=float, metavar="T", help="for cox: give the chance of surviving to each")
    add("--weights", metavar="NAME", help="the column of the new rows' weights")
    add("--offset", metavar="V", help="a column, or one number for every row, in place of the fit's offset")
    add(
        "--unseen",
        choices=["raise", "average"],
        help="refuse a new level (the default), or average the known ones",
    )
    add(
        "--keep",
        metavar="NAME",
        nargs="+",
        action="extend",
        help="columns to copy into the output, such as an id",
    )
    _add_reading(parser)
    _add_format(parser.add_argument_group("output"))


def _cross_predict(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("fit", metavar="FIT", help="a file from 'fit --save'")
    parser.add_argument("--data", metavar="DATA", help="the table that was fitted, unless FIT has its rows")
    add = parser.add_argument_group("prediction").add_argument
    add("--folds", type=_count_or_name, metavar="N", help="how many (those of 'fit --folds', or else 10)")
    add("--seed", type=int, metavar="N", help="fixes the folds (0)")
    add("--clusters", metavar="NAME", help="a random intercept, whose clusters are left out whole")
    _add_prediction(add)
    _add_reading(parser)
    _add_output(parser)


def _add_prediction(add: Any) -> None:
    add("--prob", type=float, metavar="P", help="the interval's probability (0.95)")
    add("--scale", choices=["model", "response"], help="response undoes a log(y) or the like (model)")


def _experiment(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the experiment").add_argument
    add("--repetitions", type=int, metavar="N", help="data sets for each p (100)")
    add("--p", type=int, metavar="P", nargs="+", action="extend", help="columns (500); several make a sweep")
    add("--posterior-means", action="store_true", help="let both Bayesian posterior means compete too")
    add(
        "--equal-variance",
        action="store_true",
        help="give the Laplace coefficients the Normal ones' variance",
    )
    add("--seed", type=int, metavar="N", help="fixes the results, whatever the workers")
    add("--workers", type=int, metavar="N", help="repetitions to run at once (one for each core)")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    _add_output(parser).add_argument("--save", metavar="FILE", help="write every repetition's scores, as CSV")


def _add_regression(parser: argparse.ArgumentParser, *, help: str, **prior: Any) -> None:
    parser.add_argument("data", metavar="DATA", help=_DATA)
    group = parser.add_argument_group("rows and columns")
    add = group.add_mutually_exclusive_group().add_argument
    add("--target", metavar="NAME", help="the response; the other columns are the predictors")
    add("--formula", metavar="F", help='such as "log(y) ~ . - id + a:b + (1 | site)"')
    add = group.add_argument
    add("--exclude", metavar="NAME", nargs="+", action="extend", help="columns to leave out, with --target")
    add("--missing", choices=["raise", "drop", "impute"], help="what to do about missing values (raise)")
    add(
        "--weights",
        metavar="NAME",
        help="a column that divides the noise variance, or multiplies the log-likelihood of a class or count",
    )
    add(
        "--offset",
        metavar="NAME",
        help='a column to add to the linear predictor; or, in a formula, "offset(log(t))"',
    )
    add(
        "--folds",
        type=_count_or_name,
        metavar="N|NAME",
        help="for every cross-validation: how many folds, or the column that labels them",
    )

    add = parser.add_argument_group("the model").add_argument
    others = "laplace, normal, conjugate-normal, elastic-net, group-lasso, horseshoe or spike-and-slab"
    add("--prior", metavar="LABEL", help=f"{help}; others are {others}", **prior)
    add(
        "--lam",
        metavar="V",
        help='a number, eb, cv, cv-1se, or a hyperprior such as "GammaOnSquare(1, 1.78)"',
    )
    add("--scale", metavar="V", help="the same, for a prior that has a scale")
    pairs: dict[str, Any] = {"metavar": "NAME=V", "nargs": "+", "action": "extend"}
    add("--param", help="other parameters: ridge for elastic-net and shape for adaptive-lasso", **pairs)
    add("--groups", help="for group-lasso, the label of a column's group; by default, its term", **pairs)
    add(
        "--slab",
        metavar="V",
        help="for spike-and-slab, a prior such as park-casella; for horseshoe, a number",
    )
    add("--expected", metavar="N", help="for horseshoe, a guess at how many coefficients are far from zero")
    add("--inclusion", metavar="V", help='for spike-and-slab, a prior probability, or such as "Beta(1, 9)"')
    add("--sigma", metavar="V", help='the noise sd: a number, or a hyperprior such as "HalfCauchy(10)"')
    add(
        "--cluster-scale",
        metavar="[NAME=]V",
        nargs="+",
        action="extend",
        help="the sd of random intercepts, over sigma: a number or a hyperprior, for all or by name",
    )
    add(
        "--family",
        metavar="LABEL",
        help="gaussian, student-t, bernoulli, binomial, poisson, negative-binomial, ordinal or cox "
        "(gaussian, unless the response has two classes of text, trials or survival times)",
    )
    add("--dispersion", metavar="V", help="of negative-binomial: a number or a hyperprior (learned)")
    add(
        "--event",
        metavar="LABEL",
        help="the class that bernoulli models (the later in declared or sorted order)",
    )
    add("--levels", nargs="+", metavar="LABEL", help="the response's ordered classes, from the lowest")
    add("--ties", choices=["efron", "breslow"], help="cox's method for events at the same time (efron)")
    add("--df", type=float, metavar="V", help="the degrees of freedom of student-t (4)")
    add(
        "--standardize", choices=["sd", "l2", "none"], help="scale columns to unit sd (the default) or length"
    )
    add("--no-intercept", action="store_true", help="fit through the origin")
    add(
        "--penalty-factor",
        help="multiply a column's penalty; 0 leaves it unpenalised",
        **pairs,
    )
    add(
        "--prior-for",
        help='priors of their own for terms, such as "drug=Informative(-0.3, 0.1)" age,sex=flat '
        '"gene_*=horseshoe"; --prior is then for the rest',
        metavar="TERMS=PRIOR",
        nargs="+",
        action="extend",
    )
    add(
        "--signs",
        help="hold coefficients to one side of zero: 1 or -1 for all, or such as tv=1 price=-1",
        **pairs,
    )
    add(
        "--treatment",
        metavar="NAME",
        nargs="+",
        action="extend",
        help="a term whose own effect is wanted: it is unpenalised, and adjusted for its fitted values",
    )

    add = parser.add_argument_group("sampling").add_argument
    add("--seed", type=int, metavar="N", help="fixes the draws")
    add("--draws", type=int, metavar="N", help="for each chain (1000)")
    add("--chains", type=int, metavar="N", help="independent chains (4)")
    add("--engine", choices=["auto", "gibbs", "nuts"], help="auto is the compiled Gibbs sampler")
    add("--kernel", metavar="NAME", help="the Gibbs kernel (auto)")
    add("--tune", type=int, metavar="N", help="sweeps of warm-up")
    add("--thin", type=int, metavar="N", help="sweeps for each stored draw")
    add("--cores", type=int, metavar="N", help="chains to run at once; it never changes the draws")
    add("--scheduler", metavar="ADDRESS", help="read a folder of Parquet files on this Dask cluster")
    _add_reading(parser)


def _add_reading(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading the file", "Needed only where a message asks for one.")
    add = group.add_argument
    add("--sep", metavar="C", help="the character between cells, or tab, or whitespace")
    add("--decimal", metavar="C", help="the decimal mark: . or ,")
    add("--thousands", metavar="C", help="the mark between groups of digits: . or ,")
    add(
        "--header",
        type=_count_or_name,
        metavar="LINE",
        help="the line of column names, counting from 1, or none",
    )
    add(
        "--lines",
        type=_line_range,
        metavar="FIRST-LAST",
        help="where the table is, such as 5-40 or 5-; --header may be above it",
    )
    add(
        "--sheet", metavar="NAME", help="a sheet, a zip's file or an R data frame, by name or position from 1"
    )
    add("--encoding", metavar="NAME", help="such as cp1252, if the file is not UTF-8 or UTF-16")
    add("--missing-marks", metavar="MARK", nargs="+", action="extend", help="cells that mean a missing value")
    add(
        "--text",
        metavar="NAME",
        nargs="+",
        action="extend",
        help="columns to leave as typed, or as their codes",
    )
    add = group.add_mutually_exclusive_group().add_argument
    add("--dayfirst", action="store_const", const=True, help="01/02/2024 is in February")
    add("--no-dayfirst", action="store_const", const=False, dest="dayfirst", help="it is in January")


def _add_output(parser: argparse.ArgumentParser) -> Any:
    group = parser.add_argument_group("output")
    _add_format(group)
    group.add_argument("--no-progress", action="store_true", help="show no progress bar")
    return group


def _add_format(group: Any) -> None:
    group.add_argument("--format", choices=["table", "csv", "json"], help="of standard output (table)")


def _count_or_name(text: str) -> int | str:
    return int(text) if text.removeprefix("-").isdecimal() else text  # the library explains a bad one


def _line_range(text: str) -> tuple[int, int | None]:
    if not (match := re.fullmatch(r"(\d{0,18})-(\d{0,18})", text)):
        raise argparse.ArgumentTypeError(f"write the first and last line as 5-40 or 5-, not {text!r}")
    return int(match[1] or 1), int(match[2]) if match[2] else None


def given(arguments: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Those of the options that are on the command line."""
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")
