"""A fit as the plots and the report show it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from bayesreg._util.names import listing
from bayesreg._util.types import Floats, Indices
from bayesreg.errors import BayesregError, refuse
from bayesreg.estimates.estimate import Estimate, Mode, PenalizedEstimate
from bayesreg.families.responses import Event
from bayesreg.model import Regression
from bayesreg.plots._labels import label, labels
from bayesreg.results import obstacles, points
from bayesreg.results.display import flat_in_words
from bayesreg.results.effects.terms import Terms
from bayesreg.results.fit import Fit, posterior_of
from bayesreg.results.selection.indicators import column_inclusion
from bayesreg.results.summary.shown import Coefs, choose

NO_PLOT = "this plot has nothing to show"


class FitView:
    """A named fit's posterior and point estimates. One that is missing is None, and `refusals` says why."""

    def __init__(self, fit: Fit, name: str = "") -> None:
        self.fit, self.name = fit, name
        self.posterior = posterior_of(fit)
        self.design, self.family = self.posterior.design, self.posterior.family
        self.refusals: dict[str, str] = {}

    @classmethod
    def each(cls, fits: Fit | Mapping[str, Fit]) -> list[Self]:
        if not isinstance(fits, Mapping):
            return [cls(fits)]
        if not fits:
            raise BayesregError("There are no fits to show. Give a fit, or a dict of fits by name.")
        return [cls(fit, str(name)) for name, fit in fits.items()]

    @cached_property
    def terms(self) -> Terms:
        return Terms.of(self.design.encoder)

    @cached_property
    def mode(self) -> Mode | None:
        return self._optional("map", self.fit.map, obstacles.to_mode(self.posterior))

    @cached_property
    def held(self) -> Regression:
        assert self.mode is not None
        return points.at_mode(self.posterior, self.mode)

    @cached_property
    def penalized(self) -> PenalizedEstimate | None:
        return self._optional("penalized", self.fit.penalized, obstacles.to_penalized(self.posterior))

    @cached_property
    def least_squares(self) -> Estimate | None:
        return self._optional("ols", self.fit.least_squares)

    @cached_property
    def cross_validated(self) -> PenalizedEstimate | None:
        return self._optional("cv", self.fit.cross_validated, obstacles.to_cross_validated(self.posterior))

    @cached_property
    def r2(self) -> pd.Series | None:
        return self._optional("r2", self.fit.r2, obstacles.to_r2(self.posterior))

    @cached_property
    def points(self) -> dict[str, Floats]:
        """The point estimates that exist, by the names of their marks."""
        estimates = {"map": self.mode, "penalized": self.penalized, "ols": self.least_squares}
        found = {kind: each.coef.to_numpy() for kind, each in estimates.items() if each is not None}
        return {"mean": self.posterior.mean, **found}

    @cached_property
    def inclusion(self) -> Floats | None:
        """Each coefficient's probability of not being zero, if the prior has a point mass."""
        return column_inclusion(self.posterior) if self.posterior.has_point_mass else None

    @property
    def method(self) -> str:
        """The name of the penalised regression that the mode equals."""
        assert self.mode is not None
        return self.mode._method

    def legend(self, kind: str) -> str:
        if kind != "penalized":
            return {"mean": "posterior mean", "map": "MAP", "ols": "least squares"}[kind]
        assert self.penalized is not None
        return (
            f"{self.penalized._package} {self.method}{'' if self.penalized.converged else ' (not converged)'}"
        )

    @cached_property
    def size(self) -> Floats:
        """The larger of the posterior mean and the MAP, per sd. Constant columns come last, at −1."""
        self.posterior.regression.require_predictors(NO_PLOT)
        mean = self.posterior.mean
        size = np.abs(mean) if self.mode is None else np.abs([mean, self.mode.coef]).max(axis=0)
        return np.where(self.design.constant, -1.0, size * self.design.x_sd)

    def choose(self, coefs: Coefs, *, usual: int, most: int) -> tuple[Indices, str]:
        """As `choose`, for a plot that needs the coefficients to vary."""
        chosen, note = choose(self.design.names, self.terms, self.size, coefs, usual=usual, most=most)
        if constant := self.design.names_of(chosen[self.design.constant[chosen]]):
            raise BayesregError(
                f"{constant[0]!r} is constant, so it has no posterior. Leave it out of coefs."
            )
        return chosen, note

    def labels(self, chosen: Indices, most: int = 28, lines: int = 1) -> list[str]:
        return labels(self.design.names_of(chosen), chosen, most, lines)

    @property
    def prior(self) -> str:
        regression = self.posterior.regression
        return regression.priors_in_words() if len(regression.factors) else flat_in_words(self.design)

    @property
    def unit(self) -> str:
        return "per sd of the column" if self.design.intercept else "per r.m.s. of the column"

    @property
    def scale(self) -> str:
        """What the linear predictor is, under a link."""
        return self.family.link.scale(self.family.subject(self.design.encoder))

    @property
    def event(self) -> Event | None:
        return self.family.response.event(self.design.encoder)

    @property
    def response(self) -> str:
        return label(self.posterior.response_name, 20)

    def point_obstacle(self, kind: str) -> str | None:
        return None if kind in self.points else f"This plot cannot be drawn. {self.refusals[kind]}"

    def require(self, kind: str) -> Floats:
        refuse(self.point_obstacle(kind))
        return self.points[kind]

    def _optional[T](self, kind: str, compute: Callable[[], T], obstacle: str | None = None) -> T | None:
        found, self.refusals[kind] = obstacles.optional(compute, obstacle)
        return found


def terms_left_out(*views: FitView) -> str:
    """A note for a plot of the coefficients, if any of the models has more."""
    terms = dict.fromkeys(label(term) for view in views for term in view.posterior.likelihood.terms)
    return f"The model has more than is shown: it also uses {listing(terms)}." if terms else ""
