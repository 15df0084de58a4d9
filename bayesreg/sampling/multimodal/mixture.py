"""A posterior with several basins: their masses, the jump between them, and whether a run weighed them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from bayesreg._util.text import printable
from bayesreg._util.types import Floats
from bayesreg.model import Regression
from bayesreg.sampling.gibbs.state import SIGMA, Draws, Position
from bayesreg.sampling.multimodal.basins import Partition
from bayesreg.sampling.multimodal.proposal import Proposal

_ROUNDS, _ROUND = 15, 10  # of proposals for weighing a basin
_USABLE, _HOPELESS = 12.0, 100.0  # gaps between its bounds: jumps can land, and more rounds cannot help
_NEGLIGIBLE = 9.0  # log odds, at which 4,000 draws would hold half a draw of the lighter basin
_ENOUGH_ENTRIES = 30
_DECISIVE = 25.0  # log odds, past which further rounds could not bring a basin back
_MOST_FACTORED = 3000  # effects outside the largest clustering, whose determinant each proposal needs
_MOST_WEIGHED = 6  # with as many, there are probably others that combine them


class Mass(NamedTuple):
    """Bounds on a basin's log mass. Each is wrong by more than t with a probability below e⁻ᵗ."""

    lower: float
    upper: float


class Mixture:
    """`kept` lists the basins that are not shown to be negligible, the heaviest first."""

    def __init__(self, regression: Regression, partition: Partition, rng: np.random.Generator) -> None:
        self.regression, self.partition = regression, partition
        self.draws = {k: partition.draws_in(k) for k in range(len(partition.basins))}
        self.draws = {k: draws for k, draws in self.draws.items() if len(draws.b) >= 10}
        is_too_large = (
            regression.clusters.count_beside_largest > _MOST_FACTORED or regression.design.is_sparse
        )
        if is_too_large:  # only the chains can weigh these
            self.masses = dict.fromkeys(self.draws, Mass(-math.inf, math.inf))
        else:
            self._proposals = {k: Proposal(regression, draws) for k, draws in self.draws.items()}
            self.masses = self._weigh(rng)
        order = sorted(self.masses, key=lambda k: -self.masses[k].lower)
        least = self.masses[order[0]].lower - _NEGLIGIBLE
        self.kept = [k for k in order if k == order[0] or self.masses[k].upper > least]
        gaps = [self.masses[k].upper - self.masses[k].lower for k in self.kept]
        self.can_jump = sum(gap < _USABLE for gap in gaps) > 1

    def jump(self, rng: np.random.Generator, point: Position, tries: int) -> Position | None:
        """Independence Metropolis steps, each from the proposal of a random basin. None if all fail.

        A point counts only under the proposal of its own basin, so one density is evaluated for each.
        """
        if (basin := int(self.partition.locate(point))) not in self.kept:
            return None
        weight, moved = self._proposals[basin].log_weight(rng, point), None
        for _ in range(tries):
            trial, trial_weight = self._propose(self.kept[rng.integers(len(self.kept))], rng)
            if trial_weight > weight - rng.standard_exponential():
                moved, weight = trial, trial_weight
        return moved

    def unweighed(self, posterior: dict[str, Floats]) -> str | None:
        """A description of the modes, unless these draws went to and from each as its mass requires."""
        basins = self.partition.locate(_as_draws(self.regression, posterior))
        strays = np.mean(~np.isin(basins, self.kept))
        weighed = strays < 0.01 and len(self.kept) < _MOST_WEIGHED
        for k in self.kept[1:]:
            log_odds = self.masses[k].upper - self.masses[self.kept[0]].lower
            needed = min(_ENOUGH_ENTRIES, int(0.05 * basins.size * math.exp(min(log_odds, 0.0))))
            weighed &= np.count_nonzero((basins[:, 1:] == k) & (basins[:, :-1] != k)) >= needed
        if weighed:
            return None
        shown = [k for k in self.draws if k in self.kept or np.any(basins == k)]
        places = describe(self.regression, [self.draws[k] for k in shown])
        return "; ".join(
            f"{place} ({np.mean(basins == k):.0%} of the draws)"
            for k, place in zip(shown, places, strict=True)
        )

    def _propose(self, basin: int, rng: np.random.Generator) -> tuple[Position, float]:
        with np.errstate(all="ignore"):  # far in the proposal's tails, where the weight is 0
            point, weight = self._proposals[basin].draw(rng)
        return point, weight if weight < math.inf and self.partition.locate(point) == basin else -math.inf

    def _weigh(self, rng: np.random.Generator) -> dict[int, Mass]:
        """Round by round, for as long as a basin's bounds can improve and could change the verdict."""
        rounds = {k: self._bounds(k, rng) for k in self.draws}
        masses, undecided = dict[int, Mass](), list(rounds)
        for _ in range(_ROUNDS):
            masses |= {k: next(rounds[k]) for k in undecided}
            least = max(mass.lower for mass in masses.values()) - _DECISIVE
            rivals = [k for k, mass in masses.items() if max(mass) >= least]
            if len(rivals) == 1:
                break
            undecided = [k for k in rivals if not _HOPELESS < masses[k].upper - masses[k].lower < math.inf]
        return masses

    def _bounds(self, basin: int, rng: np.random.Generator) -> Iterator[Mass]:
        """The mean weight of proposals estimates the mass, and that of 1/weight over draws its inverse.

        By Markov's inequality neither mean can be much too high, however poor the proposal is.
        """
        draws, proposal = self.draws[basin], self._proposals[basin]
        forward: list[float] = []
        backward: list[float] = []
        while True:
            forward += [self._propose(basin, rng)[1] for _ in range(_ROUND)]
            rows = rng.integers(len(draws.b), size=_ROUND)
            backward += [proposal.log_weight(rng, draws.position(i)) for i in rows]
            yield Mass(_log_mean_exp(np.array(forward)), -_log_mean_exp(-np.array(backward)))


