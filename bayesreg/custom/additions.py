"""What the user's model has beside the regression, by name."""

from typing import Any, NamedTuple

import numpy as np
from pytensor.graph import Constant, ancestors

from bayesreg.custom.graph import COEFFICIENTS, UserModel


class Additions(NamedTuple):
    """See `UserLikelihood`."""

    terms: tuple[str, ...]
    beliefs: tuple[str, ...]


def additions(user: UserModel) -> Additions:
    named, built = user.model.named_vars, user.built.names
    own = {name: each for name, each in (user.observed | user.potentials).items() if name not in built}
    of_rows = {named[name] for name in ("mu", "X") if name in named}
    sampled = list(user.free.values())
    likelihood = [
        each
        for name, each in own.items()
        if name == user.response or not of_rows.isdisjoint(ancestors([each], sampled))
    ]
    return Additions(_terms(user, likelihood), tuple(name for name in own if own[name] not in likelihood))


def _terms(user: UserModel, likelihood: list[Any]) -> tuple[str, ...]:
    """Going back from the likelihood, the first name on each path that does not lead to the coefficients."""
    named, built = user.model.named_vars, user.built.names
    ends = {
        each: name
        for name, each in named.items()
        if each not in likelihood
        if name in built or name in user.free or not user.depends(each, COEFFICIENTS)
    }
    reached = set(ancestors(likelihood, ends))
    terms = [name for each, name in ends.items() if each in reached and name not in built]
    if "mu" in built and {named["mu"], named["X"]} <= reached:
        terms.append("X outside mu")
    rows, y = user.built.regression.design.n, user.built.data.get("y_data", ())
    arrays = (each.data for each in reached if isinstance(each, Constant) and each not in ends)
    if any(rows in np.shape(each) and not np.array_equal(each, y) for each in arrays):
        terms.append("an unnamed array")
    return tuple(terms)
