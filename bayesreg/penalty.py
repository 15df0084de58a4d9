"""The one internal convention for a penalty, and every other package's."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from bayesreg._util.checks import is_finite_number, nonnegative, positive
from bayesreg._util.types import Floats, Indices, Mask
from bayesreg.design.groups import Groups
from bayesreg.errors import BayesregError

type Kind = Literal["lasso", "ridge", "elastic-net", "group-lasso"]


@dataclass(frozen=True, repr=False)
class Penalty:
    """A lasso, ridge or elastic-net penalty, which converts to and from other packages' conventions.

    The objective is ½·RSS + l1·‖b‖₁ + ½·l2·‖b‖², where b are the coefficients of the scaled columns.

    The conversions hold when the other package is given those scaled columns. `n` is the number of rows
    or, with weights, their sum. For classes or counts, ½·RSS stands for the negative log-likelihood.

    If `grouped`, it is the group lasso: ½·RSS + l1·Σ √m·‖b‖₂ over the groups, where m is a group's size.

    Examples
    --------
    >>> Penalty(l1=1.0).to_sklearn(n=4)
    {'alpha': 0.25}
    >>> Penalty.from_textbook(ridge=4)
    Penalty(l1=0, l2=4)
    """

    l1: float = 0.0
    l2: float = 0.0
    grouped: bool = field(default=False, kw_only=True)

    def __post_init__(self) -> None:
        for name in ("l1", "l2"):
            object.__setattr__(self, name, nonnegative(name, getattr(self, name)))
        if self.grouped and self.l2:
            raise BayesregError("A group lasso has no l2. Leave out l2, or grouped.")

    def __repr__(self) -> str:
        rest = "grouped=True" if self.grouped else f"l2={self.l2:.6g}"
        return f"Penalty(l1={self.l1:.6g}, {rest})"

    @property
    def kind(self) -> Kind:
        """One of "lasso", "ridge", "elastic-net" or "group-lasso"."""
        if self.grouped:
            return "group-lasso"
        if self.l1 > 0:
            return "elastic-net" if self.l2 > 0 else "lasso"
        return "ridge"

    def to_textbook(self) -> dict[str, float]:
        """The multipliers in RSS + lasso·‖b‖₁ + ridge·‖b‖²."""
        self._require_ungrouped("The textbook form")
        return {"lasso": 2 * self.l1, "ridge": self.l2}

    @classmethod
    def from_textbook(cls, *, lasso: float = 0.0, ridge: float = 0.0) -> Penalty:
        """The penalty of RSS + lasso·‖b‖₁ + ridge·‖b‖²."""
        return cls(nonnegative("lasso", lasso) / 2, nonnegative("ridge", ridge))

    def to_sklearn(self, *, n: float) -> dict[str, float]:
        """Arguments for scikit-learn's `Lasso`, `Ridge` or `ElasticNet`, whichever `kind` names.

        They are for that class only. `Ridge` and `ElasticNet` differ by a factor of n, and
        `LogisticRegression`, which accepts the same names, needs `to_sklearn_logistic`.
        """
        self._require_ungrouped("scikit-learn")
        if self.kind == "ridge":
            return {"alpha": self.l2}
        alpha, l1_ratio = _mixed(self.l1, self.l2, n)
        return {"alpha": alpha} if self.kind == "lasso" else {"alpha": alpha, "l1_ratio": l1_ratio}

    @classmethod
    def from_sklearn(cls, alpha: float, *, kind: Kind, n: float, l1_ratio: float = 0.5) -> Penalty:
        """The penalty of scikit-learn's `Lasso`, `Ridge` or `ElasticNet`, whichever `kind` names.

        `kind` is the class: an `ElasticNet` with `l1_ratio=0` is still "elastic-net". For
        `LogisticRegression`, use `from_sklearn_logistic`.
        """
        if kind not in ("lasso", "ridge", "elastic-net"):
            raise BayesregError(f'kind must be "lasso", "ridge" or "elastic-net", not {kind!r}.')
        if kind == "ridge":
            return cls(l2=nonnegative("alpha", alpha))
        return _unmixed(alpha, 1.0 if kind == "lasso" else l1_ratio, n)

    def to_sklearn_logistic(self) -> dict[str, float]:
        """Arguments for scikit-learn's `LogisticRegression`.

        Any solver but "liblinear" will do: that one penalises the intercept too.
        """
        self._require_ungrouped("scikit-learn")
        total, l1_ratio = _mixed(self.l1, self.l2, 1)
        return {"alpha": total, "l1_ratio": l1_ratio}

    @classmethod
    def from_sklearn_logistic(cls, alpha: float, *, l1_ratio: float) -> Penalty:
        """The penalty of `LogisticRegression`. The solver "liblinear" penalises the intercept too.

        `alpha` is the reciprocal of the older argument `C`.
        """
        return _unmixed(alpha, l1_ratio, 1)

    def to_sklearn_poisson(self, *, n: float) -> dict[str, float]:
        """Arguments for scikit-learn's `PoissonRegressor`, where `n` is the sum of its `sample_weight`.

        It has no offset. Fit y/exposure, and multiply the weights by the exposure, which is exp(offset).
        """
        self._require_ungrouped("scikit-learn")
        alpha, l1_ratio = _mixed(self.l1, self.l2, n)
        return {"alpha": alpha, "l1_ratio": l1_ratio}

    @classmethod
    def from_sklearn_poisson(cls, alpha: float, *, l1_ratio: float, n: float) -> Penalty:
        """The penalty of `PoissonRegressor`, where `n` is the sum of its `sample_weight`."""
        return _unmixed(alpha, l1_ratio, n)

    def to_glmnet(self, *, n: float, sd_y: float) -> dict[str, float]:
        """glmnet's `lambda` and `alpha`.

        `sd_y` is what glmnet divides y by: its sd with divisor n or, with no intercept, its root mean square.
        It is 1 for classes and counts, and for `family = gaussian()` in place of the default `"gaussian"`.
        glmnet rescales `penalty.factor` to a mean of 1, so multiply `lambda` by the factors' mean.

        With an intercept, glmnet's own standardisation equals `standardize="sd"`, so it can take X as it is.
        With none it still divides by the sd, so give it the scaled columns and `standardize = FALSE`.
        """
        self._require_ungrouped("glmnet")
        strength, alpha = _mixed(self.l1, self.l2 * positive("sd_y", sd_y), n)
        return {"lambda": strength, "alpha": alpha}

    @classmethod
    def from_glmnet(cls, lam: float, *, alpha: float, n: float, sd_y: float) -> Penalty:
        """The penalty of glmnet's `lambda` and `alpha`.

        `sd_y` is as in `to_glmnet`. With a `penalty.factor`, first divide `lam` by the factors' mean.
        """
        penalty = _unmixed(lam, alpha, n)
        return cls(penalty.l1, penalty.l2 / positive("sd_y", sd_y))

    def to_statsmodels(self, *, n: float) -> dict[str, float]:
        """Arguments for `fit_regularized` of statsmodels' `OLS`, `WLS` or binomial `GLM`, and of no other.

        statsmodels penalises a constant column like any other, so make `alpha` an array with 0 for it.

        `Logit` accepts these arguments, but gets a penalty n times too weak and ignores `L1_wt`. Use
        `GLM(y, X, family=Binomial())`. A Gaussian `GLM` gets another penalty if it has weights or `L1_wt` is
        0. Use `OLS` or `WLS`.
        """
        self._require_ungrouped("statsmodels")
        alpha, weight = _mixed(self.l1, self.l2, n)
        return {"alpha": alpha, "L1_wt": weight}

    @classmethod
    def from_statsmodels(cls, alpha: float, *, L1_wt: float, n: float) -> Penalty:
        """The penalty of `fit_regularized` in statsmodels' `OLS`, `WLS` or binomial `GLM`, and in no other.

        It holds if the constant column had an alpha of 0. The `alpha` of `Logit` is `Penalty(l1=alpha)`,
        which this would make n times too strong. `to_statsmodels` says where a Gaussian `GLM` differs.
        """
        return _unmixed(alpha, L1_wt, n)

    def to_grpreg(self, *, n: float) -> dict[str, float]:
        """grpreg's `lambda`, for a group lasso.

        grpreg makes each group orthonormal itself, as `standardize="sd"` does, so give it the data's columns.
        """
        return {"lambda": self._group_strength(n, "grpreg")}

    @classmethod
    def from_grpreg(cls, lam: float, *, n: float) -> Penalty:
        """The penalty of grpreg's `lambda`, with `penalty="grLasso"` and its default `group.multiplier`."""
        return cls(_unmixed(lam, 1.0, n).l1, grouped=True)

    def to_skglm(self, *, n: float) -> dict[str, float]:
        """The `alpha` of skglm's `GroupLasso` or `WeightedGroupL2`.

        skglm scales nothing, and its `weights` are 1 by default. Give it the scaled columns, and weights √m.
        """
        return {"alpha": self._group_strength(n, "skglm")}

    @classmethod
    def from_skglm(cls, alpha: float, *, n: float) -> Penalty:
        """The penalty of skglm's `GroupLasso` or `WeightedGroupL2`, if their `weights` were √m."""
        return cls.from_grpreg(alpha, n=n)

    def _group_strength(self, n: float, package: str) -> float:
        if not self.grouped:
            raise BayesregError(
                f"The conversion for {package} is of a group lasso, and {self} is not one. Use to_sklearn or "
                "to_glmnet."
            )
        return self.l1 / positive("n", n)

    def _require_ungrouped(self, convention: str) -> None:
        if self.grouped:
            raise BayesregError(f"{convention} has no group lasso. Use to_grpreg or to_skglm.")


