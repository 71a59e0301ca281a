"""Fast scikit-learn classifiers for many classes and labels."""

from ._hinge import RobustHingeClassifier
from ._hinge_cv import RobustHingeClassifierCV
from ._sigmoid import SigmoidClassifier
from ._top_k import predict_top_k

__version__ = "0.1.0"

__all__ = [
    "RobustHingeClassifier",
    "RobustHingeClassifierCV",
    "SigmoidClassifier",
    "predict_top_k",
]
