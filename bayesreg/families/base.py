"""What every family provides."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, Self

import numba
import numpy as np

from bayesreg._numba.compiled import GENERATOR, VECTOR, bind, caller_of
from bayesreg._util.checks import positive
from bayesreg._util.types import Floats
from bayesreg.encoding.dataset import Dataset
from bayesreg.encoding.encoder import Encoder
from bayesreg.errors import BayesregError
from bayesreg.families.links import Link, Subject
from bayesreg.families.responses import Response
from bayesreg.families.row_likelihood import RowLikelihood
from bayesreg.priors.hyperpriors import Beta, Hyperprior, Jeffreys, Parameter, Pareto

VALUES, SLOPES, CURVATURES = 0, 1, 2  # the rows of what `Family.rows` writes

ROWS = numba.float64(VECTOR, VECTOR, VECTOR, VECTOR, numba.float64[:, ::1])
AUGMENT = numba.void(GENERATOR, VECTOR, VECTOR, VECTOR, VECTOR, VECTOR, VECTOR)
IN_PARAMETERS = numba.float64(VECTOR, VECTOR, VECTOR, VECTOR, VECTOR, VECTOR)
DRAW_BASELINE = numba.void(GENERATOR, VECTOR, VECTOR, VECTOR, numba.float64[:, ::1])
call_rows, call_augment, call_in_parameters = caller_of(ROWS), caller_of(AUGMENT), caller_of(IN_PARAMETERS)
call_draw_baseline = caller_of(DRAW_BASELINE)

_LEAST_WORKING_WEIGHT = 1e-30  # of a row's own


class Cure(NamedTuple):
    model: str  # for a report's reader, such as "A negative binomial model"
    instruction: str  # for its author


class Intercepts(NamedTuple):
    """The posterior's variable for the level of the response. One that has a `dim` is a vector."""

    name: str
    sign: float  # of its part in the linear predictor
    dim: str | None = None

    @property
    def centered(self) -> str:
        """The name of the same where the columns are at their means, and not at zero."""
        return f"{self.name}_centered"

    def moved(self, values: Any, rise: Any) -> Any:
        """Where the columns' part of the linear predictor is higher by `rise`."""
        return values + self.sign * (rise[..., None] if self.dim else rise)


INTERCEPT = Intercepts("intercept", 1.0)


