"""The draws, and what they are draws of: all that results, plots and the report read."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import batched, pairwise
from numbers import Real
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from bayesreg._util.matrices import Matrix, centered_product, is_sparse, product
from bayesreg._util.types import Floats, Indices, Mask
from bayesreg.design.design import Design
from bayesreg.encoding.encoder import Predictors
from bayesreg.encoding.imputation.joint_normal import patterns
from bayesreg.encoding.response import EVENT
from bayesreg.errors import BayesregError
from bayesreg.estimates.held import median_factors
from bayesreg.estimates.tuning.choice import Choice
from bayesreg.families.base import Family
from bayesreg.model import Regression
from bayesreg.priors.hyperpriors import Hyperprior, Parameter
from bayesreg.results.chunks import chunks, in_threads
from bayesreg.results.likelihood import Likelihood
from bayesreg.results.summary.quantiles import sorted_quantiles
from bayesreg.results.summary.table import Summary, mean_mixing
from bayesreg.sampling.datatree import IMPUTATION, ONE_BASIN, unweighed_modes
from bayesreg.sampling.mixing import is_rare, within_tables, worst_columns
from bayesreg.storage.kept import Kept

if TYPE_CHECKING:
    from xarray import DataTree


type MakeLikelihood = Callable[[Posterior], Likelihood]

_SUSPECTS = 8  # coefficients for R-hat, and as many for ESS
_MOST_EFFECTS = 2000  # whose mixing is looked at
_CHUNKS_AHEAD = 16  # whose results are held at once
_PRODUCT_ROWS = 256  # enough that multiplying them by the draws costs more than reading the draws
_MOST_BYTES_COPIED = 2e8
_ALL = slice(None)


@dataclass(frozen=True, eq=False)
class Posterior:
    """A posterior as plain arrays. `posterior[name]` is a variable with its chains laid end to end.

    Attributes
    ----------
    chains
        Each sampled variable, by chain and draw. `beta` is in the data's units.
    choice
        What the rows decided about the prior.
    diverging
        Whether each draw diverged, by chain and draw. None if the sampler cannot diverge.
    failed_factorizations, unweighed_modes
        The faults of a run that R-hat and ESS cannot show: a count of sweeps, and a sentence.
    has_one_basin
        Whether the search for modes is known to have found nothing that a plain start would miss.
    tables
        Under multiple imputation, the completed table of each of a chain's draws.
    kept
        If the rows were left out, the results that were worked out from them first.
    make_likelihood
        For a model that the user wrote. By default the regression's family is the likelihood.
    """

    chains: Mapping[str, Floats]
    regression: Regression
    choice: Choice = field(default_factory=Choice)
    diverging: Mask | None = None
    failed_factorizations: int = 0
    unweighed_modes: str | None = None
    has_one_basin: bool = False
    tables: Indices | None = None
    kept: Kept | None = None
    make_likelihood: MakeLikelihood | None = None

    @classmethod
    def of(
        cls,
        regression: Regression,
        idata: DataTree,
        choice: Choice | None = None,
        make_likelihood: MakeLikelihood | None = None,
        kept: Kept | None = None,
    ) -> Self:
        statistics: Any = idata.children.get("sample_stats", {})
        diverging = statistics.get("diverging")
        if diverging is not None:  # PyMC's compound steps give one for each sampler
            diverging = diverging.to_numpy().reshape(*diverging.shape[:2], -1).any(axis=2)
        return cls(
            chains={
                str(name): each.to_numpy()
                for name, each in idata["posterior"].data_vars.items()
                if regression.design.reads_draws_of(name)
            },
            regression=regression,
            choice=choice or Choice(),
            diverging=diverging,
            failed_factorizations=int(np.sum(statistics.get("failed_factorizations", 0))),
            unweighed_modes=unweighed_modes(idata),
            has_one_basin=bool(getattr(statistics, "attrs", {}).get(ONE_BASIN)),
            tables=statistics[IMPUTATION].to_numpy()[0] if IMPUTATION in statistics else None,
            kept=kept,
            make_likelihood=make_likelihood,
        )

    @property
    def design(self) -> Design:
        return self.regression.design

    @property
    def family(self) -> Family:
        return self.regression.family

    @cached_property
    def likelihood(self) -> Likelihood:
        from bayesreg.results.family_likelihood import FamilyLikelihood
        from bayesreg.results.prediction.levels import OrdinalLikelihood
        from bayesreg.results.survival.likelihood import SurvivalLikelihood

        own: dict[str, MakeLikelihood] = {"ordinal": OrdinalLikelihood, "cox": SurvivalLikelihood}
        return (self.make_likelihood or own.get(self.family.label, FamilyLikelihood))(self)

    @property
    def completed(self) -> Posterior:
        """The same draws, beside one table that has no gaps."""
        if not self.design.tables:
            return self
        regression, chains = self.regression.completed, dict(self.chains)
        if kind := regression.intercepts:
            chains[kind.centered] = kind.moved(chains[kind.name], chains["beta"] @ regression.design.center)
        return replace(self, regression=regression, chains=chains)

    def thinned(self, step: int) -> Posterior:
        """Every so many draws of each chain, for a summary that would be slow with them all."""
        if step == 1:
            return self
        chains = {name: np.ascontiguousarray(each[:, ::step]) for name, each in self.chains.items()}
        tables = None if self.tables is None else self.tables[::step]
        return replace(self, chains=chains, tables=tables, diverging=None)

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: each for name, each in vars(self).items() if name != "likelihood"
        }  # it may hold a graph

    # The draws.

    def __getitem__(self, name: str) -> Floats:
        values = self.chains[name]
        return values.reshape(self.count, *values.shape[2:])

    @property
    def response_name(self) -> str:
        return self.kept.response_name if self.kept else self.likelihood.response_name

    @property
    def shape(self) -> tuple[int, int]:
        """How many chains there are, and how many draws each has."""
        return self.chains["beta"].shape[:2]

    @property
    def count(self) -> int:
        return self.shape[0] * self.shape[1]

    @property
    def divergences(self) -> int:
        return 0 if self.diverging is None else int(self.diverging.sum())

    # The parameters.

    @property
    def parameters(self) -> dict[str, Parameter]:
        """σ, the priors' and the family's, by name: a number if fixed, and a hyperprior if in `chains`."""
        return self.regression.parameters

    @property
    def learned(self) -> list[str]:
        return self.regression.learned

    @cached_property
    def scalars(self) -> dict[str, Floats]:
        """All that a summary shows beside the coefficients, by label, and then by chain and draw."""
        return self.intercepts | {name: self.chains[name] for name in self.learned} | self.others

    @property
    def intercepts(self) -> dict[str, Floats]:
        """Of `scalars`, the intercept or the cut points."""
        if (kind := self.regression.intercepts) is None:
            return {}
        if kind.dim is None:
            return {kind.name: self.chains[kind.name]}
        labels = enumerate(self.family.coords[kind.dim])
        return {f"{kind.name}[{label}]": self.chains[kind.name][..., k] for k, label in labels}

    @property
    def others(self) -> dict[str, Floats]:
        """Those of `scalars` that are neither `intercepts` nor `learned`."""
        blocks = self.regression.effect_blocks
        return {
            each.sd_name: self.chains["cluster_sd"][..., each.position] for each in blocks
        } | self.likelihood.variables

    @property
    def medians(self) -> dict[str, float]:
        """Each of `parameters` at its fixed value or its posterior median."""
        return {
            name: float(np.median(self[name]) if isinstance(value, Hyperprior) else value)
            for name, value in self.parameters.items()
        }

    @cached_property
    def factors(self) -> Floats:
        """The penalty factors of the mode."""
        return median_factors(self.regression, self.chains)

    def draws_of(self, parameter: str) -> Floats:
        """One of `parameters` in each draw, even if it is fixed."""
        return (
            self[parameter] if parameter in self.learned else np.full(self.count, self.parameters[parameter])
        )

    @cached_property
    def sigma(self) -> Floats:
        return self.draws_of("sigma")

    @cached_property
    def centered_intercept(self) -> Floats:
        return self["intercept_centered"] if self.regression.has_intercept else np.zeros(self.count)

    def family_at(self, draws: Indices | slice = _ALL) -> Family:
        """The family, holding these draws of its own parameters. Its array methods need that."""
        own = [name for name in self.family.parameters if name in self.learned]
        if (kind := self.regression.intercepts) and kind.dim:
            own.append(kind.centered)
        return self.family.holding({name: self[name][draws] for name in own})

    @property
    def cuts(self) -> Floats:
        """By draw, any cut points in the data's units."""
        kind = self.regression.intercepts
        return self[kind.name] if kind and kind.dim else np.zeros((self.count, 0))

    # The coefficients.

    @cached_property
    def mean(self) -> Floats:
        return self["beta"].mean(axis=0)

    @cached_property
    def interval(self) -> Floats:
        """The lower ends of the 95% intervals, and the upper ends."""
        return self.summary.table(scalars=[])[["eti95_lb", "eti95_ub"]].to_numpy().T

    def quantiles(self, probs: Sequence[float]) -> Floats:
        """By probability and coefficient."""

        def of_chunk(beta: Floats) -> Floats:
            return sorted_quantiles(np.sort(np.ascontiguousarray(beta.T), axis=1), probs)

        beta = self["beta"]
        parts = in_threads(of_chunk, (beta[:, chunk] for chunk in chunks(beta.shape[1], self.count)))
        return np.hstack([np.empty((len(probs), 0)), *parts])

    @cached_property
    def summary(self) -> Summary:
        return Summary(self.chains["beta"], self.design.names, self.scalars, self.tables)

    @cached_property
    def suspects(self) -> Indices:
        """The few coefficients that a cheap estimate finds to mix worst."""
        beta, judged = within_tables(self.chains["beta"], self.tables), self.judged
        if len(judged) == beta.shape[2]:
            return worst_columns(beta, _SUSPECTS)
        return judged[worst_columns(beta[..., judged], _SUSPECTS)]

    @cached_property
    def judged(self) -> Indices:
        """The coefficients whose own draws can show how the chains mix: not those that are mostly 0."""
        if not self.has_point_mass:
            return np.arange(len(self.design.names))
        return np.flatnonzero(~is_rare(self.chains["beta"]))

    # The groups, under a prior with a point mass at zero.

    @property
    def has_point_mass(self) -> bool:
        return "inclusion_probability" in self.chains

    @cached_property
    def group_inclusion(self) -> Floats:
        """The mean of each group's conditional probability, which has less error than its indicator's."""
        return self["inclusion_probability"].mean(axis=0).clip(0, 1)

    @cached_property
    def inclusion_mixing(self) -> Floats:
        """The R-hat of each of those means, and its effective sample size."""
        return mean_mixing(within_tables(self.chains["inclusion_probability"], self.tables))

    # The clusters. Their draws can fill much of the memory, so little here reads them all.

    @cached_property
    def effects(self) -> Floats:
        """By draw and cluster."""
        return self["cluster_effect"]

    @property
    def spaced_clusters(self) -> Indices:
        """Those whose mixing stands for that of all: evenly spaced ones of each clustering."""
        edges = self.regression.clusters.edges
        most = -(-_MOST_EFFECTS // (len(edges) - 1))
        return np.concatenate([np.arange(a, b, -(-(b - a) // most)) for a, b in pairwise(edges)])

    @cached_property
    def suspect_effects(self) -> dict[str, Floats]:
        """The few of those effects that seem to mix worst, as `scalars` would hold them."""
        if not self.regression.has_clusters:
            return {}
        effects, spaced = self.chains["cluster_effect"], self.spaced_clusters
        labels = self.regression.coords["cluster"]
        worst = spaced[worst_columns(within_tables(np.take(effects, spaced, axis=2), self.tables), _SUSPECTS)]
        return {f"cluster_effect[{labels[j]}]": effects[..., j] for j in worst}

    # Rows of data.

    @property
    def frequencies(self) -> Floats | None:
        """What multiplies each training row's log-likelihood, if anything does."""
        return None if self.design.data is None else self.design.data.frequencies

    @property
    def events(self) -> float:
        """How many the training rows have, if they are survival times. Whole weights count as repeats."""
        if self.kept or not self.family.is_partial:
            return self.kept.events if self.kept else 0.0
        return float(self.regression.observations @ self.design.dataset.outcomes[:, EVENT])

    def linear(self, predictors: Predictors, draws: Indices | slice = _ALL) -> Floats:
        """The linear predictor, as rows by draws. The caller adds any new cluster's or gap's part."""
        if is_sparse(predictors.X):
            linear = product(predictors.X, self._beta_for_sparse[draws]) + self._linear_at_zero[draws]
        else:
            linear = linear_predictor(
                self.design, predictors.X, self["beta"][draws], self.centered_intercept[draws]
            )
        if predictors.offset is not None:
            linear += predictors.offset[:, None]
        if self.regression.has_clusters:
            assert predictors.clusters is not None
            which = draws if isinstance(draws, slice) else draws[:, None]
            multipliers, edges = self.design.encoder.multipliers(predictors.X), self.regression.clusters.edges
            for k, levels in enumerate(predictors.clusters.T):
                known = levels >= 0
                effects = self.effects[which, edges[k] + levels[known].astype(np.intp)]
                linear[known] += (effects * multipliers[known, k]).T
        return linear

    @cached_property
    def _beta_for_sparse(self) -> Floats:
        """Laid out by coefficient, unless a copy would be large."""
        return self["beta"] if self["beta"].nbytes > _MOST_BYTES_COPIED else np.asfortranarray(self["beta"])

    @cached_property
    def _linear_at_zero(self) -> Floats:
        return self.centered_intercept - self["beta"] @ self.design.center

    def gap_sds(self, rows: Predictors, columns: Indices) -> Iterator[tuple[Indices, Floats]]:
        """For rows that lack these columns, the sd of their linear predictor in each draw.

        The rows come in sets that share it. They differ where a cluster has its own slope of such a column.
        """
        encoder, edges = self.design.encoder, self.regression.clusters.edges
        assert encoder.joint is not None
        if not len(sloped := np.flatnonzero(np.isin(encoder.slope_columns, columns))):
            yield np.arange(rows.height), encoder.joint.sds(columns, self["beta"])
            return
        assert rows.clusters is not None
        distinct, kinds = np.unique(rows.clusters[:, sloped].clip(-1), axis=0, return_inverse=True)
        for kind, levels in enumerate(distinct):
            beta, variance = self["beta"].copy(), np.zeros(self.count)
            for k, level in zip(sloped, levels, strict=True):
                if level >= 0:
                    beta[:, encoder.slope_columns[k]] += self.effects[:, edges[k] + level]
                else:
                    unit = np.eye(1, beta.shape[1], encoder.slope_columns[k])
                    variance += (self["cluster_sd"][:, k] * encoder.joint.sds(columns, unit)) ** 2
            yield np.flatnonzero(kinds == kind), np.sqrt(encoder.joint.sds(columns, beta) ** 2 + variance)

    def gap_noise(self, predictors: Predictors, draws: Indices, rng: np.random.Generator) -> Floats:
        """By row and draw, a random value of what the rows' gaps add to their linear predictor."""
        noise = np.zeros((predictors.height, len(draws)))
        for rows, columns in () if predictors.unknown is None else patterns(predictors.unknown):
            for some, sds in self.gap_sds(predictors.take(rows), columns):
                noise[rows[some]] = sds[draws] * rng.standard_normal((len(some), len(draws)))
        return noise

    def map_linear[T](
        self, task: Callable[[slice, Floats], T], predictors: Predictors, draws: Indices | None = None
    ) -> Iterator[T]:
        """`task(rows, linear)` for each small chunk of the rows, in order. Tasks run on several threads."""

        def of_product(rows: slice) -> list[T]:
            with np.errstate(over="ignore", invalid="ignore"):  # prediction names the row at fault
                linear = self.linear(predictors.take(rows), chosen) if kept is None else kept[rows]
            return [
                task(slice(rows.start + part.start, rows.start + part.stop), linear[part])
                for part in chunks(len(linear), count)
            ]

        chosen, count = (_ALL, self.count) if draws is None else (draws, len(draws))
        kept = self._training_linear if draws is None and self._is_training(predictors) else None
        for results in self._map_products(of_product, predictors.height, count):
            yield from results

    def squared_distances(self, root: Floats, target: Floats) -> Floats:
        """‖root·beta − target‖² in each draw, where `root` is a factor of the columns' cross-products."""

        def of_product(rows: slice) -> Floats:
            return np.sum((root[rows] @ self["beta"].T - target[rows, None]) ** 2, axis=0)

        return sum(self._map_products(of_product, len(root), self.count), np.zeros(self.count))

    @cached_property
    def _training_linear(self) -> Floats | None:
        """Kept for a wide table, where it is slow to make, and small beside the draws."""
        predictors = self.design.dataset.predictors
        n, width = predictors.X.shape
        if 2 * n > width or is_sparse(predictors.X):
            return None
        parts = self._map_products(lambda rows: self.linear(predictors.take(rows)), n, self.count)
        return np.vstack(list(parts))

    def _is_training(self, predictors: Predictors) -> bool:
        data = self.design.data
        return bool(data and predictors.X is data.X and predictors.offset is data.offset)

    def _map_products[T](self, task: Callable[[slice], T], rows: int, draws: int) -> Iterator[T]:
        """Over chunks of rows whose product with the draws is quick to make, and small beside the draws."""
        width = len(self.design.names)
        every = chunks(rows, max(draws, width), least=min(width // 8, _PRODUCT_ROWS))
        for batch in batched(every, _CHUNKS_AHEAD):
            yield from in_threads(task, batch)


def linear_predictor(design: Design, X: Matrix, beta: Floats, centered_intercept: Floats | float) -> Floats:
    """X's part, by row, and by draw if `beta` has draws. Centring keeps its digits when X is far from 0."""
    return centered_product(X, design.center, beta) + centered_intercept


def checked_prob(prob: Any) -> float:
    if not isinstance(prob, Real) or not 0 < float(prob) < 1:
        raise BayesregError(f"prob must lie between 0 and 1, such as 0.95, not {prob!r}.")
    return float(prob)


def tails(prob: Any) -> tuple[float, float]:
    """The probabilities at the ends of an equal-tailed interval."""
    inside = checked_prob(prob)
    return (1 - inside) / 2, (1 + inside) / 2
