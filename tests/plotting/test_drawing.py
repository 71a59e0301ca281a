import io
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from matplotlib import pyplot, rc_context

from sklmulti import RobustHingeClassifier, RobustHingeClassifierCV
from sklmulti.datasets import make_long_tail_classification
from sklmulti.plotting import (
    AlphaPathDisplay,
    LabelFrequencyDisplay,
    ReliabilityDisplay,
    ThresholdCurveDisplay,
)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["_first", "$5 to $10", r"$\nothing_$", r"a\$b"])
def test_names_are_drawn_as_typed(name):
    X, y = np.tile(3 * np.eye(2), (3, 1)), [{name}, {"other"}] * 3
    model = RobustHingeClassifierCV([1, 2]).fit(X, y)
    for display, times in [
        (ThresholdCurveDisplay.from_estimator(model, X, y, label=name), 1),
        (LabelFrequencyDisplay.from_estimator({name: model}, X, y, y_train=y), 1),
        (ReliabilityDisplay.from_estimator({name: model}, X, y), 1),
        (AlphaPathDisplay.from_estimator(model, score_name=name), 2),
    ]:
        with rc_context({"svg.fonttype": "none"}):
            display.figure_.savefig(svg := io.StringIO(), format="svg")
        assert svg.getvalue().count(f">{name}</text>") == times

        _, ax = pyplot.subplots()
        assert display.plot(ax) is display
        assert (display.ax_, display.figure_) == (ax, ax.figure)


def test_no_array_of_rows_by_labels():
    X, Y = make_long_tail_classification(1000, 500, 1000, random_state=0)
    model = RobustHingeClassifier(alpha=3).fit(X, Y)
    X_test, Y_test = (A[np.arange(40_000) % 1000] for A in (X, Y))
    tracemalloc.start()
    ThresholdCurveDisplay.from_estimator(model, X_test, Y_test)
    LabelFrequencyDisplay.from_estimator(model, X_test, Y_test, y_train=Y)
    ReliabilityDisplay.from_estimator(model, X_test, Y_test)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 40_000 * 1000 / 4


@pytest.mark.slow
def test_matplotlib_is_needed_only_to_draw():
    script = (
        "import sys; sys.modules['matplotlib'] = None\n"
        "from sklmulti.plotting import ThresholdCurveDisplay\n"
        "ThresholdCurveDisplay.from_estimator(None, None, None)"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True)
    assert b"needs matplotlib: pip install 'sklmulti[plot]'" in result.stderr


def test_unknown_entries_are_left_out(data):
    X, Y, X_test, Y_test = data
    model, masked = RobustHingeClassifier().fit(X, Y), Y_test.astype(float)
    masked[100:] = np.nan
    for draw, options in [
        (ThresholdCurveDisplay.from_estimator, {}),
        (ThresholdCurveDisplay.from_estimator, {"label": 1}),
        (LabelFrequencyDisplay.from_estimator, {"y_train": Y}),
    ]:
        expected = draw(model, X_test[:100], Y_test[:100], **options).scores
        np.testing.assert_equal(draw(model, X_test, masked, **options).scores, expected)
