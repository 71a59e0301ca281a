"""Fast scikit-learn classifiers for many classes and labels."""

from ._hinge import RobustHingeClassifier
from ._hinge_cv import RobustHingeClassifierCV
from ._one_vs_all import OneVsAllClassifier
from ._one_vs_one import OneVsOneClassifier
from ._powerset import LabelPowersetClassifier
from ._sigmoid import SigmoidClassifier
from ._softmax import SoftmaxClassifier
from ._top_k import predict_top_k
from ._tree import LabelTreeClassifier

__version__ = "0.1.0"

__all__ = [
    "LabelPowersetClassifier",
    "LabelTreeClassifier",
    "OneVsAllClassifier",
    "OneVsOneClassifier",
    "RobustHingeClassifier",
    "RobustHingeClassifierCV",
    "SigmoidClassifier",
    "SoftmaxClassifier",
    "predict_top_k",
]
