"""The regressor and the classifier."""

from __future__ import annotations

import copy
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, check_X_y, validate_data

from bayesreg import api
from bayesreg._util.checks import nonnegative
from bayesreg._util.types import Floats, Mask
from bayesreg.design.design import Standardize
from bayesreg.encoding.dataset import Dataset, make_dataset
from bayesreg.errors import BayesregError
from bayesreg.estimators import frames
from bayesreg.estimators.parameters import fold_nested
from bayesreg.families.base import Family
from bayesreg.families.bernoulli import Bernoulli
from bayesreg.families.gaussian import Gaussian
from bayesreg.priors.base import Prior
from bayesreg.priors.hyperpriors import InverseGammaOnSquare, Parameter
from bayesreg.results.effects.terms import Terms, contribution_sds, response_sd
from bayesreg.results.fit import posterior_of
from bayesreg.results.prediction.new_rows import PredictionRows, predict_mean


class _Estimator(BaseEstimator):
    def __getstate__(self) -> dict[str, Any]:
        """A pickle is what goes to production, so it holds no rows, nor the labels of their folds."""
        state = dict(super().__getstate__())
        if "fit_" in state:
            state["fit_"] = self.fit_._without_rows()
        if isinstance(self.folds, pd.Series | pd.Categorical | np.ndarray | list) and all(
            map(np.isscalar, self.folds)
        ):
            state["folds"] = pd.factorize(pd.Series(self.folds), sort=True)[0]
        return state

    def __copy__(self) -> Self:
        """A copy stays here, and so keeps its rows."""
        other = object.__new__(type(self))
        other.__dict__.update(vars(self))
        return other

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        other = memo[id(self)] = object.__new__(type(self))
        other.__dict__.update(copy.deepcopy(vars(self), memo))
        return other

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def set_params(self, **params: Any) -> Self:
        """Set parameters, including nested ones such as `prior__lam`, `prior__lam__rate` and `family__df`.

        A nested one replaces the prior, hyperprior or family with a changed copy. `get_params` lists only the
        constructor's arguments.
        """
        return super().set_params(**fold_nested(self.get_params(deep=False), params))

    @property
    def feature_importances_(self) -> Floats:
        """For each column of X, the sd of its contribution over sd(y), or on the scale of a link."""
        check_is_fitted(self, "fit_")
        posterior = posterior_of(self.fit_)
        terms = Terms.of(posterior.design.encoder)
        sds = contribution_sds(posterior.design, terms, self.selection_.coef.to_numpy())
        by_column = dict(zip(terms.variables, sds / (response_sd(posterior) or 1.0), strict=True))
        return np.array([by_column.get((column,), 0.0) for column in self._columns()])

    def _coef(self) -> Floats:
        """scikit-learn reads `coef_` by the columns of X, and turns to `feature_importances_` without it."""
        check_is_fitted(self, "fit_")
        if posterior_of(self.fit_).design.encoder.sources != tuple(zip(self._columns())):
            raise AttributeError(
                "coef_ has one coefficient for each column of X, and a category here has one for each level. "
                "selection_.coef has them all by name, and feature_importances_ has a size for each column."
            )
        return self.selection_.coef.to_numpy(copy=True)

    def _training(self, X: Any, y: Any, **checks: Any) -> tuple[Floats | pd.DataFrame, np.ndarray]:
        """X as numbers or, if it holds more than numbers, as a table. scikit-learn checks y either way."""
        if not frames.is_mixed(X):
            return validate_data(
                self, X, y, accept_sparse="csr", dtype=np.float64, ensure_min_samples=2, **checks
            )
        validate_data(self, X, y, skip_check_array=True)
        _, y = check_X_y(np.zeros((len(X), 1)), y, ensure_min_samples=2, estimator=self, **checks)
        return frames.complete_table(X, self._columns()), y

    def _columns(self) -> tuple[str, ...]:
        return tuple(getattr(self, "feature_names_in_", (f"x{j}" for j in range(self.n_features_in_))))

    def _dataset(
        self,
        X: Any,
        y: Any,
        weights: Any = None,
        *,
        offset: Any = None,
        family: Family,
        classes: Any = None,
    ) -> Dataset:
        """Every column is a predictor, as scikit-learn expects. Columns and classes keep their names."""
        if isinstance(weights, str):
            raise BayesregError("weights cannot name a column here, since every column of X is a predictor.")
        options: dict[str, Any] = {
            "family": family,
            "offset": offset,
            "intercept": bool(self.fit_intercept),
        }
        names = self._columns()
        if isinstance(X, pd.DataFrame):
            data = frames.encode(X, y, weights, **options)
            return replace(data, encoder=replace(data.encoder, classes=classes))
        data = make_dataset(X, y, weights=weights, **options)
        encoder = replace(data.encoder, terms=tuple(zip(names)), classes=classes)
        return replace(data, encoder=encoder, usage=replace(data.usage, columns=names))

    def _fit(self, data: Dataset, **options: Any) -> None:
        threshold, seed = nonnegative("threshold", self.threshold), self.random_state
        if seed is not None and not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        shared = ("standardize", "penalty_factor", "draws", "chains", "cores", "check")
        options |= {name: getattr(self, name) for name in shared}
        # scikit-learn pairs rows by position.
        options["folds"] = self.folds.to_numpy() if isinstance(self.folds, pd.Series) else self.folds
        self.fit_ = api.fit(data, None, intercept=self.fit_intercept, seed=seed, progress=False, **options)
        self.selection_ = self.fit_.select(threshold=threshold)
        sources = zip(posterior_of(self.fit_).design.encoder.sources, self._kept(), strict=True)
        used = {column for (column,), kept in sources if kept}
        self.support_ = np.array([column in used for column in self._columns()])

    def _kept(self) -> Mask:
        """Whether each coefficient passed the threshold."""
        return self.selection_.coef.index.isin(self.selection_.names)

    def _mean_over_draws(self, X: Floats | pd.DataFrame, offset: Floats | None = None) -> Floats:
        """Under a link, this is not the prediction from the mean coefficients."""
        posterior = posterior_of(self.fit_)
        if not (kept := self._kept()).all():  # the dropped columns then sit at their centres
            posterior = replace(
                posterior, chains={**posterior.chains, "beta": posterior.chains["beta"] * kept}
            )
        return predict_mean(PredictionRows.of(posterior, X, unseen="average", offset=offset))

    def _new(self, X: Any) -> Floats | pd.DataFrame:
        check_is_fitted(self, "fit_")
        encoder = posterior_of(self.fit_).design.encoder
        if not (encoder.categories or encoder.dates or frames.is_mixed(X)):
            return validate_data(self, X, accept_sparse="csr", dtype=np.float64, reset=False)
        validate_data(self, X, skip_check_array=True, reset=False)
        table = frames.complete_table(X, self._columns())
        frames.warn_of_unseen_levels(encoder, table)
        return table


