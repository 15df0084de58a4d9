"""The `bayesreg` command. Nothing heavy is imported until the arguments have been parsed."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence

from bayesreg.cli.messages import plain_warnings, say
from bayesreg.cli.parser import parse
from bayesreg.errors import BayesregError

# A shell reports death by a signal as 128 plus its number.
REFUSED, INTERRUPTED, PIPE_CLOSED = 2, 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status. With no `argv`, the command is this whole process."""
    if argv is None:
        _collect_less()
    try:
        _run(argv)
    except BrokenPipeError:
        _abandon_output()
        return PIPE_CLOSED
    except KeyboardInterrupt:
        say("bayesreg: interrupted.")
        return INTERRUPTED
    except BayesregError as error:
        try:
            sys.stdout.flush()
        except OSError:  # the printing failed, and then the saving
            _abandon_output()
        return _refuse(str(error))
    except MemoryError:
        return _refuse("Memory ran out. Use fewer rows, columns or --draws, or a folder of Parquet files.")
    except OSError as error:
        if error.filename is None:
            _abandon_output()
        return _refuse(f"{error.filename or 'The output could not be written'}: {error.strerror or error}.")
    return 0


def _run(argv: Sequence[str] | None) -> None:
    try:
        arguments = parse(argv)
    except SystemExit:  # --help or --version has been answered
        pass
    else:
        from bayesreg.cli import commands

        with plain_warnings():
            getattr(commands, arguments.command.replace("-", "_"))(arguments)
    sys.stdout.flush()


def _collect_less() -> None:
    """Imports make many lasting objects, which Python would search for garbage often, and again at exit."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


def _refuse(message: str) -> int:
    say(f"bayesreg: error: {message}")
    return REFUSED


def _abandon_output() -> None:
    """Python flushes standard output as it exits, which would fail again, aloud."""
    if sys.__stdout__ and sys.stdout is sys.__stdout__:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
