from itertools import permutations

import numpy as np
import pytest

from pdrisk.tables.spellings import fold, level_key, match_levels
from tests.made_up import asked


def test_one_spelling_whatever_the_order_of_rows(column):
    for cells in permutations(["male", " MALE", "Female", "Female", "fe\u200bmale."]):
        assert column(*cells).texts == ("Female", "MALE")


@pytest.mark.parametrize(
    "pair",
    [
        *("Yes/NO", "y/N", "TRUE/false", "Ja/Nein", "oui/non", "Sí/no", "sim/não", "tak/nie"),
        *("ano/ne", "是/否", "有/无", "T/F", "S/N", "Yes/0"),
    ],
)
def test_yes_and_no_in_many_languages(column, labels, pair):
    assert labels(column(*pair.split("/"), "unknown")) == ["yes", "no", None]


@pytest.mark.parametrize(
    "cells",
    [
        ["F", "M", "N"],
        ["F"],
        ["3", "4", "5", "5D"],
        ["CV", "INF", "ND"],
        ["ne", "no"],
        ["maybe", "no", "yes"],
        ["Mild", "None", "unknown"],
        ["+", "++", "-"],
        ["1", "2", "3a", "3b", "4", "5"],
        ["1", "2", "3", "None"],
        ["1.019 - 1.021", "< 1.007", "≥ 1.023"],
        ["<65", "≥65"],
        ["120/80", "130/85"],
    ],
)
def test_categories_that_must_stay_as_written(column, labels, cells):
    found = column(*cells)
    assert (found.kind, labels(found)) == ("category", cells)


@pytest.mark.parametrize(
    "cells",
    [
        ["0001", "0002", "1"],
        [*map(str, range(30)), "A1", "A2", "A3"],
        ["12345678901234567891", "12345678901234567892"],
        [f"P{number}" for number in range(30)],
    ],
)
def test_identifiers_stay_distinct_text(column, labels, cells):
    found = column(*cells)
    assert (found.kind, labels(found)) == ("text", cells)


def test_labels_that_are_numbers_have_values_but_bounds_do_not(column):
    found = column("1", "1.0", "1,0", "<1", kind="category")
    np.testing.assert_equal(found.values, [1, 1, 1, np.nan])


def test_an_empty_column_has_no_texts(column):
    for kind in (None, "number", "date", "category", "text"):
        found = column("", "NA", kind=kind)
        assert (found.texts, found.missing.all(), asked(found)) == ((), True, "")


def test_kinds_are_forced_by_loose_name_even_in_one_row(read):
    kinds = {" stage ": "category", "CRP": "number", "diabetes": "number", "absent": "date"}
    columns = read("Stage,crp,Diabetes\n3,<5,Ja", kinds=kinds).columns.values()
    assert [(each.kind, each.values[0]) for each in columns] == [
        ("category", 3),
        ("number", 5),
        ("number", 1),
    ]


def test_keys_for_matching_what_a_user_types():
    assert fold(" MALE\u00a0") == fold("Ｍale")
    assert (level_key("Ja"), level_key("否"), level_key("F")) == ("yes", "no", "f")
    assert match_levels(["MALE"], ["Female", "Male"]).get("MALE") == "Male"
    assert match_levels(["F"], ["no", "yes"]).get("F") == "no"
    assert match_levels(["no"], ["F", "M", "N"]).get("no") is None
    assert match_levels(["0"], ["F", "M", "N"]).get("0") is None
