"""The shared decisions work with each estimator's own kind of scores."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GroupKFold
from sklearn.utils import get_tags

import sklmulti
from sklmulti.model_selection import RecallAtLeast

EXPORTS = [getattr(sklmulti, name) for name in sklmulti.__all__]


@pytest.mark.parametrize("cls", [e for e in EXPORTS if isinstance(e, type)])
def test_groups_goals_and_top_probabilities(cls, small):
    X, Y = small
    model = cls(cv=GroupKFold(2))
    if "calibrate" in model.get_params():
        model.set_params(calibrate=True)
    multilabel = get_tags(model).classifier_tags.multi_label
    y = Y[:, :3] if multilabel else 2 * Y[:, 0] + Y[:, 1]
    proba = model.fit(X, y, groups=np.arange(120) % 4).predict_proba(X)
    top, best = sklmulti.predict_top_k(model, X, 2, proba=True, exclude=[0])
    assert top.min() == 1
    assert_allclose(best, np.take_along_axis(proba, top, axis=1))
    if multilabel:
        model.set_params(threshold=RecallAtLeast(0.9))
        assert_array_equal(model.predict(X), proba > model.thresholds_)
        assert model.predict(X)[y == 1].mean() > 0.85
