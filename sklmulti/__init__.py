"""Fast scikit-learn classifiers for many classes and labels."""

from ._linear.hinge import RobustHingeClassifier
from ._linear.hinge_cv import RobustHingeClassifierCV
from ._linear.sigmoid import SigmoidClassifier
from ._linear.softmax import SoftmaxClassifier
from ._reductions.one_vs_all import OneVsAllClassifier
from ._reductions.one_vs_one import OneVsOneClassifier
from ._reductions.powerset import LabelPowersetClassifier
from ._reranking.classifier import RerankingClassifier
from ._scoring.top_k import predict_top_k
from ._tree.classifier import LabelTreeClassifier
from ._utils import public as _public

__version__ = "0.3.1"

__all__ = [
    "LabelPowersetClassifier",
    "LabelTreeClassifier",
    "OneVsAllClassifier",
    "OneVsOneClassifier",
    "RerankingClassifier",
    "RobustHingeClassifier",
    "RobustHingeClassifierCV",
    "SigmoidClassifier",
    "SoftmaxClassifier",
    "predict_top_k",
]
_public.claim_classes(__name__)
