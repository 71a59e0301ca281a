"""What every estimator shares: the steps of `fit`, folds and the decision rule."""
