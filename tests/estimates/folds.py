"""The five folds that cross-validation uses by default."""

from bayesreg.validation.splits import assign_folds


def dealt(strata):
    """Masks of the training rows and the held-out rows."""
    fold_of = assign_folds(strata, 5, seed=0)
    return [(fold_of != k, fold_of == k) for k in range(5)]
