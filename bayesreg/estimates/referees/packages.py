"""What scikit-learn, skglm, glmnet and statsmodels can fit, for each loss that any of them has."""

from __future__ import annotations

from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

from bayesreg._util.types import Floats
from bayesreg.families.responses import by_class
from bayesreg.model import Regression
from bayesreg.penalty import Kind, Penalty

_OF_COUNTS = {"start": "np.log(y + 0.5)", "mean": "np.exp(linear)", "slope": "mu"}


class GlmRows(NamedTuple):
    """A regression's likelihood, as an estimator that has no offset takes it."""

    rows: Any  # the row of the design that each is
    y: Floats
    weights: Floats | None
    baseline: float = 0.0  # to add to its intercept
    divisor: float = 1.0  # of the loss, and so of the penalty


class Referee:
    """That of a loss which no other package has. It is also the base of the others."""

    glmnet_family: str | None = None
    """In R. It is empty for glmnet's default."""

    skglm_form: str | None = None
    """The name of skglm's group lasso. grpreg then has one too."""

    no_python_code = ""
    """Why the report has no code for it in Python, whatever the penalty."""

    def estimator(self, kind: Kind) -> str | None:
        """The name of scikit-learn's."""
        return None

    def obstacle(self, regression: Regression, kind: Kind) -> str:
        """A sentence on why neither it nor skglm minimises what the mode does, or nothing if one does."""
        return self.lack(regression) or self._obstacle(regression, kind)

    def lack(self, regression: Regression) -> str:
        """The part of `obstacle` that no series of weighted least squares gets around."""
        if self.estimator("lasso") is None:
            return f"scikit-learn has no penalised estimator for {type(regression.family).__name__}."
        if len(regression.factors) == 0:
            return "No column is penalised, so scikit-learn has no penalty to apply."
        return ""

    def working_code(self, regression: Regression) -> dict[str, str] | None:
        """Under a link, the expressions of those least squares, for the report."""
        return None

    def _obstacle(self, regression: Regression, kind: Kind) -> str:
        return ""

    def arguments(self, regression: Regression, penalty: Penalty) -> dict[str, float]:
        """Of `estimator`. There are none if it cannot have this likelihood."""
        return {}

    def statsmodels(self, regression: Regression) -> tuple[str, str] | None:
        """The name of its model, and words for which models share that convention."""
        return None

    def notes(self, regression: Regression) -> list[str]:
        """On `arguments`."""
        return []

    def facts(self, regression: Regression) -> dict[str, Any]:
        """For the templates of the report's code."""
        plain = {"binary": False, "proportions": False, "dispersion": "", "survival": ""}
        return plain | {"glmnet_family": self.glmnet_family}


class LeastSquares(Referee):
    glmnet_family = ""
    skglm_form = "GroupLasso"

    def estimator(self, kind: Kind) -> str:
        return {"ridge": "Ridge", "elastic-net": "ElasticNet"}.get(kind, "Lasso")

    def arguments(self, regression: Regression, penalty: Penalty) -> dict[str, float]:
        return penalty.to_sklearn(n=regression.design.total_weight)

    def statsmodels(self, regression: Regression) -> tuple[str, str]:
        model = "WLS" if regression.design.has_weighted_loss else "OLS"
        return model, f"{model} only"


class GlmReferee(Referee):
    def rows(self, regression: Regression) -> GlmRows:
        raise NotImplementedError

    def gradient_size(self, regression: Regression) -> float:
        """The unit of the estimator's tolerance."""
        return 1.0

    def _obstacle(self, regression: Regression, kind: Kind) -> str:
        family, name = type(regression.family).__name__, self.estimator(kind)
        if regression.has_clusters:
            return f"scikit-learn has no random intercepts, and with {family} no change of rows removes them."
        if not self.arguments(regression, Penalty(l2=1.0)):
            return f"scikit-learn's {name} takes no offset."
        if not regression.groups.are_single:
            if self.skglm_form is None:
                return "scikit-learn has no group lasso, and bayesreg does not use skglm's for counts."
            if regression.design.has_weighted_loss:
                return "scikit-learn has no group lasso, and skglm's logistic one takes no weights."
        if kind == "elastic-net" and np.ptp(regression.factors) > 0:
            return f"scikit-learn's {name} cannot express an elastic net with unequal penalty factors."
        return ""


