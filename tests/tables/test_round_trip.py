"""Random tables, written in the forms that people use, read back equal."""

import csv
import io
from datetime import date

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from pdrisk.errors import InputError
from tests.made_up import asked

NAMES = ["id", "Größe", "cost", "start", "ward", "dead"]
WARDS = ["Köln", "Lee, Wei; East", "None", 'the "annexe"']
QUICK = settings(derandomize=True, max_examples=80, deadline=None, database=None)

patients = st.lists(
    st.tuples(
        st.none() | st.integers(-9999, 9999).map(lambda number: number / 100),
        st.integers(0, 9_999_999),
        st.dates(date(1930, 1, 1), date(2025, 12, 31)),
        st.sampled_from(WARDS),
        st.booleans(),
    ),
    min_size=1,
    max_size=12,
)
forms = st.fixed_dictionaries(
    {
        "marks": st.sampled_from([(".", ""), (".", ","), (",", ""), (",", "."), (",", "\u00a0")]),
        "date": st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y"]),
        "missing": st.sampled_from(["", "NA", "?", "--", "#N/A"]),
        "unit": st.sampled_from(["", " g/dL", "%"]),
        "answers": st.sampled_from([("no", "yes"), ("Nein", "JA"), ("FALSE", "TRUE")]),
        "above": st.sampled_from([[], [["Renal unit, 2021"], []], [["Exported:", "today"]]]),
        "below": st.sampled_from([[], [[], ["Source: renal registry"]], [[""] * 6]]),
        "space": st.sampled_from(["", " "]),
    }
)


def written(patients, form):
    marks = str.maketrans({".": form["marks"][0], ",": form["marks"][1]})
    rows = [
        [
            f"{row:04}",
            form["missing"] if size is None else f"{size:.2f}".translate(marks) + form["unit"],
            f"{cost:,}".translate(marks),
            start.strftime(form["date"]),
            form["space"] + (ward.upper() if row % 2 else ward),
            form["answers"][dead] + form["space"],
        ]
        for row, (size, cost, start, ward, dead) in enumerate(patients)
    ]
    return [*form["above"], NAMES, *rows, *form["below"]]


def check(read, labels, data, patients, form, encoding=None):
    sizes, costs, starts, wards, deaths = zip(*patients, strict=True)
    days = [(start - date(1970, 1, 1)).days for start in starts]
    expected = {"Größe": np.array(sizes, float), "cost": costs, "start": days}
    columns = read(
        data, encoding=encoding, decimal=form["marks"][0], day_first=form["date"][1] != "m"
    ).columns
    assert list(columns) == NAMES
    assert not any(asked(column) for column in columns.values())
    assert labels(columns["id"]) == [f"{row:04}" for row in range(len(patients))]
    assert [ward.lower() for ward in labels(columns["ward"])] == [ward.lower() for ward in wards]
    assert labels(columns["dead"]) == ["yes" if dead else "no" for dead in deaths]
    for name, values in expected.items():
        np.testing.assert_allclose(columns[name].values, values)
    # With no answers given, dates are right or asked about.
    unaided = read(data).columns["start"]
    assert asked(unaided) or unaided.values.tolist() == days


@QUICK
@given(
    patients,
    forms,
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_text_files(read, labels, patients, form, separator, line_end, quoting, encoding):
    text = io.StringIO(newline="")
    writer = csv.writer(text, delimiter=separator, lineterminator=line_end, quoting=quoting)
    writer.writerows(written(patients, form))
    # In a few rows, "öl" and "öß" can pass for Chinese characters, so cp1252 is named.
    named = encoding if encoding == "cp1252" else None
    check(read, labels, text.getvalue().encode(encoding), patients, form, named)


@QUICK
@given(patients, forms)
def test_workbooks(read, labels, workbook, patients, form):
    check(read, labels, workbook(Data=written(patients, form)), patients, form)


@settings(QUICK, max_examples=200)
@given(
    st.lists(st.sampled_from([*'ab01 .,;\t\n\n\n"-/<%é²:', "Total", "2021", "Mar"]), max_size=40)
)
def test_any_text_is_a_table_or_a_clear_refusal(read, pieces):
    try:
        table = read("".join(pieces))
    except InputError as error:
        assert "file" in str(error)
    else:
        assert {len(column.values) for column in table.columns.values()} == {len(table)}
