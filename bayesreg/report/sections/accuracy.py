"""What the held-out scores say: how well the fits predict, and which does better."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from bayesreg._util.names import counted, listing
from bayesreg.report.parts import Answer, Table, cell, first_sentence, fixed, signed
from bayesreg.report.view import ReportView
from bayesreg.results.effects.ratios import LARGEST_LOG
from bayesreg.results.obstacles import optional
from bayesreg.results.scores.compare_models import is_close
from bayesreg.results.scores.held_out import HeldOut, held_out, held_out_obstacle, in_one_order
from bayesreg.results.scores.pairing import Pairing
from bayesreg.validation.folds import Folds, known_clusterings, purpose

_NOTICEABLE = 0.03  # of an error
_GUESS = "predicting the mean"
_COLUMNS: dict[str, tuple[str, Callable[[float, int], str], int]] = {
    "rmse": ("RMSE", cell, 4),
    "r2": ("R²", fixed, 3),
    "coverage": ("coverage", fixed, 3),
    "brier": ("Brier", cell, 4),
    "auc": ("AUC", fixed, 3),
    "rps": ("RPS", cell, 4),
    "concordance": ("concordance", fixed, 3),
    "accuracy": ("accuracy", fixed, 3),
    "elpd": ("elpd", fixed, 1),
    "se": ("its s.e.", fixed, 1),
    "gap": ("gap to best", fixed, 1),
    "dse": ("s.e. of gap", cell, 2),
}
_MEANINGS = {
    "rmse": "RMSE is the root of the mean squared error, and lower is better.",
    "r2": "R² is 1 for perfect predictions, 0 for those no better than the mean, and below 0 for worse.",
    "coverage": "Coverage is the share of rows that fell inside their 95% prediction intervals.",
    "brier": "Brier is the mean squared error of the probabilities, and lower is better.",
    "auc": "AUC is how often an event gets a higher probability than a non-event does; 0.5 is chance.",
    "rps": "RPS is the mean squared error of the probabilities of being below each cut, and lower is better.",
    "concordance": "Concordance is how often two rows are predicted in the right order; 0.5 is chance.",
    "accuracy": "Accuracy is how often the most probable level is the observed one.",
}
_ERRORS = {  # each one's name, and the guess that it is set beside
    "brier": ("error (Brier score)", "the overall rate"),
    "rps": ("error (ranked probability score)", "the overall shares"),
    "rmse": ("root-mean-square error", "the mean"),
}
_OF_ORDER = ("auc", "concordance")  # a guess has these from its folds alone


class PredictiveAccuracy:
    """Each fit's held-out scores, or the reason that it has none. `folds` of False skips them."""

    def __init__(self, views: list[ReportView], folds: Any, progress: bool) -> None:
        self.views, self.unranked = views, ""
        self.found: dict[ReportView, HeldOut] = {}
        self.refusals = dict.fromkeys(views, "The author left out the test on held-out rows.")
        groups = [{view: np.arange(view.design.n if view.design.data else 0)} for view in views]
        if views[1:]:
            orders, obstacle = Pairing.of({view.name: view.posterior for view in views})
            self.unranked = first_sentence(obstacle) if obstacle else ""
            groups = groups if obstacle else [dict(zip(views, orders, strict=True))]
        for group in [] if folds is False else groups:
            fits, orders = [view.fit for view in group], list(group.values())
            parts = None
            if folds is not None:
                parts = Folds.of([each.regression for each in in_one_order(fits, orders)], folds)
            found, reason = optional(
                partial(held_out, fits, orders, parts, progress), held_out_obstacle(fits)
            )
            if found is None:
                self.refusals |= dict.fromkeys(group, first_sentence(reason))
            else:
                self.found |= zip(group, found, strict=True)
        doubts = dict.fromkeys(each.doubt for each in self.found.values() if each.doubt)
        self.unranked = self.unranked or " ".join(doubts)

    def answer(self, view: ReportView) -> Answer:
        """In a few plain sentences."""
        found = self.found.get(view)
        if found is None:
            return Answer("It was not tested on held-out rows.", f"{self.refusals[view]} {_r2(view)}".strip())
        if not found.model:
            detail = "Its likelihood has no formula for a mean, so there is only a score for comparing fits."
            return Answer("It has no held-out error.", f"{detail} {_r2(view)}".strip())
        key = next((each for each in _ERRORS if each in found.model), None)
        said, guess, ratio = _of_error(view, found, key) if key else _of_concordance(view, found)
        if found.outliers:
            said.append(f"Over half of its squared error comes from {counted(found.outliers, 'row')}.")
        if _rival_is_ahead(found):
            sure = "and by more than chance" if found.trails_rival else "though that may be chance"
            said.append(f"The classical fit predicts better here, {sure}.")
        if not view.diagnostics.converged:
            return Answer("It is too early to say.", " ".join(["These figures are rough.", *said]), True)
        if found.doubt:
            return Answer("This is only a rough guide.", " ".join([*said, found.doubt]), True)
        if self.beats_the_mean(view):
            return Answer(f"Clearly better than guessing {guess}.", " ".join(said))
        if found.beats_guess is None:
            return Answer(f"{counted(found.units.total, 'row')} are too few for a sure test.", " ".join(said))
        better = "Not clearly better" if ratio < 0.98 else "No better" if ratio < 1.1 else "Worse"
        return Answer(f"{better} than guessing {guess}.", " ".join(said), True)

    def beats_the_mean(self, view: ReportView) -> bool | None:
        found = self.found.get(view)
        return None if found is None or found.doubt else found.beats_guess

    def ranking(self) -> dict[ReportView, bool]:
        """From the best fit down, whether each is too close to the best to be told from it."""
        if self.unranked or not self.found:
            return {}
        return {view: bool(is_close(*gap)) for view, gap in self._gaps().items()}

    def table(self) -> Table | None:
        if not self.found:
            return None
        gaps = self._gaps() if self.views[1:] and not self.unranked else {}
        rows: list[tuple[str, dict[str, float]]] = []
        others: list[tuple[str, dict[str, float], str]] = []
        for view, found in self.found.items():
            density = {"elpd": found.elpd.sum(), "se": found.units.standard_error(found.elpd)}
            gap = dict(zip(("gap", "dse"), gaps.get(view, ()), strict=False))
            rows.append((view.name, found.model | density | gap))
            guess = {key: value for key, value in found.guess.items() if key in _COLUMNS.keys() - _OF_ORDER}
            for name, figures in ((found.rival_name, found.rival), (_GUESS, guess)):
                if figures and not any((name, figures) == each[:2] for each in others):
                    others.append((name, figures, view.name))
        names = [name for name, *_ in others]
        for name, figures, whose in sorted(others, key=lambda each: each[0] == _GUESS):
            rows.append((f"{name} ({whose})" if names.count(name) > 1 else name, figures))

        columns = {"predictor": [name for name, _ in rows]}
        for key, (heading, write, digits) in _COLUMNS.items():
            columns[heading] = [write(figures.get(key, math.nan), digits) for _, figures in rows]
        notes = [meaning for key, meaning in _MEANINGS.items() if any(columns[_COLUMNS[key][0]])]
        notes.append(
            "elpd adds up the log of the probability that a fit gave to what was observed. Higher is better, "
            "and it serves only to compare fits of the same rows. s.e. is a standard error."
        )
        if any(view.family.is_partial for view in self.found):
            notes.append("For survival times, that probability is the partial likelihood.")
        elif any(view.design.encoder.has_offset for view in self.found):
            notes.append(
                "Predicting the mean allows for the offset: a known part of each row, such as its exposure."
            )
        notes += dict.fromkeys(note for found in self.found.values() for note in (*found.notes, found.doubt))
        return Table.of_columns(columns, list(filter(None, notes)))

    def method(self) -> str:
        """How the rows were held out."""
        said = []
        for view, found in self.found.items():
            how = (
                "Each row's prediction is worked out as if the fit had not seen that row."
                if "leave-one-out" in found.method
                else "Each part of the data in turn was predicted by models that were fitted, and tuned, "
                "without it."
            )
            said += [f"The scores are by {found.method}.", how]
            said.append(purpose([view.posterior.regression], found.units.clusters)["note"])
        return " ".join(dict.fromkeys(filter(None, said)))

    def _gaps(self) -> dict[ReportView, tuple[float, float]]:
        """How far each fit's elpd is below the best, and the standard error of that. The best is first."""
        order = sorted(self.found, key=lambda view: -self.found[view].elpd.sum())
        return {view: self.found[view].gap_to(self.found[order[0]]) for view in order}


