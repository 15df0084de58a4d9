"""Survival times and ordered classes, stated slowly and plainly. It shares no code with the package."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

import bayesreg as br
from studies.reference import Problem, Sample

CUT_RANGE = 40.0  # beyond which a flat cut point would leave a level with no rows


def partial_likelihood(y, linear, weights=None, ties="efron"):
    """`y` is a table of stop, event, and any start and stratum. The rows are the last axis of `linear`."""
    weights = np.ones(len(y)) if weights is None else weights
    stop, event = y["stop"].to_numpy(), y["event"].to_numpy() > 0
    start, stratum = (np.broadcast_to(y.get(name, -np.inf), len(y)) for name in ("start", "stratum"))
    total = linear[..., event] @ weights[event]
    for time, own in set(zip(stop[event], stratum[event], strict=True)):
        at_risk = (start < time) & (stop >= time) & (stratum == own)
        dying = (event & (stop == time))[at_risk]
        highest = linear[..., at_risk].max(axis=-1)
        risks = np.exp(linear[..., at_risk] - highest[..., None]) * weights[at_risk]
        for k in range(dying.sum()):
            kept = 1 - dying * k / dying.sum() * (ties == "efron")
            total = total - weights[at_risk][dying].mean() * (highest + np.log(risks @ kept))
    return total


def cumulative_likelihood(y, linear, cuts, weights=None):
    below = special.expit(cuts[..., None, :] - linear[..., None])
    chances = np.diff(below, prepend=0.0, append=1.0)[..., np.arange(len(y)), y]
    with np.errstate(divide="ignore"):
        return np.log(chances) @ (np.ones(len(y)) if weights is None else weights)


class Ranked(NamedTuple):
    """A `Problem` of centred columns and no intercept, which gives the prior, under one of the two families.

    A sample's `flat` holds its cut points.
    """

    problem: Problem
    family: Any

    @classmethod
    def of(cls, X, prior, family, weights=None, **more):
        centered = X - np.average(X, axis=0, weights=weights)
        return cls(Problem(centered, prior, None, br.Poisson(), False, weights, **more).in_groups(), family)

    @property
    def is_cox(self):
        return isinstance(self.family, br.Cox)

    def prior_draws(self, rng, count) -> Sample:
        sample = self.problem._draw(rng, count)[0]
        flat = np.sort(rng.uniform(-CUT_RANGE, CUT_RANGE, (count, 0 if self.is_cox else 2)))
        return sample._replace(flat=flat)

    def linear(self, sample):
        return self.problem.linear(sample, flat=False)

    def log_likelihood(self, y, sample):
        if self.is_cox:
            return partial_likelihood(y, self.linear(sample), self.problem.weights, self.family.ties)
        return cumulative_likelihood(y, self.linear(sample), sample.flat, self.problem.weights)

    def draw(self, rng) -> tuple[Sample, Any]:
        """One truth and its data, of which the likelihood is the exact probability.

        That holds for times in two strata, if the last quarter of each is censored. Levels are drawn again,
        with the truth, until all three occur.
        """
        sample = self.prior_draws(rng, 1 if self.is_cox else 5000)
        linear = self.linear(sample)
        if self.is_cox:
            y = pd.DataFrame(
                {"stratum": np.arange(linear.size) % 2, "stop": -linear[0] - rng.gumbel(size=linear.size)}
            )
            y["stop"] = y.groupby("stratum")["stop"].rank()
            return sample, y.assign(event=y["stop"] <= 0.375 * linear.size)
        levels = np.sum(rng.logistic(linear)[..., None] > sample.flat[:, None], axis=-1)
        first = np.flatnonzero(np.all([(levels == k).any(axis=1) for k in range(3)], axis=0))[:1]
        return Sample(*(each[first] for each in sample)), levels[first.item()]

    def fit(self, y, **settings):
        problem = self.problem
        table = pd.DataFrame(problem.X).add_prefix("x")
        terms = [*table, *(f"(1 | c{k})" for k in range(len(problem.clusters)))]
        table = table.assign(**{f"c{k}": each for k, each in enumerate(problem.clusters)})
        left, columns = "y", {"y": y}
        if self.is_cox:
            left, columns = f"Surv({'start, ' * ('start' in y)}stop, event)", y
            terms += ["strata(stratum)"] * ("stratum" in y)
        options = replace(problem, family=self.family).options
        return br.fit(f"{left} ~ {' + '.join(terms)}", table.assign(**columns), **options, **settings)

    def sample_of(self, posterior) -> Sample:
        """By chain and draw."""
        b, problem = posterior["beta_scaled"].to_numpy(), self.problem
        one, none = np.ones(b.shape[:2]), b[..., :0]

        def draws(name, otherwise):
            return posterior[name].to_numpy() if name in posterior else otherwise

        scalars = (draws(name, one) for name in ("sigma", problem.strength_name, problem.shape_name))
        cuts, *vectors = (draws(name, none) for name in ("cut_centered", "cluster_effect", "cluster_scale"))
        return Sample(*scalars, b, cuts, none, *vectors)
