"""The descriptions of the parameters and attributes that estimators share."""

import inspect
import re
from typing import TypeVar

from .._utils.public import filled_from

Documented = TypeVar("Documented", bound=type)

_OUTLIER_LABEL = """
outlier_label : str or number, default=None
    With one class per row, what to predict if the best class is below its threshold.
    `threshold` then works as for labels, with 0.5 for None, and a goal is over the
    rows that are answered. It acts without a new fit; see :ref:`declining`.
"""
_SHARED = {
    "outlier_label": _OUTLIER_LABEL,
    "loss": """
loss : {"squared_hinge", "hinge"}, default=DEFAULT
    The loss of each sample. "hinge" drops the square.
""",
    "pos_weight": """
pos_weight : None, float, array-like of shape (n_labels,), dict or str, default=DEFAULT
    The weight of each label's positive samples. "balanced" is the ratio of negatives
    to positives. For a label of :term:`propensity` p, "propensity" is 1/p and
    "unbiased" is 2/p - 1; of two classes, each is weighted by its own. A dict or a
    pandas Series is matched by name, and the labels that it leaves out get 1.
""",
    "decision": f"""
threshold : None, float, array-like, dict, str or goal, default=DEFAULT
    The probability above which a label is predicted. Give one for all labels, one for
    each, or a dict by name, whose missing labels get those of "auto". A label with 1 is
    never predicted. Or give a :term:`goal`, to tune them on out-of-fold scores: "auto"
    (micro- and macro-F1 together), "f1_micro", "f1_macro", "f1_samples", or one from
    :mod:`sklmulti.model_selection`. None means OWN_RULE. For a 1-D target, None and
    "auto" predict the best class. It acts without a new fit; see :ref:`thresholds`.
{_OUTLIER_LABEL.strip()}
calibrate : bool or "auto", default="auto"
    Whether to fit an increasing map to the probabilities on out-of-fold scores, so
    that they match the observed frequencies. "auto" does so if `threshold` is tuned
    or "auto"DEFAULT_BASE. See :ref:`calibration`.
cv : int, splitter or list of splits, default=3
    The folds for tuning and calibration. An int is a number of stratified folds, which
    keep equal rows and the `groups` given to `fit` together. Large data needs only the
    first of them; see :ref:`own_folds`.
min_labels : int, default=0
    A sample with fewer labels above their thresholds is filled up with its best ones.
max_labels : int, default=None
    A sample with more labels above their thresholds keeps its best ones.
""",
    "unknown": """
unknown : {"error", "ignore"}, default="error"
    What a missing value, such as NaN, in an indicator matrix means. With "ignore", that
    label is not known for that sample, and the entry counts in no loss, calibration or
    threshold. See :ref:`unknown_labels`.
""",
    "fit_intercept": """
fit_intercept : bool, default=True
    Whether to fit an intercept, which is never penalised.
""",
    "newton": """
tol : float, default=1e-4
    A model stops when its :term:`duality gap`, which bounds the distance to the
    optimum, is estimated at no more than this share of its objective.
max_iter : int, default=200
    The maximum number of Newton steps.
""",
    "threads": """
n_jobs : int, default=None
    The number of threads that fit and predict; -1 means all cores. The model does not
    depend on it.
verbose : int, default=0
    If not 0, show a progress bar.
""",
    "binary_estimator": """
estimator : classifier, default=None
    Any scikit-learn classifier, Pipeline or search; it is cloned. None stands for a
    ``LogisticRegression`` whose penalty follows the data. That, ``LinearSVC`` and our
    linear estimators are solved for all sub-models together; see :ref:`own_solvers`.
""",
    "binary_workers": """
n_jobs : int, default=None
    The number of threads that predict and that run our own solvers, and of processes
    that fit other sub-models.
verbose : int, default=0
    If not 0, show a progress bar over the sub-models.
""",
    "intercept_": """
intercept_ : ndarray of shape (n_labels,)
    A label that is on no training sample has -1e30, and one on every sample 1e30.
""",
    "penalty_factor_": """
penalty_factor_ : ndarray of shape (n_features,) or None
    An automatic penalty acts on each weight times its feature's factor, which makes up
    for columns in unrelated units. None if all features are treated alike.
""",
    "solver_": """
solver_ : str or tuple of str
    What fitted the weights: "proximal_gradient", "coordinate_ascent", "newton", or
    "base" for the base estimator itself. A tuple if several ran.
""",
    "attributes": """
thresholds_ : ndarray of shape (n_labels,) or None
    The probabilities that `predict` cuts at, or None if no thresholds decide. Two
    classes have one, that of the second. It can be assigned to.
expected_precision_, expected_recall_ : float
    What the present thresholds gave on the validation rows, over all decisions. Of two
    classes without an `outlier_label`, they are those of the second.
labels_ : ndarray of shape (n_labels,)
    The class, tag or column name of each column of the scores.
classes_ : ndarray of shape (n_classes,) or (n_labels, 2)
    The classes of a 1-D target; for a multilabel one, ``[0, 1]`` per label.
label_counts_ : ndarray of shape (n_labels,)
    The total weight of each label's positive training samples.
inverse_propensity_ : ndarray of shape (n_labels,)
    The inverse :term:`propensity` of each label, from those counts.
n_features_in_ : int
    The number of features seen in `fit`.
feature_names_in_ : ndarray of shape (`n_features_in_`,)
    Their names, if X had column names.
""",
}


def with_shared_text(cls: Documented) -> Documented:
    """Replace each line such as `$threads` in an estimator's docstring."""
    parameters = inspect.signature(cls).parameters
    wraps = "estimator" in parameters

    def default(match: re.Match[str]) -> str:
        value = repr(parameters[match[2]].default).replace("'", '"')
        return match[1] + value

    text = filled_from(_SHARED)(cls).__doc__ or ""
    text = text.replace("OWN_RULE", "the model's own rule" if wraps else "0.5")
    text = text.replace("DEFAULT_BASE", ", or if `estimator` is None" * wraps)
    cls.__doc__ = re.sub(r"((\w+) : .*)DEFAULT", default, text)
    return cls