class Family(ABC):
    """The distribution of y given the linear predictor. The base class of `Gaussian` and the others.

    To add a family, write a frozen dataclass with every abstract member below, and list it in `FAMILIES`. One
    that is left out is a TypeError, and never a silent Gaussian. The properties can be plain class
    attributes, and a compiled function is a `staticmethod`.

    y is in the units of its mean. A row's *precision* divides its variance: it is the row's weight in a
    family with a σ, and a binomial's number of trials. Any other weight is a *frequency*, which multiplies
    the row's log density. Compiled functions get the product of the two as `weights`.

    The array methods broadcast: `linear` is often rows by draws, `sigma` has one value for each draw, and
    `y` and `precisions` one for each row. A family with `parameters` must be `holding` their values first.
    """

    is_built_in: ClassVar[bool] = True
    """False if it only describes a model that the user wrote, which bayesreg cannot fit again."""

    has_atoms: bool = False
    """Whether some values of a real response have a probability, and not a density."""

    is_partial: ClassVar[bool] = False
    """Whether it is a partial likelihood, which is not a sum over independent rows, and cannot be drawn."""

    intercepts: ClassVar[Intercepts | None] = INTERCEPT

    # What it is.

    @property
    @abstractmethod
    def label(self) -> str:
        """Its name on the command line and in saved fits."""

    @property
    @abstractmethod
    def purpose(self) -> str:
        """What follows "regression" in a report, such as "for counts (Poisson)"."""

    @property
    @abstractmethod
    def link(self) -> Link: ...

    @property
    @abstractmethod
    def response(self) -> Response:
        """What y can hold."""

    @property
    @abstractmethod
    def has_sigma(self) -> bool:
        """Whether there is a noise scale σ. If not, σ is 1 wherever a prior uses it."""

    @property
    @abstractmethod
    def is_log_concave(self) -> bool:
        """In the linear predictor. If not, a mode is only local, and fits search for other modes."""

    @property
    @abstractmethod
    def unit_noise_variance(self) -> float:
        """The noise variance on the linear predictor's scale at σ = 1, against which `R2` sets the signal."""

    @property
    @abstractmethod
    def tail_index(self) -> float:
        """The α for which P(|noise| > t) falls as t^−α, or infinity for lighter tails."""

    @property
    def is_additive(self) -> bool:
        """Whether y is the linear predictor plus noise, so that the two have the same units."""
        return self.link.is_identity

    def subject(self, encoder: Encoder) -> Subject:
        event = self.response.event(encoder)
        return Subject(encoder.response, event and event.clause, encoder.has_offset)

    # Its own parameters, beside σ.

    default_parameters: ClassVar[Mapping[str, Hyperprior]] = {}
    """By the name of the field that holds each: a positive number, a hyperprior, or None for this default."""

    def __post_init__(self) -> None:
        for name in self.default_parameters:
            if isinstance(given := getattr(self, name), Jeffreys | Beta | Pareto):
                raise BayesregError(f"{name} cannot have {given}. Give a number or another hyperprior.")
            if not isinstance(given, Hyperprior | None):
                object.__setattr__(self, name, positive(name, given, " or a hyperprior"))

    def __str__(self) -> str:
        values = {name: getattr(self, name) for name in self.default_parameters}
        shown = (
            f"{name}={f'{each:.4g}' if isinstance(each, float) else each}" for name, each in values.items()
        )
        return f"{type(self).__name__}({', '.join(shown)})" if values else repr(self)

    @property
    def parameters(self) -> dict[str, Parameter]:
        """By their names in the posterior."""
        given = {name: getattr(self, name) for name in self.default_parameters}
        return {name: self.default_parameters[name] if each is None else each for name, each in given.items()}

    def holding(self, values: Mapping[str, Any]) -> Self:
        """With any of `parameters` set to its entry in `values`: a number, draws or a PyTensor variable."""
        held = copy.copy(self)  # not by the constructor, which takes neither of the last two
        for name in self.default_parameters.keys() & values.keys():
            object.__setattr__(held, name, values[name])
        return held

    def with_defaults(self, encoder: Encoder) -> Self:
        return self.holding(self.parameters)

    @property
    def gaps(self) -> dict[str, Parameter]:
        """The distances between its `intercepts`. Samplers draw them, and estimates maximise over them."""
        return {}

    @property
    def coords(self) -> dict[str, list[str]]:
        """The labels of its `intercepts`, if they are several."""
        return {}

    @property
    def further_flats(self) -> int:
        """How many more parameters with flat priors it has than one intercept."""
        return len(self.gaps) - (self.intercepts is None)

    @property
    def constants(self) -> tuple[float, ...]:
        """Any further numbers that its compiled functions need."""
        return ()

    # The likelihood.

    def given(self, data: Dataset) -> RowLikelihood:
        return RowLikelihood(self, data)

    @staticmethod
    @abstractmethod
    def rows(y: Floats, linear: Floats, weights: Floats, theta: Floats, out: Floats) -> float:
        """The log-likelihood and its derivatives, compiled. `theta` is σ, `parameters`, then `constants`.

        It writes three rows of `out`: each row's log-likelihood, its slope in `linear`, and a positive
        curvature, which need only be near the true one. It returns the sum of the first. Terms that involve
        neither `linear` nor `theta` may be dropped. Samplers, modes and projections all read these.
        """

    @abstractmethod
    def log_density(self, y: Floats, linear: Floats, sigma: Any, precisions: Any) -> Floats:
        """Of each row, with every constant, so that families can be compared. y may be any possible mean."""

    @abstractmethod
    def observe(self, name: str, linear: Any, sigma: Any, precisions: Any, observed: Any, dims: str) -> Any:
        """Add the observed variable to the current PyMC model."""

    @abstractmethod
    def draw(self, rng: np.random.Generator, linear: Floats, sigma: Any, precisions: Any) -> Floats:
        """New responses, in the shape of `linear`."""

    @abstractmethod
    def cdf(self, y: Floats, linear: Floats, sigma: Any, precisions: Any) -> Floats:
        """P(response ≤ y), for predictive intervals."""

    def quantile(self, prob: float, linear: Floats, sigma: Any, precisions: Any) -> Floats:
        """The inverse of `cdf`. A discrete response needs none."""
        raise NotImplementedError(f"{type(self).__name__} has a continuous response, and no quantile.")

    def mean(self, linear: Floats) -> Floats:
        return self.link.inverse(linear)

    def predicted(self, linear: Floats) -> Floats:
        """What a point estimate predicts for each row."""
        return self.mean(linear)

    def working(self, y: Floats, linear: Floats, sigma: float, weights: Floats) -> tuple[Floats, Floats]:
        """Weights and responses whose least squares has this likelihood's gradient at `linear`.

        These are the working values of iteratively reweighted least squares, for vectors.
        """
        if self.is_least_squares:
            return weights, y
        theta = np.array([sigma, *self.parameters.values(), *self.constants], float)
        terms = np.empty((3, len(y)))
        arguments = (
            *(np.require(each, float, ["C", "A", "W"]) for each in (y, linear, weights)),
            theta,
            terms,
        )
        bind(self.rows, *arguments)(*arguments)
        return self.working_from(linear, sigma**2 * terms[SLOPES], sigma**2 * terms[CURVATURES], weights)

    def working_from(
        self, linear: Floats, slopes: Floats, curvatures: Floats, weights: Floats
    ) -> tuple[Floats, Floats]:
        """A floor bounds the working response of a badly fitted row. It leaves the gradient exact."""
        floor = np.maximum(
            np.abs(slopes) / self.link.farthest_working_response, _LEAST_WORKING_WEIGHT * weights
        )
        curvatures = np.maximum(curvatures, floor)
        return curvatures, linear + slopes / curvatures

    def peak(self, y: Floats, sigma: float, precisions: Floats, frequencies: Floats) -> tuple[Floats, Floats]:
        """For columns of rows: a linear predictor that suits each, and its working weight there."""
        center = self.link(self.response.interior(y, precisions))
        return center, self.working(y[:, 0], center[:, 0], sigma, (precisions * frequencies)[:, 0])[0][
            :, None
        ]

    def null_predictor(self, y: Floats) -> float:
        """A linear predictor that suits all the rows about as well as a constant can, to start from."""
        return float(self.link(np.asarray(y.mean())))

    def start(self, y: Floats, null_linear: Floats) -> Floats:
        """The linear predictor from which Newton's method needs the fewest steps."""
        return null_linear

    # What only some have. Without the first three it is sampled as rightly, and may be sampled more slowly.

    is_least_squares: ClassVar[bool] = False
    """Whether the log-likelihood is exactly −RSS/2σ², so that cross-products can stand for the rows."""

    augment: ClassVar[Any] = None
    """Compiled `augment(rng, y, linear, weights, theta, working_weights, working_y)`, with no frequencies.

    It draws a latent weight for each row given the linear predictor, and writes the last two arrays so that,
    given them, working_y ~ Normal(linear, σ²/working_weights).
    """

    in_parameters: ClassVar[Any] = None
    """Compiled `in_parameters(y, exp(linear), weights, distinct_y, their_weights, theta)`.

    It is the log-likelihood less any terms that do not involve `parameters`, which `rows` may then drop.
    """

    in_gaps: ClassVar[Any] = None
    """With `gaps`: as `rows`, but it begins the row of slopes with those in the gaps."""

    draw_baseline: ClassVar[Any] = None
    """If it `is_partial`: compiled `draw_baseline(rng, linear, weights, theta, scratch)`, into `theta`."""

    rows_given_baseline: ClassVar[Any] = None
    """As `rows`, after `draw_baseline`. The rows are then independent."""

    referee: ClassVar[str | None] = None
    """The key in `estimates.referees.packages` of other packages' estimators of the same loss."""

    variance: Any = None
    """`variance(mean)` at a precision of 1, if the mean and `parameters` settle it."""

    cure_for_overdispersion: ClassVar[Cure | None] = None
    """If the data may well vary more than `variance` allows. Fits then check that."""
