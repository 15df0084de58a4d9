"""What a command reads, and where it may write."""

from __future__ import annotations

import os
from argparse import Namespace
from collections.abc import Collection
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from bayesreg._util.files import require_writable
from bayesreg._util.names import find_column, listing
from bayesreg.cli.parser import READING, flag, given
from bayesreg.errors import BayesregError, warn
from bayesreg.files.formats.parquet_folder import read_parquet_folder
from bayesreg.files.read import Contents, Options, read_file

EXAMPLE = "diabetes"


def read_data(arguments: Namespace, *, lazy: bool = True, labels: Collection[str] = ()) -> Contents:
    """What DATA names, with any `labels` as text. A folder becomes a Dask data frame if `lazy`."""
    if not arguments.data:  # as an unset shell variable gives; it would mean the current folder
        raise BayesregError("The name of the data's file is empty.")
    options = given(arguments, *READING)
    if arguments.data != EXAMPLE and not (lazy and is_folder(arguments.data)):
        return read_file(arguments.data, Options(**options), labels)
    for name in options:
        source = "the built-in diabetes data" if arguments.data == EXAMPLE else "a folder of Parquet files"
        raise BayesregError(f"{flag(name)} does not apply to {source}. Leave it out.")
    if arguments.data != EXAMPLE:
        return Contents(read_parquet_folder(arguments.data))
    from sklearn.datasets import load_diabetes

    if os.path.exists(EXAMPLE):
        warn(f"Using the built-in example. For your own {EXAMPLE!r}, write ./{EXAMPLE}.")
    return Contents(load_diabetes(as_frame=True).frame)


def read_regression(arguments: Namespace) -> tuple[tuple[Any, Any], list[str]]:
    """The first two arguments of `fit`, and the columns that --exclude took from them."""
    table = read_data(arguments).table
    labels = {str(label): label for label in table.columns}
    target = "target" if arguments.target is None and arguments.data == EXAMPLE else arguments.target
    if arguments.formula is None and target is None:
        columns = listing(map(repr, labels), 20)
        raise BayesregError(
            f"Name the response with --target, or give a --formula. The columns are {columns}."
        )
    if arguments.formula is not None and "~" not in arguments.formula:
        raise BayesregError(
            f'--formula needs a response and a tilde, as in "y ~ a + b", not {arguments.formula!r}.'
        )
    if target is not None and "~" in target and target not in labels:
        raise BayesregError(f"{target!r} looks like a formula. Give it with --formula.")
    if arguments.formula is not None and arguments.exclude:
        raise BayesregError(
            '--exclude goes with --target. A formula leaves columns out itself: "y ~ . - a - b".'
        )
    excluded = list(dict.fromkeys(find_column(name, labels) for name in arguments.exclude or []))
    needed = {"--target": target, "--weights": arguments.weights, "--offset": arguments.offset}
    needed |= {"--folds": arguments.folds} if isinstance(arguments.folds, str) else {}
    for option, name in needed.items():
        if excluded and name is not None and find_column(name, labels) in excluded:
            raise BayesregError(f"--exclude leaves out {name!r}, which {option} needs.")
    if excluded:
        table = table.drop(columns=[labels[name] for name in excluded])
    return ((table, target) if arguments.formula is None else (arguments.formula, table)), excluded


def is_folder(data: str) -> bool:
    return data != EXAMPLE and os.path.isdir(os.path.expanduser(data))


def writable(option: str, text: str, data: str | None = None) -> Path:
    """The path, once it is known that a file can be made there without harm to the data."""
    path = Path(os.path.expanduser(text))
    # os.path answers False for a name that is too long, where pathlib raises an error.
    if os.path.isdir(path) or text.endswith(("/", os.sep)):
        raise BayesregError(f"{option} needs the name of a file, and {text!r} is a folder.")
    if data and data != EXAMPLE and os.path.exists(source := Path(os.path.expanduser(data))):
        if os.path.exists(path) and path.samefile(source):
            raise BayesregError(f"{option} {text} would overwrite the data. Choose another name.")
        if source.is_dir() and Path(os.path.realpath(path)).is_relative_to(source.resolve()):
            raise BayesregError(f"{option} {text} is inside the data's folder. Choose a place outside it.")
    if os.path.exists(path) and not (path.is_file() and os.access(path, os.W_OK)):
        raise BayesregError(f"{option} {text} cannot be written: it is read-only, or not an ordinary file.")
    try:
        require_writable(path)
    except BayesregError as error:
        raise BayesregError(f"{option}: {error}") from None
    return path


def cluster(address: str | None) -> AbstractContextManager[Any]:
    """A Dask client, which the library finds and uses while it is open."""
    if address is None:
        return nullcontext()
    try:
        from distributed import Client
    except ImportError as error:
        raise BayesregError(
            '--scheduler needs Dask. Install it with: pip install "bayesreg[dask]"'
        ) from error
    try:
        return Client(address)
    except (OSError, ValueError) as error:
        raise BayesregError(f"No Dask scheduler answers at {address!r}: {error}") from error