def _rival_is_ahead(found: HeldOut) -> bool:
    """Clearly, or by enough that a reader would wonder."""
    if not found.rival:
        return False
    key = next((each for each in _ERRORS if each in found.rival), None)
    own, rival = (each[key] if key else 1 - each["concordance"] for each in (found.model, found.rival))
    return rival < own * (1 if found.trails_rival else 1 - _NOTICEABLE)


def _of_error(view: ReportView, found: HeldOut, key: str) -> tuple[list[str], str, float]:
    """Sentences; what the guess is; and the fit's error over that of the guess."""
    (what, guess), has_offset = _ERRORS[key], view.design.encoder.has_offset
    guess = "from the offset alone" if has_offset else guess
    response, error = view.posterior.response_name, signed(found.model[key], 3)
    others = [f"{signed(found.guess[key], 3)} for always predicting {guess}"]
    if found.rival:
        others.insert(0, f"{signed(found.rival[key], 3)} for a classical fit, the {found.rival_name},")
    units = f" in {response}" * (key == "rmse")
    said = [f"On {_unseen(view, found)}, its {what}{units} is {error}, against {listing(others)}."]
    said += _median_miss(view, found)
    if math.isfinite(auc := found.model.get("auc", math.nan)):
        unit = view.family.response.unit
        said.append(f"It ranks a {unit} with the event above one without {auc:.0%} of the time (AUC).")
    elif math.isfinite(share := found.model.get("concordance", math.nan)):
        said.append(f"It puts two rows of different levels in the right order {share:.0%} of the time.")
    elif found.model.get("r2", 0) >= 0.005:
        percent = f"{found.model['r2']:.0%}" if found.model["r2"] < 0.995 else "over 99%"
        without = ", with the offset" * has_offset
        if found.r2_without_clusters is not None:
            known = listing(known_clusterings([view.posterior.regression]))
            without += f", or {max(found.r2_without_clusters, 0):.0%} without knowing the {known}"
        said.append(f"It accounts for {percent} of the variance of {response}{without}.")
    return said, guess, found.model[key] / found.guess[key] if found.guess[key] else 1.0