class Logistic(GlmReferee):
    glmnet_family = '"binomial"'
    skglm_form = "WeightedGroupL2"

    def estimator(self, kind: Kind) -> str:
        return "LogisticRegression"

    def arguments(self, regression: Regression, penalty: Penalty) -> dict[str, float]:
        return {} if regression.has_link_offset else penalty.to_sklearn_logistic()

    def working_code(self, regression: Regression) -> dict[str, str]:
        start, mean = "np.log((y + 0.5) / (1.5 - y))", "1 / (1 + np.exp(-linear.clip(-30, 30)))"
        return {"start": start, "mean": mean, "slope": "(mu * (1 - mu))", "weight": "mu * (1 - mu)"}

    def rows(self, regression: Regression) -> GlmRows:
        if regression.design.dataset.weights is None:
            return GlmRows(slice(None), regression.y, None)
        return GlmRows(*by_class(regression.y, regression.row_weights))

    def statsmodels(self, regression: Regression) -> tuple[str, str] | None:
        is_plain = not (regression.design.has_weighted_loss or regression.has_link_offset)
        return ("GLM", "a binomial GLM: Logit would get a penalty n times too weak") if is_plain else None

    def facts(self, regression: Regression) -> dict[str, Any]:
        return super().facts(regression) | {
            "binary": True,
            "proportions": regression.design.traits.has_fractions,
        }


class Poisson(GlmReferee):
    """`PoissonRegressor` has no offset. Rates y/exposure, weighted by exposure, have that likelihood."""

    glmnet_family = '"poisson"'

    def estimator(self, kind: Kind) -> str:
        return "PoissonRegressor"

    def arguments(self, regression: Regression, penalty: Penalty) -> dict[str, float]:
        return penalty.to_sklearn_poisson(n=regression.design.traits.exposure)

    def working_code(self, regression: Regression) -> dict[str, str]:
        return _OF_COUNTS | {"weight": "mu"}

    def rows(self, regression: Regression) -> GlmRows:
        exposure = np.exp(regression.null_linear())  # rates near 1 suit its absolute tolerance
        weights = regression.row_weights * exposure
        return GlmRows(
            slice(None), regression.y / exposure, weights, regression.null_intercept(), float(weights.sum())
        )

    def gradient_size(self, regression: Regression) -> float:
        """Its gradient is for each unit of exposure, and so in proportion to the rate of events."""
        design = regression.design
        return design.y_center * design.total_weight / design.traits.exposure or 1.0

    def notes(self, regression: Regression) -> list[str]:
        if not regression.has_link_offset:
            return []
        return ["The values for scikit-learn are for y/exp(offset), weighted by exp(offset)."]


class NegativeBinomial(Referee):
    glmnet_family = "negative_binomial"  # which the code defines

    def working_code(self, regression: Regression) -> dict[str, str]:
        return _OF_COUNTS | {"weight": f"mu / (1 + mu / {regression.family.parameters['dispersion']:.12g})"}

    def facts(self, regression: Regression) -> dict[str, Any]:
        return super().facts(regression) | {
            "dispersion": f"{regression.family.parameters['dispersion']:.12g}"
        }


class Cox(Referee):
    glmnet_family = '"cox"'
    no_python_code = "scikit-learn has no Cox regression."

    def obstacle(self, regression: Regression, kind: Kind) -> str:
        design, encoder = regression.design, regression.design.encoder
        lacks = {
            "strata": encoder.strata,
            "start times": "start" in encoder.companions,
            "imputed tables": design.usage.imputations > 1,
            "weights": design.has_weighted_loss,
            "offset": encoder.has_offset,
            "random effects": regression.has_clusters,
            "groups": not regression.groups.are_single,
            "penalty factors on a ridge": kind != "lasso" and np.ptp(design.factors) > 0,
        }
        for what in (what for what, is_needed in lacks.items() if is_needed):
            return f"scikit-learn has no Cox regression, and skglm's takes no {what}."
        if len(regression.factors) == 0:
            return "No column is penalised, so skglm has no penalty to apply."
        if not find_spec("skglm"):
            return 'scikit-learn has no Cox regression. For skglm\'s, run: pip install "bayesreg[skglm]".'
        return ""

    def facts(self, regression: Regression) -> dict[str, Any]:
        encoder, ties = regression.design.encoder, getattr(regression.family, "ties", "")
        y = f"survival::Surv({'y$start, ' * ('start' in encoder.companions)}y$stop, y$event)"
        return super().facts(regression) | {
            "survival": f"stratifySurv({y}, y$stratum)" if encoder.strata else y,
            "glmnet_family": f'"cox", cox.ties = "{ties}"',
        }


_REFEREES: dict[str | None, Referee] = {
    None: Referee(),
    "linear": LeastSquares(),
    "logistic": Logistic(),
    "poisson": Poisson(),
    "negative-binomial": NegativeBinomial(),
    "cox": Cox(),
}


def referee_of(regression: Regression) -> Referee:
    return _REFEREES[regression.family.referee]


def referee_obstacle(regression: Regression, kind: Kind) -> str:
    return referee_of(regression).obstacle(regression, kind)
