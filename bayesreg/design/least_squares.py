"""A least-squares problem with its flat coefficients projected out and its rows cut to the rank."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from bayesreg._util.types import Floats, Indices, Mask
from bayesreg.errors import BayesregError

RANK_TOLERANCE = 1e-11  # singular values of unit-length columns below this are rounding error
_INDEPENDENCE = 1e-8  # the least share of an unpenalised column's length that must lie outside the others
_GRAM_CONDITION_LIMIT = 1e7  # times 1e-16, the error of the fast route in the smallest squared singular value
_PANEL_CELLS = 1 << 21  # of a large matrix, that are copied at a time
_FEWEST_PANEL_COLUMNS = 1024


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Z·diag(column_scale) = U·diag(singular)·V'. V is not stored, since U'Z is often the problem's own Z."""

    singular: Floats
    rotated: Floats  # U'Z
    column_scale: Floats
    response: Floats  # U'y
    floor: float  # y's sum of squares outside U

    def coordinates(self, vector: Floats) -> Floats:
        """V'·vector, along the last axis."""
        return (self.column_scale * vector) @ self.rotated.T / self.singular

    def combine(self, coordinates: Floats) -> Floats:
        """V·coordinates."""
        return (coordinates / self.singular) @ self.rotated * self.column_scale

    def log_determinants(self, log_ratios: Floats) -> Floats:
        """Of I + ρ²·Z'Z, in the scaled columns, at each log ρ."""
        return np.logaddexp(0.0, 2 * (log_ratios[:, None] + np.log(self.singular))).sum(axis=1)

    def determined(self, ratio: float) -> Floats:
        """Under a prior sd of ρ·σ, the share of each coefficient's variance that the data take away."""
        directions = self.directions()
        return (1 - 1 / (1 + (self.singular * ratio) ** 2)) @ np.square(directions, out=directions)

    def shrunk_noise(self, noise: Floats, ratio: float) -> Floats:
        """From standard Normals, the posterior's deviations in sds of that prior."""
        kept = 1 / np.hypot(1.0, self.singular * ratio)
        return noise + self.combine((kept - 1) * self.coordinates(noise))

    def directions(self) -> Floats:
        """V', as a new array."""
        directions = np.multiply(self.rotated, self.column_scale, order="C")
        directions /= self.singular[:, None]
        return directions


@dataclass(frozen=True, eq=False)
class ReducedProblem:
    """RSS(b) = floor + ‖y − Zb‖², with the unpenalised coefficients at their best values given b.

    Z has full row rank, so nothing here is n × n for tall data or p × p for wide data.
    """

    Z: Floats
    y: Floats
    floor: float
    singular: Floats  # of Z with unit-length columns
    lengths: Floats
    _flat_factor: Floats
    _flat_cross: Floats

    @classmethod
    def of(
        cls, penalized: Floats, flat: Floats, y: Floats, flat_names: list[str], lengths: Floats | None = None
    ) -> ReducedProblem:
        """Columns that have been projected already need their `lengths` from before, to show their rank."""
        lengths = column_norms(penalized) if lengths is None else lengths
        basis, factor = flat_basis(flat, flat_names)
        Z, cross = penalized, np.column_stack([basis.T @ penalized, basis.T @ y])
        if len(cross):
            Z, y = basis @ -cross[:, :-1], y - basis @ cross[:, -1]
            Z += penalized
        left, singular = _wide_column_space(Z, 1 / lengths, RANK_TOLERANCE) or _column_space(Z / lengths)
        inside = left.T @ y
        spans_rows = len(singular) + flat.shape[1] >= len(y)  # what is left is then rounding error alone
        floor = 0.0 if spans_rows else float(np.sum((y - left @ inside) ** 2))
        return cls(left.T @ Z, inside, floor, singular, lengths, factor, cross)

    @property
    def rank(self) -> int:
        return len(self.y)

    @property
    def least_rss(self) -> float:
        return self.floor

    def projected_lengths(self) -> Floats:
        """Of the columns of Z, where `lengths` are from before the flat ones were taken out."""
        return column_norms(self.Z)

    def columns(self, places: Indices) -> Floats:
        """A few of Z's."""
        return self.Z[:, places]

    @property
    def sketch(self) -> Floats:
        """Z, or a matrix whose columns have nearly the same correlations."""
        return self.Z

    @cached_property
    def gram(self) -> Floats:
        return self.Z.T @ self.Z

    @property
    def flat_system(self) -> Floats:
        """[R C d], where the RSS exceeds `rss(b)` by ‖R·flat + C·b − d‖² and R is upper triangular."""
        return np.hstack([self._flat_factor, self._flat_cross])

    def rss(self, b: Floats) -> float:
        return self.floor + float(np.sum((self.y - self.Z @ b) ** 2))

    def flat(self, b: Floats, noise: Floats | float = 0.0) -> Floats:
        """Unpenalised coefficients given b (last axis). With noise ~ Normal(0, σ²), a draw of them."""
        target = self._flat_cross[:, -1] - b @ self._flat_cross[:, :-1].T + noise
        return linalg.solve_triangular(self._flat_factor, target.T, check_finite=False).T

    def spectrum(self, column_scale: Floats, towards: Floats | None = None) -> Spectrum:
        """The singular value decomposition of Z·diag(column_scale).

        One that is only partial is accurate for the rows of `towards`, and by default for Z'y.
        """
        lengths = self.lengths * column_scale
        if not len(lengths):
            return Spectrum(self.singular, self.Z, column_scale, self.y, self.floor)
        if np.ptp(lengths) <= 1e-13 * lengths[0]:  # then the rows are orthogonal already
            return Spectrum(self.singular * lengths[0], self.Z, column_scale, self.y, self.floor)
        if found := _wide_column_space(self.Z, column_scale / lengths.max(), tolerance=0.0):
            left, singular = found
            return Spectrum(
                singular * lengths.max(), left.T @ self.Z, column_scale, left.T @ self.y, self.floor
            )
        # QR iteration on columns sorted by length keeps the small singular values accurate.
        order = np.argsort(-lengths, kind="stable")
        scaled = (self.Z * column_scale)[:, order]
        right, singular, left = linalg.svd(scaled.T, full_matrices=False, lapack_driver="gesvd")
        rotated = singular[:, None] * right[np.argsort(order)].T / column_scale
        return Spectrum(singular, rotated, column_scale, left @ self.y, self.floor)


