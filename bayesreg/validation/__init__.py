"""The folds of every cross-validation: the argument that asks for them, their splits, and what they score."""
