from functools import partial

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

from sklmulti._scoring.links import SIGMOID, apply_link

expit = partial(apply_link, SIGMOID)


@given(arrays(float, st.integers(0, 20), elements=st.floats() | st.floats(-800, 40)))
def test_the_sigmoid_is_scipys_wherever_a_score_stands(scores):
    assert_allclose(expit(scores), special.expit(scores), rtol=1e-14, atol=1e-307)
    assert_array_equal(expit(scores[1:]), expit(scores)[1:])


def test_the_sigmoid_rises():
    assert (np.diff(expit(np.linspace(-700, 25, 10**5))) > 0).all()