def flat_basis(flat: Floats, names: list[str]) -> tuple[Floats, Floats]:
    """The QR factors of the unpenalised columns, which must be independent."""
    basis, factor = linalg.qr(flat, mode="economic")
    independent = np.zeros(flat.shape[1], dtype=bool)
    independent[: len(factor)] = np.abs(np.diag(factor)) > _INDEPENDENCE * column_norms(flat)[: len(factor)]
    if not independent.all():
        raise BayesregError(
            f"The unpenalised column {names[int(np.argmin(independent))]!r} is collinear with "
            "the other unpenalised columns or the intercept, so the posterior is improper. "
            "Penalise it or leave it out."
        )
    return basis, factor


def panels(matrix: Floats) -> Iterator[slice]:
    """Runs of columns, so that work on a large matrix needs no second copy of it."""
    count = matrix.shape[1]
    width = max(_FEWEST_PANEL_COLUMNS, _PANEL_CELLS // max(1, len(matrix)))
    return (slice(start, min(start + width, count)) for start in range(0, count, width))


def column_norms(matrix: Floats) -> Floats:
    """Euclidean lengths that neither overflow nor underflow."""
    with np.errstate(over="ignore", under="ignore"):
        norms = np.sqrt(np.einsum("ij,ij->j", matrix, matrix))
    if (unsafe := ~in_range(norms)).any():
        largest = np.abs(matrix[:, unsafe]).max(axis=0, initial=0.0)
        norms[unsafe] = largest * np.linalg.norm(
            matrix[:, unsafe] / np.where(largest > 0, largest, 1.0), axis=0
        )
    return norms


def in_range(lengths: Floats) -> Mask:
    """Whether sums of squares of this size keep their digits."""
    return (lengths > 1e-140) & (lengths < 1e140)


def dependent_columns(matrix: Floats) -> Mask:
    """Whether each column, none of which is zero, is a combination of those before it."""
    units = matrix / column_norms(matrix)
    basis, rank = np.empty_like(units, order="F"), 0
    dependent = np.ones(units.shape[1], dtype=bool)
    for j, rest in enumerate(units.T):
        for _ in range(2):  # Gram–Schmidt needs a second pass to stay orthogonal
            rest = rest - basis[:, :rank] @ (rest @ basis[:, :rank])
        if (length := np.linalg.norm(rest)) > _INDEPENDENCE:
            basis[:, rank], dependent[j] = rest / length, False
            rank += 1
    return dependent


def _wide_column_space(
    matrix: Floats, column_scale: Floats, tolerance: float
) -> tuple[Floats, Floats] | None:
    """As `_column_space` of matrix·diag(column_scale), but several times faster, from the rows' products.

    None where it would not be as accurate: each singular value must be either large or below `tolerance`.
    """
    if not 0 < 2 * len(matrix) < matrix.shape[1]:
        return None
    products = np.zeros((len(matrix), len(matrix)))
    for panel in panels(matrix):
        scaled = matrix[:, panel] * column_scale[panel]
        products += scaled @ scaled.T
    squares, left = linalg.eigh(products, overwrite_a=True, check_finite=False, driver="evd")
    is_large = squares > max(squares[-1] / _GRAM_CONDITION_LIMIT, tolerance)
    if np.linalg.norm(left[:, ~is_large].T @ matrix * column_scale) >= tolerance and not is_large.all():
        return None
    return np.ascontiguousarray(left[:, is_large][:, ::-1]), np.sqrt(squares[is_large][::-1])


def _column_space(matrix: Floats) -> tuple[Floats, Floats]:
    """The left singular vectors and the singular values, as far as the rank."""
    if matrix.shape[1] > 2 * len(matrix):
        matrix = linalg.qr(matrix.T, mode="raw")[1].T
    left, singular, _ = linalg.svd(matrix, full_matrices=False)
    rank = int(np.sum(singular > RANK_TOLERANCE))
    return left[:, :rank], singular[:rank]
