"""What users of R and of other packages try first, and how bayesreg spells it."""

import functools
import inspect
import re
from collections.abc import Callable, Collection
from typing import Any, Self

from bayesreg.errors import BayesregError

_SPLINE = "For a smooth curve, write bs(x, df=6), whose coefficients the prior shrinks"
_NATURAL_SPLINE = "For a natural cubic spline, write cr(x, df=4)"
_CATEGORY = "For a factor, write C(x), or C(x, reference='level') to choose its baseline"
_RANDOM_INTERCEPT = "For a random intercept, write (1 | id)"
_IN_FORMULAS = {
    "ns": _NATURAL_SPLINE,
    "rcs": _NATURAL_SPLINE,
    "s": _SPLINE,
    "pspline": _SPLINE,
    "factor": _CATEGORY,
    "as.factor": _CATEGORY,
    "relevel": _CATEGORY,
    "cluster": _RANDOM_INTERCEPT,
    "frailty": _RANDOM_INTERCEPT,
    "as.numeric": "Numbers need no conversion, even if they are written as text, so write x alone. For a "
    "trend over a factor's levels, make a column of their scores",
    "interaction": "For an interaction, write a:b",
    "cens": "For censored times, write Surv(time, event). Its 1 marks an event, where that of cens() marks a "
    "censored time, so time | cens(c) is Surv(time, c == 0)",
    "weights": "Give the column's name as weights= (--weights)",
    "mi": 'For multiple imputation, give missing="impute" (--missing impute)',
}
_CALL = re.compile(r"(?<![\w.])([\w.]+)\s*\(")
_PACKAGE = re.compile(r"\w+::(?=\w+\s*\()")

_BY_POSITION = 'Give the formula and the table without names, as in br.fit("y ~ x", table)'
_PENALTY = "The prior sets the penalty, as in prior=br.ParkCasella(lam=2) or prior=br.ConjugateNormal()"
_KEYWORDS = {
    "formula": _BY_POSITION,
    "data": _BY_POSITION,
    "alpha": _PENALTY,
    "lam": _PENALTY,
    "nfolds": "Give folds=",
    "foldid": "Give folds=",
    "iter": "Give draws= (--draws)",
    "warmup": "Give tune=",
    "random_seed": "Give seed=",
    "random_state": "Give seed=",
    "newdata": "Give the new rows without a name, as in fit.predict(table)",
    "type": 'For the expected response, use fit.predict(table, kind="mean")',
}

_COEFFICIENTS = (
    "A posterior has several estimates: use fit.mean().coef or fit.map().coef, or fit.summary() for intervals"
)
_INTERCEPT = "Use fit.mean().intercept or fit.map().intercept"
_MEMBERS = {
    **dict.fromkeys(("coef", "coef_", "coefficients", "params", "fixef"), _COEFFICIENTS),
    **dict.fromkeys(("intercept", "intercept_"), _INTERCEPT),
    "confint": "Use fit.summary()",
    "ranef": "Use fit.cluster_effects()",
    "fitted": 'Use fit.predict(kind="mean")',
    "residuals": 'Subtract fit.predict(kind="mean")["mean"] from the response',
    "sigma": 'Use fit.summary(coefs=["sigma"])',
    "vcov": 'Take the covariance of the draws in fit.idata.posterior["beta"]',
    "plot": "Use a function of br.plots, such as br.plots.forest(fit)",
}

_INFORMATIVE = (
    " For a Normal prior with a mean and an sd in the data's units, write br.Informative(mean, sd)."
)
_OF_DISTRIBUTIONS = {"mu", "loc", "location", "mean", "sd", "sigma"}


def refuse_foreign_functions(formula: str, columns: Collection[str]) -> None:
    """`formula` has no quoted text. A column such as "weights (kg)" only looks like a call."""
    for call in _CALL.finditer(formula):
        if call[1] in _IN_FORMULAS and not any(call[0] in name and name in formula for name in columns):
            advice = _IN_FORMULAS[call[1]]
            if advice == _CATEGORY and "~" in formula[call.end() :]:
                advice = "For classes, give family=br.Bernoulli() (--family bernoulli) or br.Ordinal()"
            raise BayesregError(f"A formula has no {call[1]}(). {advice}.")
    if (package := _PACKAGE.search(formula)) and not any(package[0] in name for name in columns):
        raise BayesregError(f"A formula needs no packages, so leave out {package[0]}")


def explains_foreign_keywords[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    foreign = _KEYWORDS.keys() - inspect.signature(function).parameters.keys()

    @functools.wraps(function)
    def explaining(*arguments: P.args, **options: P.kwargs) -> T:
        for name in (name for name in options if name in foreign):
            raise TypeError(f"{function.__name__}() has no argument {name!r}. {_KEYWORDS[name]}.")
        return function(*arguments, **options)

    return explaining


def refuse_foreign_member(name: str) -> None:
    """An AttributeError, so that `hasattr` still answers."""
    if name in _MEMBERS:
        raise AttributeError(f"A fit has no {name!r}. {_MEMBERS[name]}.")


class Distribution:
    """Other packages begin with a location, as in Normal(0, 1), which these lack."""

    def __new__(cls, *arguments: Any, **options: Any) -> Self:
        names = list(inspect.signature(cls.__init__).parameters)[1:]
        is_foreign = len(arguments) > len(names) or options.keys() & _OF_DISTRIBUTIONS - set(names)
        if is_foreign and cls.__module__.startswith("bayesreg."):  # a subclass may take anything
            call = f"br.{cls.__name__}({', '.join(f'{name}=...' for name in names)})"
            more = _INFORMATIVE if cls.__name__ in ("Normal", "ConjugateNormal") else ""
            raise BayesregError(f"{cls.__name__} takes other arguments, so write {call}.{more}")
        return super().__new__(cls)
