import pytest
from numpy import nan
from numpy.testing import assert_allclose

from tests.made_up import asked, noted

MANY = [f"{3 + i / 10:.1f}" for i in range(20)]


@pytest.mark.parametrize(
    ("cells", "values", "unit"),
    [
        (["1.020", "1.015", "1"], [1.02, 1.015, 1], ""),
        (["3,5", "1,250"], [3.5, 1.25], ""),
        (["1,234.5", "2,000", "1,23,456"], [1234.5, 2000, 123456], ""),
        (["1.234,5", "2.000"], [1234.5, 2000], ""),
        (["1 234,5", "1\u202f000", "12'000"], [1234.5, 1000, 12000], ""),
        (["3.5", "3,7"], [3.5, 3.7], ""),
        (["0,125", "1,250"], [0.125, 1.25], ""),
        (["<5", "7", "> 100", "≤0.1"], [5, 7, 100, 0.1], ""),
        (["−2", "(3.5)", "4-", "+1", "１２", "1E3", ".5"], [-2, -3.5, -4, 1, 12, 1000, 0.5], ""),
        (["12%", "7,5 %"], [12, 7.5], "%"),
        (["3.4 g/dL", "2.9g/dl", "3.1"], [3.4, 2.9, 3.1], "g/dL"),
        (["7.1 x10^9/L", "8 x10^9/L"], [7.1, 8], "x10^9/L"),
        (["9 mL/min/1.73m²", "8↓"], [9, 8], "mL/min/1.73m2"),
        (["51 years 108 days", "87 years"], [51 + 108 / 365.25, 87], "years"),
        (["2 years", "6 months", "18 months"], [2, 0.5, 1.5], "years"),
        (["65岁", "70岁"], [65, 70], "years"),
        (["1", "?", "NA", "--", "#DIV/0!", "#N/A", "not done", "", "."], [1, *[nan] * 8], ""),
    ],
)
def test_numbers_as_people_write_them(column, cells, values, unit):
    found = column(*cells)
    assert (found.kind, found.unit, asked(found)) == ("number", unit, "")
    assert_allclose(found.values, values)


def test_a_mark_that_could_be_either_is_asked_and_the_answer_used(column):
    assert "--decimal" in asked(column("1,234", "2,500"))
    assert column("1,234", decimal=",").values == [1.234]
    assert column("1,234", decimal=".").values == [1234]
    assert asked(column("1.234", "2.500", separator=";"))
    assert asked(column("850", "1.200", separator="\t"))
    assert asked(column("3.5", "3,7", "1,234"))
    assert asked(column("1.02", "1,015"))
    assert column("1.02", "1,015", decimal=",").values.tolist() == [1.02, 1.015]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("a;b\n1.234;3,5", 1234),
        ("a;b\n1.234;3.5", 1.234),
        ("a;b\n1,234;3", 1.234),
        ("a\tb\n1.020\t3", 1.02),
        ('a,b\n"1,234",3.5', 1234),
    ],
)
def test_the_rest_of_the_file_settles_the_mark(read, text, value):
    found = read(text).columns["a"]
    assert (found.values[0], asked(found)) == (value, "")


def test_one_stray_comma_does_not_multiply_another_column(read):
    found = read('sg,k\n1.020,"3,5"\n1.015,4').columns["sg"]
    assert found.values.tolist() == [1.02, 1.015]


def test_an_answer_about_other_columns_does_not_overrule_a_columns_own_marks(column):
    assert column("1.02", "1.015", decimal=",").values.tolist() == [1.02, 1.015]


def test_a_slip_is_missing_and_noted_with_its_line(column):
    found = column(*MANY, "3..4")
    assert found.kind == "number"
    assert found.missing.tolist() == [False] * 20 + [True]
    assert "'3..4' on line 22" in noted(found)[0]


def test_many_unreadable_cells_are_asked_about_until_the_kind_is_chosen(column):
    cells = [*MANY, *["haemolysed"] * 5]
    assert "'haemolysed' on line 22" in asked(column(*cells))
    assert not asked(column(*cells, kind="number"))
    assert "'high' on line 2" in asked(column("high", kind="number"))


@pytest.mark.parametrize("cells", [["3.4 g/dL", "3.1 g/dL", "34 g/L"], ["12%", "30%", "0.25"]])
@pytest.mark.parametrize("kind", [None, "number"])
def test_mixed_units_are_never_merged(column, cells, kind):
    found = column(*cells, kind=kind)
    assert "mixes units" in asked(found)
    assert found.question.choices[1] == {"missing": {"x": cells[2:]}}


def test_many_distinct_texts_are_still_a_sequence(column):
    cells = [f"{row}.5" for row in range(1500)]
    texts = column(*cells).texts
    assert list(texts) == cells
    assert (texts[-1], texts[1:3], len(texts)) == ("1499.5", ("1.5", "2.5"), 1500)
