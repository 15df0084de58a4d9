"""A model's columns by term, and the size of what a term contributes to the linear predictor.

A contribution is measured as `Design.x_sd` measures a column: by its weighted sd over the training rows, or
by its root mean square if there is no intercept.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesreg._util.resources import single_blas_thread
from bayesreg._util.types import Floats, Indices, Mask
from bayesreg.design.design import Design
from bayesreg.design.least_squares import column_norms
from bayesreg.encoding.encoder import Encoder
from bayesreg.encoding.plan import Term
from bayesreg.results.chunks import chunks
from bayesreg.results.posterior import Posterior


@dataclass(frozen=True, eq=False)
class Terms:
    """The k-th is the product of `variables[k]`, and has the columns from `edges[k]` up to `edges[k + 1]`."""

    names: Sequence[str]
    variables: Sequence[Term]
    edges: Indices
    noun: str = "term"

    @classmethod
    def of(cls, encoder: Encoder) -> Terms:
        ends = (encoder.term_columns(term).stop for term in encoder.terms)
        return cls(encoder.term_names, encoder.terms, np.array([0, *ends]))

    @classmethod
    def of_columns(cls, names: Sequence[str]) -> Terms:
        """Each column as a term of its own."""
        return cls(names, list(zip(names)), np.arange(len(names) + 1), "column")

    @property
    def first_columns(self) -> Indices:
        return self.edges[:-1]

    @property
    def widths(self) -> Indices:
        return np.diff(self.edges)

    @property
    def wide(self) -> Indices:
        """The terms that have several columns."""
        return np.flatnonzero(self.widths > 1)

    def columns(self, term: int, among: Mask | None = None) -> Indices:
        own = np.arange(self.edges[term], self.edges[term + 1])
        return own if among is None else own[among[own]]

    def having(self, columns: Mask) -> Mask:
        """Whether each term has any of these columns."""
        return np.logical_or.reduceat(columns, self.first_columns)

    def columns_of(self, terms: Mask) -> Mask:
        return np.repeat(terms, self.widths)


@dataclass(frozen=True, eq=False)
class Contribution:
    """X·beta over one term's columns. `root`'root is their covariance, so that its sd needs no rows."""

    columns: slice
    root: Any
    means: Floats | None  # if it is measured about zero

    @classmethod
    def of(cls, design: Design, terms: Terms, term: int) -> Contribution:
        columns = slice(int(terms.edges[term]), int(terms.edges[term + 1]))
        means = None if design.intercept else design.stacked_mean[columns]
        return cls(columns, design.term_root(columns), means)

    def sds(self, beta: Floats, about: Floats | None = None) -> Floats:
        """For each row of `beta`, the sd of its contribution, or of the difference from that of `about`."""
        own, origin = beta[:, self.columns], 0.0 if about is None else about[self.columns]
        with single_blas_thread():
            parts = chunks(len(own), own.shape[1])
            sds = np.concatenate([column_norms(self.root @ (own[rows] - origin).T) for rows in parts])
        return sds if self.means is None else np.hypot(sds, (own - origin) @ self.means)


def contribution_sds(design: Design, terms: Terms, beta: Floats) -> Floats:
    """The sd of each term's contribution, for one set of coefficients."""
    sds = (np.abs(beta) * design.x_sd)[terms.first_columns]
    for term in terms.wide:
        (sds[term],) = Contribution.of(design, terms, term).sds(beta[None])
    return sds


def response_sd(posterior: Posterior) -> float:
    """What a contribution is measured against. Under a link it stays on the link's scale."""
    return posterior.design.y_sd if posterior.family.is_additive else 1.0