def _of_concordance(view: ReportView, found: HeldOut) -> tuple[list[str], str, float]:
    """As `_of_error`, for survival times."""
    has_offset = view.design.encoder.has_offset
    own = found.model["concordance"]
    guessed = found.guess["concordance"]
    others = [f"{guessed:.0%} for {'the offset alone' if has_offset else 'a coin toss'}"]
    if found.rival:
        others.insert(0, f"{found.rival['concordance']:.0%} for a classical fit, the {found.rival_name},")
    said = (
        f"On {_unseen(view, found)}, it tells which of two will have the event first {own:.0%} of the time "
        f"(concordance), against {listing(others)}."
    )
    ratio = (1 - own) / (1 - guessed) if guessed < 1 else 1.0
    return [said], "from the offset alone" if has_offset else "at random", ratio


def _unseen(view: ReportView, found: HeldOut) -> str:
    if whole := found.units.clusters:
        return f"each {whole.name} held out from fitting"
    if "forward" in found.method:
        return "rows that come later than those it was fitted to"
    known = listing(known_clusterings([view.posterior.regression]))
    return f"held-out rows of a known {known}" if known else "rows held out from fitting"


def _median_miss(view: ReportView, found: HeldOut) -> list[str]:
    """An error in a logarithm is a factor."""
    if found.median_miss is None:
        return []
    size = signed(found.median_miss, 2)
    if view.ratios and view.family.is_additive:
        factor = math.exp(min(abs(view.ratios.exponent) * found.median_miss, LARGEST_LOG))
        size = (
            f"{signed(100 * (factor - 1), 2)}% of" if factor < 1.5 else f"a factor of {signed(factor, 2)} in"
        )
        size += f" {view.ratios.subject}"
    return [f"Half of its predictions miss by less than {size}."]


def _r2(view: ReportView) -> str:
    if view.r2 is None:
        return ""
    return (
        f"On the rows that it was fitted to, which flatter it, R² is {view.r2['median']:.2f}: the share of "
        "the variance that it accounts for."
    )
