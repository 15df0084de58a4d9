"""Flat variables. Unlike PyMC's, they say where chains start, and why nothing can be drawn from them."""

from typing import Any, NoReturn

import numpy as np
import pytensor.tensor as pt
from pymc.distributions.continuous import FlatRV, HalfFlatRV, PositiveContinuous
from pymc.distributions.distribution import Continuous
from pytensor.tensor.random.op import RandomVariable

from bayesreg.errors import BayesregError


def _refuse(*_: Any) -> NoReturn:
    raise BayesregError(
        "Nothing can be drawn from this model's prior as it stands. The intercept and any unpenalised "
        "coefficients are flat, and by default sigma has the improper Jeffreys() prior. Use "
        "fit.to_arviz(), which holds those at their posterior estimates, or fix them first: "
        'pm.sample_prior_predictive(model=pm.do(model, {"intercept_centered": 0.0, "sigma": 1.0})).'
    )


class _FlatRV(RandomVariable):
    name, signature, dtype, _print_name = "flat", "()->()", "floatX", ("Flat", "\\operatorname{Flat}")
    rng_fn = classmethod(_refuse)


class _HalfFlatRV(RandomVariable):
    name, signature, dtype = "half_flat", "()->()", "floatX"
    _print_name = ("HalfFlat", "\\operatorname{HalfFlat}")
    rng_fn = classmethod(_refuse)


IMPROPER_OPS = (FlatRV, HalfFlatRV, _FlatRV, _HalfFlatRV)


class Flat(Continuous):
    rv_op = _FlatRV()

    @classmethod
    def dist(cls, start: Any = 0.0, **options: Any) -> Any:
        return super().dist([np.asarray(start, np.float64)], **options)

    def support_point(rv: Any, size: Any, start: Any) -> Any:
        return start if rv.ndim == 0 else pt.full(size, start)

    def logp(value: Any, start: Any) -> Any:
        return pt.zeros_like(value)


class HalfFlat(PositiveContinuous):
    rv_op = _HalfFlatRV()

    @classmethod
    def dist(cls, start: float = 1.0, **options: Any) -> Any:
        return super().dist([np.float64(start)], **options)

    def support_point(rv: Any, size: Any, start: Any) -> Any:
        return start if rv.ndim == 0 else pt.full(size, start)

    def logp(value: Any, start: Any) -> Any:
        return pt.switch(value > 0, pt.zeros_like(value), -np.inf)
