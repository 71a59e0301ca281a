"""Whatever has names is matched by name, in every estimator."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from sklmulti import predict_top_k
from sklmulti.metrics import f1_scorer, top_k_scorer

NAMES = ["tea", "soup", "bread", "rice"]


@pytest.fixture
def frame(small):
    return pd.DataFrame(small[1][:, :4], columns=NAMES)


def test_the_order_of_a_frame_changes_nothing(tagger, small, frame):
    X, shuffled = small[0], frame[sorted(NAMES)]
    tagger.fit(X, frame)
    for score in type(tagger).score, f1_scorer("macro"), top_k_scorer(k=2):
        assert score(tagger, X, shuffled) == score(tagger, X, frame)
        with pytest.raises(ValueError, match="unknown label 'Soup'"):
            score(tagger, X, shuffled.rename(columns={"soup": "Soup"}))
    expected = tagger.tune(X, frame).predict_proba(X)
    assert_array_equal(tagger.tune(X, shuffled).predict_proba(X), expected)
    with pytest.raises(ValueError, match="unknown label 'Soup'"):
        tagger.tune(X, shuffled.rename(columns={"soup": "Soup"}))


@pytest.mark.parametrize("names", [NAMES, [30, 1, 20, 0]], ids=["text", "integers"])
def test_the_order_of_a_parameter_changes_nothing(tagger, small, frame, names):
    X, Y = small[0], frame.set_axis(names, axis=1)
    values, params = np.array([0.2, 0.4, 0.6, 0.8]), tagger.get_params()
    by_label = {"threshold", "pos_weight"} & params.keys()
    if "alpha" in params and "unknown" in params:
        by_label.add("alpha")
    series = pd.Series(values, names).sort_index()
    expected = clone(tagger).set_params(**dict.fromkeys(by_label, values)).fit(X, Y)
    for given in series, series.to_dict():
        tagger.set_params(**dict.fromkeys(by_label, given)).fit(X, Y)
        assert_allclose(tagger.predict_proba(X), expected.predict_proba(X))
        assert_array_equal(tagger.thresholds_, values)
        tagger.thresholds_ = given
        assert_array_equal(tagger.thresholds_, values)
        boosted = (
            predict_top_k(tagger, X, 2, tail_boost=1, inverse_propensity=factors)[0]
            for factors in (given, values)
        )
        assert_array_equal(*boosted)
    for name in by_label:
        with pytest.raises(ValueError, match=f"{name} names the unknown label 'Soup'"):
            clone(expected).set_params(**{name: pd.Series({"Soup": 0.5})}).fit(X, Y)


def test_a_threshold_of_one_turns_a_label_off(tagger, small, frame):
    X = small[0]
    tuned = tagger.set_params(threshold="auto").fit(X, frame).thresholds_
    assert tagger.predict(X)[:, 0].any()
    for model in tagger, clone(tagger):
        model.set_params(threshold={"tea": 1.0}, min_labels=2)
        model = model if model is tagger else model.fit(X, frame)
        assert_array_equal(model.thresholds_, [1, *tuned[1:]])
        assert not model.predict(X)[:, 0].any()
        assert model.predict(X).sum(axis=1).min() == 2
    assert tagger.set_params(min_labels=4).predict(X).tolist() == [[0, 1, 1, 1]] * 120


def test_tune_doubts_tags_that_the_model_lacks(tagger, small):
    X, Y = small
    tags = [{f"tag{j}" for j in np.flatnonzero(row[:4])} for row in Y]
    before = tagger.fit(X, tags).predict_proba(X)
    with pytest.raises(ValueError, match=r"100% of the tags.*'TAG0'.*'tag0'"):
        tagger.tune(X, [set(map(str.upper, row)) for row in tags])
    assert_array_equal(tagger.predict_proba(X), before)
    with pytest.warns(UserWarning, match="of the tags in y are unknown.*'TAG0'"):
        tagger.tune(X, [{t if t == "tag3" else t.upper() for t in row} for row in tags])
