import pytest

from pytest_humanbench.games.written_numbers import numbers_in


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("zero, Seventeen and sixty-six", [0, 17, 66]),
        ("a hundred and five, or two thousand three hundred ten", [105, 2310]),
        ("someone is often a tenant", []),
        ("4-5, -3 and -$2", [4, 5, -3, -2]),
        ("1,250.5 or .5", [1250.5, 0.5]),
    ],
)
def test_numbers_are_found_in_digits_and_in_words(text, values):
    assert [number.value for number in numbers_in(text)] == values
