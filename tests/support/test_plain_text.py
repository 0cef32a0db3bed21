import pytest

from pdrisk.support.plain_text import in_label


@pytest.mark.parametrize(
    "name", ["Albumin (g/L)", "Kt/V", "chest_pain", "Na+ [mmol/L]", "HbA1c, %", "Hb<10", "No. 2"]
)
def test_an_ordinary_name_is_its_own_label(name):
    assert in_label(name) == name


@pytest.mark.parametrize(
    "name", ["![x](y)", "a*b*c", "_a_", "# of visits", ":smile:", "$a$", "www.a.org", "a -> b"]
)
def test_a_name_that_markdown_would_change_goes_in_a_code_span(name):
    assert in_label(name) == f"` {name} `"


def test_a_name_cannot_end_its_code_span():
    assert in_label("a``b\n\n*c*") == "``` a``b *c* ```"