class ColumnPenalty(NamedTuple):
    """Σⱼ (l1ⱼ·|bⱼ| + ½·l2ⱼ·(bⱼ − locationⱼ)²) over the penalised columns, penalty factors included.

    In a group, which shares one l1, its root mean square stands for each |bⱼ|.
    """

    l1: Floats
    l2: Floats
    groups: Groups
    location: Floats
    signs: Floats  # the side of zero to which each is held, or 0

    @classmethod
    def of(cls, penalty: Penalty, factors: Floats, groups: Groups, signs: Floats) -> ColumnPenalty:
        return cls(penalty.l1 * factors, penalty.l2 * factors, groups, np.zeros(len(factors)), signs)

    def among(self, columns: Indices | Mask) -> ColumnPenalty:
        """On some of the columns, which must be whole groups."""
        l1, l2, location, signs = (each[columns] for each in (self.l1, self.l2, self.location, self.signs))
        return ColumnPenalty(l1, l2, Groups.of(self.groups.index[columns]), location, signs)

    def ridge_as_rows(self, Z: Floats, y: Floats) -> tuple[Floats, Floats]:
        """Least squares with one more row √l2ⱼ·eⱼ for each l2 (Zou and Hastie 2005).

        The penalised columns are the last of Z.
        """
        ridged = np.flatnonzero(self.l2)
        rows, roots = np.zeros((len(ridged), Z.shape[1])), np.sqrt(self.l2[ridged])
        rows[np.arange(len(ridged)), ridged - len(self.l2)] = roots
        return np.vstack([Z, rows]), np.append(y, roots * self.location[ridged])

    def cost(self, b: Floats) -> float:
        return float(np.sum(self.l1 * self.groups.magnitudes(b) + 0.5 * self.l2 * (b - self.location) ** 2))

    def violations(self, b: Floats, gradient: Floats) -> Floats:
        """For each penalised coefficient, given the gradient of σ²·log-likelihood. Below 0 there is room."""
        sizes = self.groups.magnitudes(b)
        signs = np.divide(b, sizes, out=np.zeros(len(b)), where=sizes > 0)
        unbalanced = gradient - self.l2 * (b - self.location) - self.l1 * signs
        unbalanced = allowed_part(unbalanced, self.signs * (b == 0))
        excess = self.groups.magnitudes(unbalanced) - self.l1 * (sizes == 0)
        return np.where(self.signs * b < 0, np.inf, excess)


def allowed_part(gradient: Floats, signs: Floats) -> Floats:
    """What can move coefficients that are at zero: 0 where the gradient points against a sign."""
    return np.where(signs * gradient < 0, 0.0, gradient)


def _mixed(l1: float, l2: float, n: float) -> tuple[float, float]:
    """The strength for each row, and the share of it that is L1."""
    return (l1 + l2) / positive("n", n), l1 / (l1 + l2) if l1 else 0.0


def _unmixed(strength: float, share: float, n: float) -> Penalty:
    if not (is_finite_number(share) and 0 <= share <= 1):
        raise BayesregError(f"The L1 share of a penalty must lie between 0 and 1, not {share!r}.")
    total = nonnegative("A penalty's strength", strength) * positive("n", n)
    return Penalty(total * share, total * (1 - share))
