import pytest

from dro_gait.report import wording
from dro_gait.report.colours import colours_of


@pytest.mark.parametrize(
    ("value", "text"),
    [(1690.4, "1,690"), (9.996, "10.0"), (0.1 + 0.2, "0.300"), (-0.0, "0"), (4e-5, "0.0000400")],
)
def test_numbers_have_three_digits_and_no_exponent(value, text):
    assert wording.number(value) == text


def test_only_none_and_all_are_called_that():
    shares = -1e-17, 0.002, 0.5, 0.998, 1 - 1e-16
    assert list(map(wording.percent, shares)) == ["0%", "<1%", "50%", ">99%", "100%"]


def test_a_gait_keeps_its_colour_whatever_it_is_shown_with():
    few, many = colours_of(["trot", "shuffle"]), colours_of(["amble", "shuffle", "crawl", "trot"])
    assert few.items() <= many.items()
    assert len(set(colours_of(f"gait_{i}" for i in range(32)).values())) == 32
