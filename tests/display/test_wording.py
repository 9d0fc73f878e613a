import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fewer.display import wording


@pytest.mark.parametrize(
    ("value", "scale", "text"),
    [
        (0.84321, None, "0.843"),
        (1.0, None, "1.000"),
        (0.0, None, "0.000"),
        (13.512, None, "13.51"),
        (27123.4, None, "27,123"),
        (0.0012345, None, "0.00123"),
        (-0.0001, 0.84, "0.000"),
        (0.4, 27123.4, "0"),
        (3.2e-9, None, "3.2e-09"),
        (None, 1.0, "–"),
    ],
)
def test_a_score_has_the_precision_of_its_scale(value, scale, text):
    assert wording.score(value, scale) == text


@pytest.mark.parametrize(
    ("seconds", "text"),
    [
        (0.00004, "0.04 ms"),
        (0.0042, "4.2 ms"),
        (0.62, "620 ms"),
        (0.9999, "1.0 s"),
        (75, "75 s"),
        (600, "10 min"),
        (7260, "2 h 1 min"),
    ],
)
def test_durations(seconds, text):
    assert wording.duration(seconds) == text


def test_shortening_keeps_both_ends_and_counts_wide_letters_twice():
    assert wording.shortened("attributes.RestaurantsGoodForGroups", 21) == "attribu…GoodForGroups"
    assert wording.shortened("过去十二个月内客户平均消费", 12) == "过去…均消费"


@settings(derandomize=True, deadline=None)
@given(st.text(), st.integers(6, 60))
def test_any_name_fits_and_holds_no_control_code(name, width):
    short = wording.shortened(name, width)
    assert len(short) <= width
    assert not any(letter < " " or "\x7f" <= letter <= "\x9f" for letter in short)
