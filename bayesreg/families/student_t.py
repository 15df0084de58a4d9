"""Heavy-tailed noise."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesreg._numba.compiled import compiled
from bayesreg._util.checks import positive
from bayesreg._util.types import Floats
from bayesreg.families import elementary
from bayesreg.families.base import CURVATURES, SLOPES, VALUES, Family
from bayesreg.families.gaussian import noise_sd
from bayesreg.families.links import Identity
from bayesreg.families.responses import Response


@compiled
def _rows(y: Floats, linear: Floats, weights: Floats, theta: Floats, out: Floats) -> float:
    """The curvature is that of the least squares which bounds the likelihood from below."""
    values, slopes, curvatures, total = out[VALUES], out[SLOPES], out[CURVATURES], 0.0
    log_sigma, df = math.log(theta[0]), theta[1]
    unit = theta[0] ** -2 / df
    for i in range(len(y)):
        residual, precision = y[i] - linear[i], weights[i] * unit
        values[i] = square = precision * residual * residual
        curvatures[i] = curvature = (df + 1) * precision / (1.0 + square)
        slopes[i] = curvature * residual
    for i in range(len(y)):
        values[i] = value = -0.5 * (df + 1) * elementary.log1p(values[i]) - log_sigma
        total += value
    return total


@compiled
def _augment(
    rng: np.random.Generator,
    y: Floats,
    linear: Floats,
    weights: Floats,
    theta: Floats,
    working_weights: Floats,
    working_y: Floats,
) -> None:
    """Each row's precision | residual ~ Gamma((df + 1)/2, rate (df + residual²)/2) (Geweke 1993)."""
    sigma, df = theta[0], theta[1]
    for i in range(len(y)):
        rate = 0.5 * (df + weights[i] * ((y[i] - linear[i]) / sigma) ** 2)
        working_weights[i] = weights[i] * rng.standard_gamma(0.5 * (df + 1)) / rate
        working_y[i] = y[i]


@dataclass(frozen=True)
class StudentT(Family):
    """Robust linear regression, with Student-t noise under which outliers lose their influence.

    The response is the linear predictor plus σ·t/√weight. The objective is not convex, so the mode is the
    highest of several local searches, and scikit-learn has no counterpart.

    Parameters
    ----------
    df
        The degrees of freedom, of which fewer give heavier tails. With 1 or fewer the noise has no mean, and
        a prediction's `mean` is that of the linear predictor.
    """

    df: float = 4.0

    label = "student-t"
    purpose = "that resists outliers (Student-t)"
    link = Identity()
    response = Response()
    has_sigma = True
    is_log_concave = False
    unit_noise_variance = 1.0  # the square of the scale, as the variance may be infinite
    rows = staticmethod(_rows)

    augment = staticmethod(_augment)

    def __post_init__(self) -> None:
        object.__setattr__(self, "df", positive("StudentT's df", self.df))

    @property
    def tail_index(self) -> float:
        return self.df

    @property
    def constants(self) -> tuple[float]:
        return (self.df,)

    def observe(self, name: str, linear: Any, sigma: Any, precisions: Any, observed: Any, dims: str) -> Any:
        import pymc as pm

        sd = noise_sd(sigma, precisions)
        return pm.StudentT(name, nu=np.float64(self.df), mu=linear, sigma=sd, observed=observed, dims=dims)

    def log_density(self, y: Floats, linear: Floats, sigma: Any, precisions: Any) -> Floats:
        df, sd = self.df, noise_sd(sigma, precisions)
        constant = math.lgamma((df + 1) / 2) - math.lgamma(df / 2) - 0.5 * math.log(df * math.pi)
        return constant - np.log(sd) - (df + 1) / 2 * np.log1p(((y - linear) / sd) ** 2 / df)

    def draw(self, rng: np.random.Generator, linear: Floats, sigma: Any, precisions: Any) -> Floats:
        return linear + noise_sd(sigma, precisions) * rng.standard_t(self.df, linear.shape)

    def cdf(self, y: Floats, linear: Floats, sigma: Any, precisions: Any) -> Floats:
        return _student_cdf(self.df)((y - linear) / noise_sd(sigma, precisions))

    def quantile(self, prob: float, linear: Floats, sigma: Any, precisions: Any) -> Floats:
        from scipy.special import stdtrit

        return linear + noise_sd(sigma, precisions) * stdtrit(self.df, prob)

    def null_predictor(self, y: Floats) -> float:
        return float(np.median(y))


@functools.lru_cache(maxsize=8)
def _student_cdf(df: float) -> Callable[[Floats], Floats]:
    """SciPy's distribution function is slow, so interpolate it in asinh(z), to within 1e-10."""
    from scipy.interpolate import CubicHermiteSpline
    from scipy.special import stdtr
    from scipy.stats import t

    knots = np.linspace(-8, 8, 4097)
    spline = CubicHermiteSpline(
        knots, t.cdf(np.sinh(knots), df), t.pdf(np.sinh(knots), df) * np.cosh(knots), extrapolate=False
    )

    def cdf(z: Floats) -> Floats:
        values = spline(np.arcsinh(z))
        far = np.isnan(values)
        values[far] = stdtr(df, z[far])
        return values

    return cdf