class BayesianRegressor(RegressorMixin, _Estimator):
    """`fit` as a scikit-learn regressor, which predicts with the posterior mean.

    X may be a data frame with text, categories, booleans and dates, which are encoded as in `fit`. Every
    column is a predictor, even an id. A level that training did not see, as happens in cross-validation, is
    predicted as the average of the training levels, with a warning.

    Parameters
    ----------
    prior, family, standardize, penalty_factor, folds, draws, chains, cores, check
        As in `fit`. A search can vary their parts, such as `prior__lam` and `family__df`.
    sigma
        As in `fit`, but by default σ² ~ InverseGamma(0.001, var(y)/10⁶). That is vague and proper, so a y
        with no noise fits. A constant y has no noise to learn, and gets a tiny fixed σ.
    threshold
        Coefficients whose |posterior mean|·sd(x)/sd(y) is below this become exactly zero. Each level of a
        category is judged by itself.
    fit_intercept, random_state
        `intercept` and `seed` by scikit-learn's names.

    Attributes
    ----------
    coef_, intercept_
        The posterior mean after the threshold, in the data's units. There is no `coef_` if a category has
        several coefficients. `selection_.coef` always has them all, by name.
    feature_importances_
        For each column of X, the sd of its contribution over sd(y), or on the scale of a link. Where there is
        no `coef_`, `SelectFromModel` uses these, and so keeps or drops a category whole.
    support_
        Whether each column of X, as in `feature_names_in_`, keeps a coefficient.
    selection_
        The `Selection` that these come from.
    fit_
        The `Fit`, for intervals, comparison and reports. Pickled, it has no rows, as `Fit.save` leaves it.

    Notes
    -----
    X may have no missing values. `fit`, `predict` and `score` take an `offset`, which a search or a pipeline
    passes on by scikit-learn's metadata routing, after `set_fit_request(offset=True)` and
    `set_score_request(offset=True)`. A named `scoring` calls `predict` with no offset, which is refused, so
    leave it out to score by R².
    """

    def __init__(
        self,
        prior: Prior | None = None,
        *,
        threshold: float = 0.0,
        sigma: Parameter | None = None,
        family: Family | None = None,
        standardize: Standardize = "sd",
        fit_intercept: bool = True,
        penalty_factor: Any = None,
        folds: Any = None,
        draws: int = 1000,
        chains: int = 4,
        cores: int | None = None,
        check: bool = True,
        random_state: Any = None,
    ) -> None:
        self.prior, self.threshold, self.sigma, self.family = prior, threshold, sigma, family
        self.standardize, self.fit_intercept, self.penalty_factor = standardize, fit_intercept, penalty_factor
        self.draws, self.chains, self.cores, self.check = draws, chains, cores, check
        self.folds, self.random_state = folds, random_state

    def fit(self, X: Any, y: Any, *, weights: Any = None, offset: Any = None) -> Self:
        """Sample the posterior.

        Parameters
        ----------
        weights
            Each row's noise variance is σ²/weight. This is not scikit-learn's `sample_weight`, where a weight
            of 2 means the row twice, and so it does not take that name. For counts, a weight multiplies
            its row's log-likelihood.
        offset
            A known part of each row's linear predictor, such as the logarithm of an exposure. `predict` and
            `score` then need theirs. In a search or a pipeline, turn on metadata routing and request it.
        """
        family = self.family if isinstance(self.family, Family) else Gaussian()  # `fit` refuses a non-family
        if family.response.has_baseline:
            raise BayesregError(f"No estimator takes {type(family).__name__}(). Use br.fit.")
        if family.response.reads_labels:
            raise BayesregError("For two classes, use BayesianClassifier.")
        X, y = self._training(X, y, y_numeric=True)
        data = self._dataset(X, y, weights, offset=_offsets(offset, len(y)), family=family)
        prior, sigma = self.prior, self.sigma
        if sigma is None and family.has_sigma:
            deviation = data.net_y - data.net_y.mean() * bool(self.fit_intercept)
            variance = float(np.mean(deviation**2 * (1.0 if data.weights is None else data.weights)))
            if np.abs(deviation).max() > 1e-14 * abs(data.y.mean()):
                sigma = InverseGammaOnSquare(1e-3, 1e-6 * variance)
            else:
                sigma = 1e-9 * (abs(data.y.mean()) or 1.0)
                if isinstance(prior, Prior) and prior.strength is None and not prior.sigma_power:
                    prior = prior.with_strength(sigma)  # its default, too, would come from sd(y)
        self._fit(data, prior=prior, sigma=sigma, family=self.family)
        self.intercept_ = self.selection_.intercept
        return self

    @property
    def coef_(self) -> Floats:
        """The coefficient of each column of X."""
        return self._coef()

    def predict(self, X: Any, *, offset: Any = None) -> Floats:
        """The mean for each row, with its `offset` if the fit had one. `fit_.predict` gives intervals."""
        X = self._new(X)
        if offset is None and posterior_of(self.fit_).design.encoder.has_offset:
            raise BayesregError(
                "The fit had an offset, so these rows need theirs: pass offset=, where 0 is one unit of "
                "exposure. In a search or a pipeline, turn on scikit-learn's metadata routing, call "
                "set_predict_request(offset=True) and set_score_request(offset=True), and leave scoring=None."
            )
        offset = _offsets(offset, X.shape[0])
        if not self.fit_.family.is_additive:
            return self._mean_over_draws(X, offset)
        return self.selection_.predict(X, unseen="average", offset=offset).to_numpy(copy=True)

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None) -> float:
        """The R² of `predict`, which is given the `offset`."""
        return float(r2_score(y, self.predict(X, offset=offset), sample_weight=sample_weight))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = isinstance(self.family, Family) and not self.family.is_additive
        return tags


