"""What a report withholds unless its author asks: whatever names a single row or cluster."""

from __future__ import annotations

from dataclasses import replace

from bayesreg._util.text import printable
from bayesreg.encoding.usage import Usage
from bayesreg.results.posterior import Posterior


def labeled_entries(posterior: Posterior) -> dict[str, str]:
    """The entries of a user's own vectors, which may well be one for each person, with the vectors' names."""
    variables = {name: name.partition("[")[0] for name in posterior.others if "[" in name}
    return {entry: variable for entry, variable in variables.items() if variable != "cluster_sd"}


def without_entries(message: str, posterior: Posterior) -> str:
    """A verdict on the chains, which names the worst parameter."""
    entries = labeled_entries(posterior) | dict.fromkeys(posterior.suspect_effects, "cluster_effect")
    for entry, variable in entries.items():
        message = message.replace(f" {printable(entry)} ", f" an entry of {printable(variable)} ")
    return message


def without_labels(usage: Usage, cluster_columns: tuple[str, ...]) -> Usage:
    """A note on the spellings in a column of clusters quotes them after a colon."""

    def shortened(note: str) -> str:
        for opening in (f"Column {name!r} has " for name in cluster_columns):
            if note.startswith(opening) and ": " in (rest := note.removeprefix(opening)):
                return f"{opening}{rest.partition(': ')[0]}."
        return note

    return replace(usage, dropped_rows=(), notes=tuple(map(shortened, usage.notes)))
