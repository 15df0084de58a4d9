"""A PyMC variable whose log density is multiplied by weights. Its draws are those of one observation."""

from typing import Any

import pytensor.tensor as pt
from pymc.distributions.distribution import (
    Distribution,
    SymbolicRandomVariable,
    _support_point,
    support_point,
)
from pymc.distributions.moments.means import _mean, mean
from pymc.distributions.shape_utils import change_dist_size, rv_size_is_none
from pymc.logprob.abstract import _logprob, _logprob_helper
from pytensor.tensor.random.utils import normalize_size_param


class WeightedRV(SymbolicRandomVariable):
    extended_signature = "(),()->()"
    _print_name = ("Weighted", "\\operatorname{Weighted}")

    @classmethod
    def rv_op(cls, plain: Any, weights: Any, *, size: Any = None) -> Any:
        size = normalize_size_param(size)
        plain = change_dist_size(plain, weights.shape if rv_size_is_none(size) else size)
        plain.name = None  # only the weighted variable is in the model
        inputs = [plain.type(), weights.type()]
        return cls(inputs=inputs, outputs=[inputs[0].copy()])(plain, weights)


class Weighted(Distribution):
    """A `pm.Potential` would give the same posterior, but PyMC leaves those out of the log-likelihood."""

    rv_type, rv_op = WeightedRV, WeightedRV.rv_op

    @classmethod
    def dist(cls, plain: Any, weights: Any, **options: Any) -> Any:
        return super().dist([plain, pt.as_tensor(weights)], **options)


@_logprob.register(WeightedRV)
def _weighted_log_density(op: Any, values: Any, plain: Any, weights: Any, **options: Any) -> Any:
    return weights * _logprob_helper(plain, *values, **options)


@_support_point.register(WeightedRV)
def _plain_support_point(op: Any, variable: Any, plain: Any, weights: Any) -> Any:
    return support_point(plain)


@_mean.register(WeightedRV)
def _plain_mean(op: Any, variable: Any, plain: Any, weights: Any) -> Any:
    return mean(plain)
