import pytest

from pdrisk.errors import InputError
from tests.made_up import noted

NAMES = "id,sex,age\n"
ROWS = "P1,F,50\nP2,M,60\nP3,F,70\nP4,M,40\nP5,F,30\n"


@pytest.mark.parametrize(
    "text",
    [
        "Renal unit\n\n" + NAMES + ROWS,
        "Renal unit,,\n,,\n" + NAMES + ROWS,
        "Report, by ward, sex, age, and year\n" + NAMES + ROWS,
        "Exported:,2021-03-04\nBy:,Ward 3\n" + NAMES + ROWS,
        "Exported,2021-03-04\nRows,5\n\n" + NAMES + ROWS,
        "Patient,,Baseline\n" + NAMES + ROWS,
        "sep=,\n" + NAMES + ROWS,
        NAMES + ",,years\n" + ROWS,
        NAMES + "Number,M or F,Age at the start\n" + ROWS,
        NAMES + ROWS + ",,\n\n  \n",
        NAMES + ROWS + "Total,,250\nMean,,50\n",
        NAMES + ROWS + "Total,,250\n\nSource: renal registry\n",
        NAMES + ROWS + ",,250\n",
        NAMES + ROWS.replace("P3", "Subtotal,,110\nP3"),
        NAMES + ROWS + "* ages are rounded,,\nExported:,2021-03-04\n",
        NAMES + ROWS.replace("P3", "Second ward\n" + NAMES + "P3"),
        NAMES + ROWS.replace("\n", ",\n"),
        (NAMES + ROWS).replace("\n", "\r\r\n"),
    ],
)
def test_what_surrounds_the_table_is_passed_over(read, labels, text):
    table = read(text)
    assert list(table.columns) == ["id", "sex", "age"]
    assert labels(table.columns["id"]) == ["P1", "P2", "P3", "P4", "P5"]
    assert table.columns["age"].values.tolist() == [50, 60, 70, 40, 30]


@pytest.mark.parametrize(
    "text",
    [
        NAMES + "P0,F,pending\n" + ROWS,
        NAMES + "P0,X,old\n" + ROWS,
        NAMES + "P0,,\n" + ROWS,
        NAMES + ROWS + "P6,,\n",
        NAMES + ROWS + ",,55\n",
        NAMES + ROWS + "Max,M,\n",
        "surgery,age\nPartial,50\nTotal,60\nPartial,70\nPartial,40\nPartial,30\nTotal,55\n",
        "name,age\nAnn,50\nMax,60\nBob,70\nEve,40\nIan,30\nSue,55\n",
        "name,age\nAnn,50\nSue,60\nBob,70\nEve,40\nIan,30\nMin,55\n",
        "id,age\nSD 1,50\nSD 2,60\nSD 3,70\nSD 4,40\nSD 5,30\nSD 6,55\n",
        "a,b,c\nx,,u\n\nx,y,v\nz,y,u\nx,w,u\nz,w,v\nx,y,u\n",
        "name,sex,age\nAnn,F,?\nBob,M,60\nCy,M,70\nEve,F,40\nIan,M,30\nSue,F,55\n",
    ],
)
def test_odd_looking_patients_are_kept(read, text):
    table = read(text)
    assert (len(table), noted(table)) == (6, ())


def test_lines_count_every_line_of_the_file(read):
    table = read('Title\n\nid,note\n1,"two\nlines"\n\n2,x\n')
    assert table.lines.tolist() == [4, 7]
    assert noted(table) == ("Passed over 1 row above the column names: line 1 ('Title').",)


def test_blank_and_repeated_names_are_told_apart(read):
    table = read(",K, k ,k (2),Albumin (g/L),\n1,2,3,4,5,\n")
    assert list(table.columns) == ["column 1", "K", "k (3)", "k (2)", "Albumin (g/L)"]
    assert list(read('"","a"\n"1",2\n"2",3\n').columns) == ["column 1", "a"]


def test_two_rows_of_names_are_joined(read):
    assert list(read(",Start,,End,\nid,K,Na,K,Na\n1,4,140,5,138\n").columns) == [
        *("id", "Start K", "Start Na", "End K", "End Na")
    ]
    assert list(read("id,age,sex,BP,\n,,,sys,dia\n1,50,F,120,80\n").columns) == [
        *("id", "age", "sex", "BP sys", "BP dia")
    ]


def test_a_row_of_units_gives_the_columns_their_units(read):
    table = read("id,albumin,wbc\n,(g/L),10^9/L\n1,34,7\n2,36,8\n")
    assert [column.unit for column in table.columns.values()] == ["", "g/L", "10^9/L"]


def test_a_short_row_is_filled_out_and_noted(read):
    table = read("a,b,c\n1,2,3\n4,5\n6,7,8\n")
    assert table.columns["b"].values.tolist() == [2, 5, 7]
    assert table.columns["c"].missing.tolist() == [False, True, False]
    assert "line 3" in noted(table)[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        (" \n,,\n", "is empty"),
        (NAMES, "no rows of data"),
        ("Title\n" + NAMES, "no rows of data"),
        ("1,50,3.5\n2,60,4.1\n", "Line 1 .* where the column names should be"),
        (NAMES + "P0,F,5,5\n" + ROWS, "Line 2 .* more cells"),
        (NAMES + ROWS + "P6,F,M,\n", "Line 7 .* more cells"),
        (NAMES + ROWS * 100 + "P6,F,5,5\n", "Line 502 .* more cells"),
        (NAMES + 'P0,"F,50\n' + ROWS, "Line 2 .* quote"),
        (NAMES + 'P0,"F,50\n' + ROWS + 'P6,"M,50\n', "Line 2 .* quote"),
        (NAMES + ROWS + 'P6,"F,50\n', "Line 7 .* quote"),
    ],
)
def test_refusals_name_the_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)
