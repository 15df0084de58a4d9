"""A model that the user has extended, as functions of its variables' values."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.moments.means import mean
from pymc.exceptions import UndefinedMomentException
from pymc.logprob import conditional_logp
from pymc.pytensorf import compile, find_rng_nodes, reseed_rngs
from pytensor.compile import SharedVariable
from pytensor.graph import ancestors, graph_replace

from bayesreg._util.names import listing
from bayesreg.errors import BayesregError, ComputationError
from bayesreg.model.pymc import built_part

COEFFICIENTS = ("intercept_centered", "beta_unpenalized", "beta_scaled")

type Values = Mapping[str, Any]  # by the variables' names


class Function:
    """Compiled expressions. A call takes what they need from a mapping, and otherwise from the model's data.

    One that is called only a few times is best `interpreted`, which takes less time than compiling would.
    """

    def __init__(self, outputs: Sequence[Any], user: UserModel, *, interpreted: bool = False) -> None:
        used = set(ancestors(outputs))
        self._inputs = [each for each in user.inputs.values() if each in used]
        self._data, self._generators = user.data, find_rng_nodes(outputs)
        self._compiled = compile(
            self._inputs, outputs, mode="FAST_COMPILE" if interpreted else None, allow_input_downcast=True
        )

    def __call__(self, values: Values) -> list[Any]:
        given = (values[each.name] if each.name in values else self._data[each.name] for each in self._inputs)
        with np.errstate(all="ignore"):  # a density may overflow in a branch that it does not take
            return self._compiled(*given)

    def seed(self, rng: np.random.Generator) -> None:
        reseed_rngs(self._generators, int(rng.integers(2**63)))


class UserModel:
    """The model as it stood when this was made. A later `pm.set_data` changes none of its answers."""

    def __init__(self, model: pm.Model) -> None:
        self.model, self.built = model, built_part(model)
        self.free = {each.name: each for each in model.free_RVs}
        self.observed = {each.name: each for each in model.observed_RVs}
        self.potentials = {each.name: each for each in model.potentials}
        self.deterministics = {each.name: each for each in model.deterministics}
        shared = [each for each in model.data_vars if isinstance(each, SharedVariable)]
        self.data = {each.name: np.array(each.get_value()) for each in shared}
        self.responses = {
            name: np.array(model.rvs_to_values[rv].eval()) for name, rv in self.observed.items()
        }

        sources = [*self.free.values(), *self.observed.values(), *shared, model["beta_scaled"]]
        self.inputs = {each.name: each.type(name=each.name) for each in sources}
        self._stand_ins = {each: self.inputs[each.name] for each in sources}
        everything = ancestors([*sources, *self.potentials.values(), *self.deterministics.values()])
        self._stand_ins |= {
            each: pt.constant(each.get_value())
            for each in everything
            if isinstance(each, SharedVariable) and isinstance(each.type, pt.TensorType)
            if each not in self._stand_ins
        }

    def given(self, variable: Any, but: Iterable[str] = ()) -> Any:
        """The variable as an expression of `inputs`. Those named in `but` stay as the model defines them."""
        return self.all_given([variable], [variable.name, *but])[0]

    def all_given(self, variables: Sequence[Any], but: Iterable[str]) -> list[Any]:
        kept = {self.model[name] for name in but}
        replaced = {old: new for old, new in self._stand_ins.items() if old not in kept}
        return graph_replace(variables, replaced, strict=False)

    def depends(self, variable: Any, names: Iterable[str]) -> bool:
        """Whether it uses any of these variables, other than through another that is among `inputs`."""
        wanted = {self.inputs[name] for name in names if name in self.inputs}
        return not wanted.isdisjoint(ancestors([self.given(variable)]))

    @property
    def is_extended(self) -> bool:
        """Whether its posterior or its variables differ from those of a model that `fit` samples."""
        names = {*self.free, *self.observed, *self.potentials, *self.deterministics}
        return not (self.built.has_likelihood and names <= self.built.names)

    @cached_property
    def informative(self) -> dict[str, Any]:
        """The variables and potentials whose density depends on the coefficients."""
        candidates = self.observed | self.potentials | self.free
        return {name: each for name, each in candidates.items() if self.depends(each, COEFFICIENTS)}

    @cached_property
    def response(self) -> str | None:
        """The observed variable that has a value for each row, if it is the whole likelihood."""
        observed = [name for name in self.informative if name in self.observed]
        rows = self.built.regression.design.n
        if len(observed) != 1 or self.responses[observed[0]].shape != (rows,):
            return None
        of_rows = {self.model[name] for name in ("mu", "X") if name in self.model.named_vars}
        blockers = [*self.free.values(), *self.observed.values()]
        if not of_rows.isdisjoint(ancestors(self.potentials.values(), blockers)):
            return None
        return observed[0] if self.observed[observed[0]].owner.op.ndim_supp == 0 else None

    def log_density(self, name: str) -> Any:
        """Of one variable or potential, element by element."""
        if name in self.potentials:
            return self.given(self.potentials[name])
        return _log_density(self.given((self.free | self.observed)[name]), self.inputs[name])

    def joint_log_density(self) -> Any:
        """Of the free variables, as a sampler sees it: with the Jacobian of each transform."""
        computed = [] if "beta_scaled" in self.free else ["beta_scaled"]
        terms = [self.given(each, computed) for each in self.potentials.values()]
        for name, variable in (self.free | self.observed).items():
            given, value = self.given(variable, computed), self.inputs[name]
            terms.append(_log_density(given, value))
            if transform := self.model.rvs_to_transforms.get(variable):
                inputs = given.owner.inputs
                terms.append(transform.log_jac_det(transform.forward(value, *inputs), *inputs))
        return pt.add(*map(pt.sum, terms))

    # Functions of one draw.

    @cached_property
    def log_likelihood(self) -> Function:
        return Function([self.log_density(str(self.response))], self)

    @cached_property
    def simulate(self) -> Function:
        """Interpreted, since handing a generator to compiled code takes longer than the draws do."""
        return Function([self.given(self.observed[self.response])], self, interpreted=True)

    @cached_property
    def expectation(self) -> Function | None:
        """Of each row's response. None if PyMC has no formula for it, as for a censored one."""
        variable = self.given(self.observed[self.response])
        try:
            return Function([pt.broadcast_to(mean(variable), self.responses[self.response].shape)], self)
        except (NotImplementedError, UndefinedMomentException):
            return None

    def smooth_part(self, held: Values) -> Callable[[Values], list[Any]]:
        """The log posterior less the coefficients' prior, and its gradient in each of `COEFFICIENTS`."""
        total = pt.add(*(pt.sum(self.log_density(name)) for name in self.informative))
        wanted = [self.inputs[name] for name in COEFFICIENTS if name in self.inputs]
        try:
            gradients = pt.grad(total, wanted, disconnected_inputs="ignore")
        except (NotImplementedError, TypeError) as error:
            raise ComputationError("The mode needs the likelihood's gradient, and PyMC has none.") from error
        function = Function([total, *gradients], self)
        return lambda coefficients: function({**held, **self.responses, **coefficients})

    # New rows.

    def data_by_row(self) -> list[str]:
        """The `pm.Data` that the response depends on, and that have an entry for each row."""
        rows, response = self.built.regression.design.n, self.observed[self.response]
        by_row = (name for name, values in self.data.items() if values.shape[:1] == (rows,))
        return [name for name in by_row if self.depends(response, [name])]

    def require_predictable(self, draw: Values, supplied: Sequence[str]) -> None:
        """Refuse unless each row's distribution follows from its own entries of the `supplied` data.

        That is tried, by moving and repeating the training rows, since a graph can use rows in any way.
        """
        if "X" not in self.built.names:
            raise BayesregError(
                "This model holds its design as a constant, so it cannot predict new rows. Build it with "
                "likelihood=False."
            )
        response, rows = str(self.response), np.arange(self.built.regression.design.n)
        evaluate = self._row_distributions
        movable = {name: self.data[name] for name in supplied} | {response: self.responses[response]}
        before = evaluate({**draw, **movable})
        for order in (np.roll(rows, 1), rows // 2):
            after = evaluate({**draw, **{name: values[order] for name, values in movable.items()}})
            for old, new in zip(before, after, strict=True):
                expected = old[order] if old.shape[:1] == rows.shape else old
                size = np.abs(old, where=np.isfinite(old), out=np.zeros(old.shape)).max(initial=0)
                if not np.allclose(new, expected, rtol=0, atol=1e-9 * size, equal_nan=True):
                    raise BayesregError(self._lacking(supplied))

    def require_in_range(self, values: Values) -> None:
        """Compiled code does not check its indices, so an unknown level's effect could be anything."""
        try:
            self._row_distributions(values)
        except IndexError as error:
            raise BayesregError(
                f"A new row has a level that the model has no effect for: {str(error).splitlines()[0]}."
            ) from error

    @cached_property
    def _row_distributions(self) -> Function:
        """The log density of each row, and the arguments of its distribution."""
        response = str(self.response)
        outputs = [self.log_density(response), *_parameters(self.given(self.observed[response]))]
        return Function(outputs, self, interpreted=True)

    def _lacking(self, supplied: Sequence[str]) -> str:
        if lacking := [name for name in self.data_by_row() if name not in (*supplied, "y_data")]:
            return (
                f"Your model needs {listing(map(repr, lacking))} for each new row. Give the values as "
                f"data={{{lacking[0]!r}: ...}}, coded as they were in the model."
            )
        return (
            "Your model's terms use something of each training row that new rows lack, such as an array, an "
            "effect for each row, or the other rows. Put each array in a pm.Data, and give its new values as "
            "data={name: values}."
        )


def _log_density(variable: Any, value: Any) -> Any:
    """As a PyMC model derives it. `pm.logp` misses that a bound is infinite, and its gradient is then NaN."""
    return conditional_logp({variable: value})[value]


def _parameters(variable: Any) -> list[Any]:
    """The arguments of a random variable, and of any that it is made from, that are not themselves random."""
    if not find_rng_nodes([variable]):
        return [variable] if isinstance(variable.type, pt.TensorType) else []
    inputs = variable.owner.inputs if variable.owner else []
    return [parameter for each in inputs for parameter in _parameters(each)]