class BayesianClassifier(ClassifierMixin, _Estimator):
    """Logistic regression for two classes, as a scikit-learn classifier.

    The parameters and attributes are those of `BayesianRegressor`, less `sigma` and `family`. `threshold`
    applies to |posterior mean|·sd(x). As in `LogisticRegression`, `coef_` has one row, `classes_` is sorted
    whatever order a Categorical declares, and the coefficients are for the second class.

    Notes
    -----
    It passes scikit-learn's estimator checks but one, which wants a `sample_weight` of 2 to give the same
    draws as a repeated row. It gives the same posterior.
    """

    def __init__(
        self,
        prior: Prior | None = None,
        *,
        threshold: float = 0.0,
        standardize: Standardize = "sd",
        fit_intercept: bool = True,
        penalty_factor: Any = None,
        folds: Any = None,
        draws: int = 1000,
        chains: int = 4,
        cores: int | None = None,
        check: bool = True,
        random_state: Any = None,
    ) -> None:
        self.prior, self.threshold = prior, threshold
        self.standardize, self.fit_intercept, self.penalty_factor = standardize, fit_intercept, penalty_factor
        self.draws, self.chains, self.cores, self.check = draws, chains, cores, check
        self.folds, self.random_state = folds, random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Sample the posterior. A `sample_weight` multiplies its row's log-likelihood: 2 is the row twice."""
        X, y = self._training(X, y)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) == 1:
            raise BayesregError("y has one class, and a classifier needs two.")
        if len(self.classes_) > 2:
            raise BayesregError(
                f"Only binary classification is supported. y has {len(self.classes_)} classes: wrap this "
                "estimator in OneVsRestClassifier."
            )
        if sample_weight is not None:
            sample_weight = _sample_weights(sample_weight, len(y))
        by_position = Bernoulli(event=1)
        data = self._dataset(
            X, codes, sample_weight, family=by_position, classes=tuple(self.classes_.tolist())
        )
        self._fit(data, prior=self.prior, family=Bernoulli())
        self.intercept_ = np.array([self.selection_.intercept])
        return self

    @property
    def coef_(self) -> Floats:
        """One row, with each column's change in the log-odds of the second of `classes_`."""
        return self._coef()[None]

    def predict_proba(self, X: Any) -> Floats:
        """Each class's probability, averaged over the draws, in which the dropped coefficients are zero."""
        second = self._mean_over_draws(self._new(X))
        return np.column_stack([1 - second, second])

    def predict(self, X: Any) -> np.ndarray:
        """The likelier class."""
        likelier = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likelier]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


def _offsets(given: Any, rows: int) -> Floats | None:
    """Paired with the rows by position, or one number for all."""
    if given is None:
        return None
    if isinstance(given, str):
        raise BayesregError("offset cannot name a column here, since every column of X is a predictor.")
    given = np.full(rows, given) if isinstance(given, Real) else given
    return check_array(given, ensure_2d=False, dtype=np.float64, input_name="offset")


def _sample_weights(given: Any, rows: int) -> Floats:
    """By scikit-learn's rules: paired with the rows by position, or one number for all."""
    if isinstance(given, Real):
        given = np.full(rows, given)
    weights = check_array(given, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if not weights.any():
        raise BayesregError("Every sample_weight is zero, so there are no rows to fit.")
    return weights
