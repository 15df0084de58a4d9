"""Missing predictors. `chained` completes the training rows, and `joint_normal` the rows to predict."""