def describe(regression: Regression, basins: list[Draws]) -> list[str]:
    """Where each basin is, by the two coefficients that differ most among them, σ and the clusters' sds."""
    design = regression.design
    unpenalized = design.unpenalized[: basins[0].flat.shape[1]]  # least squares has no draws of them
    columns, betas = np.flatnonzero(design.is_shrunk), []
    columns = np.append(unpenalized[unpenalized < len(design.names)], columns)
    for each in basins:
        scaled = np.zeros((len(each.b), design.width))
        scaled[:, unpenalized], scaled[:, design.penalized] = each.flat[:, design.intercept :], each.b
        betas.append(design.scaling.to_data(scaled)[:, columns])
    medians = np.array([np.median(beta, axis=0) for beta in betas])
    contrast = np.ptp(medians, axis=0) / np.maximum(sum(beta.std(axis=0) for beta in betas), 1e-300)
    places = []
    for draws, median in zip(basins, medians, strict=True):
        values = {printable(design.names[columns[j]]): median[j] for j in sorted(np.argsort(-contrast)[:2])}
        if "sigma" in regression.learned:
            values["σ"] = math.exp(np.median(draws.logs[:, SIGMA]))
        for k, clustering in enumerate(design.encoder.clusterings):
            log_sd = np.median(draws.logs[:, SIGMA] + draws.nuisances[:, k])
            values[f"cluster_sd[{printable(clustering.name)}]"] = math.exp(log_sd)
        places.append("one near " + ", ".join(f"{name} = {value:.3g}" for name, value in values.items()))
    return places


def _as_draws(regression: Regression, posterior: dict[str, Floats]) -> Draws:
    """The part of either engine's draws that `Features` reads."""
    b = regression.design.penalized_draws(posterior, regression.design.penalized)
    nothing = b[..., :0]
    values: dict[str, Any] = regression.parameters | regression.nuisances | posterior
    values |= {block.scale_name: posterior[block.variable] for block in regression.learned_effect_blocks}

    def logs_of(names: Iterable[str]) -> Floats:
        return np.log(np.dstack([nothing, *(np.broadcast_to(values[name], b.shape[:2]) for name in names)]))

    flats = [] if regression.is_least_squares else ["intercept_centered", "beta_unpenalized"]
    tied = np.zeros((*b.shape[:2], int(regression.design.intercept and not regression.has_intercept)))
    flat = np.dstack([tied, *(posterior[name] for name in flats if name in posterior)])
    nuisances = (name for name in regression.nuisances if name not in regression.family.gaps)
    logs = logs_of(["sigma", *(block.strength_name for block in regression.blocks)])
    empty = Draws._make([nothing] * len(Draws._fields))
    return empty._replace(b=b, flat=flat, logs=logs, nuisances=logs_of(nuisances))


def _log_mean_exp(logs: Floats) -> float:
    return float(np.logaddexp.reduce(logs)) - math.log(len(logs))
