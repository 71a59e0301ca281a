import pytest
from numpy.testing import assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

from sklmulti import RobustHingeClassifier, RobustHingeClassifierCV
from sklmulti.plotting import AlphaPathDisplay

draw = AlphaPathDisplay.from_estimator


def test_the_path_is_found_inside_a_search(data):
    pipeline = Pipeline([("clf", RobustHingeClassifierCV(4))])
    search = GridSearchCV(pipeline, {"clf__l2": [0, 1]}, cv=2).fit(*data[:2])
    model = search.best_estimator_[-1]
    display = draw(FrozenEstimator(search), lw=4)
    for line, values in [
        (display.score_line_, model.cv_scores_),
        (display.nonzeros_line_, model.cv_nonzeros_),
    ]:
        assert_array_equal(line.get_data(), [model.alphas_, values.mean(axis=1)])
        assert line.get_linewidth() == 4
    assert display.chosen == model.alpha_


def test_no_penalty_and_no_weight_are_in_view(data):
    display = draw(RobustHingeClassifierCV([1000, 0.3, 0], l2=1).fit(*data[:2]))
    assert not display.nonzeros[0].any()
    assert display.ax_.get_xlim()[0] < 0
    assert display.nonzeros_ax_.get_ylim()[0] < 0


def test_bad_input(data):
    with pytest.raises(NotFittedError):
        draw(RobustHingeClassifierCV())
    with pytest.raises(ValueError, match=r"ends in one; got RobustHingeClassifier\."):
        draw(RobustHingeClassifier().fit(*data[:2]))
