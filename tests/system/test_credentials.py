import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orch_ci.system.credentials import _DETECTORS, _detector_shapes, _shapes


@pytest.mark.parametrize("shape", [shape for name in _DETECTORS for shape in _detector_shapes(name)])
@settings(max_examples=15)
@given(data=st.data())
def test_the_clues_miss_nothing_that_a_detector_would_find(shape, data):
    text = data.draw(st.from_regex(shape[1], fullmatch=True, alphabet=st.characters(codec="ascii")))
    assert shape in _shapes(text)
