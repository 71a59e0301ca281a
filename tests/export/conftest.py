import numpy as np
import onnx
import onnxruntime
import pytest
from scipy import sparse

from sklmulti.export import to_onnx


class Exported:
    """An estimator beside its export, which is loaded as a user would."""

    def __init__(self, estimator, sample):
        self.estimator, self.model = estimator, to_onnx(estimator, sample)
        onnx.checker.check_model(self.model, full_check=True)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(
            self.model.SerializeToString(), options
        )
        self.inputs = [entry.name for entry in self.session.get_inputs()]

    def run(self, X):
        if hasattr(X, "columns"):
            feed = {name: np.asarray(X[name])[:, None] for name in self.inputs}
        elif isinstance(X, list):
            feed = {"X": np.array(X, dtype=object)}
        else:
            feed = {"X": X.toarray() if sparse.issparse(X) else np.asarray(X)}
        return self.session.run(["label", "probabilities"], feed)

    def check(self, X, tolerance=1e-9):
        label, proba = self.run(X)
        np.testing.assert_allclose(proba, self.estimator.predict_proba(X), 0, tolerance)
        np.testing.assert_array_equal(label, self.estimator.predict(X))


@pytest.fixture(scope="session")
def exported():
    return Exported
