import io
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import xlsxwriter
import xlwt

from pdrisk.errors import InputError
from pdrisk.record.export import Export
from pdrisk.record.outcomes import has_no_end
from pdrisk.record.spec import FileSpec
from pdrisk.tables.read import read_table
from pdrisk.tables.source import Source
from pdrisk.tables.workbook import sheet_names
from tests.made_up import asked, noted

PATIENTS = [["id", "age"], *([row, 40 + row] for row in range(30))]


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("Kreatinin (µmol/L)", "utf-8-sig"),
        ("Kreatinin (µmol/L)", "utf-16"),
        ("Kreatinin (µmol/L)", "cp1252"),
        ("血清白蛋白", "gbk"),
    ],
)
def test_encodings_are_recognised(read, name, encoding):
    assert list(read(f"{name};id\n3;1\n".encode(encoding)).columns) == [name, "id"]


def test_another_encoding_can_be_named(read):
    data = "yaş,id\n3,1\n".encode("cp1254")
    assert "another encoding" in noted(read(data))[0]
    assert "yaş" in read(data, encoding="cp1254").columns
    with pytest.raises(InputError, match=r"no text encoding called 'klingon'.*keyword: encoding"):
        read(data, encoding="klingon")
    with pytest.raises(InputError, match=r"Line 1 .* not utf-8 text"):
        read(data, encoding="utf-8")


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("a;b\n1,5;2,5\n3,5;4,5", ["a", "b"]),
        ("Ward 3, 2021\nBy age, sex\na;b\n1,5;2\n3,5;4", ["a", "b"]),
        ("a, mg;b, g\n1,5;2,5\n3,5;4,5", ["a, mg", "b, g"]),
        ("a,b\n1,x;y;z\n2,x;y;w", ["a", "b"]),
        ("a,b (1=m; 2=f)\n1,2\n2,1", ["a", "b (1=m; 2=f)"]),
        ('a, b\n1, "x, y"\n2, "z"', ["a", "b"]),
        ("a|b\n1|2\n3|4", ["a", "b"]),
        ("a\n3,5\n4,5", ["a"]),
        ("a\nx\ny", ["a"]),
    ],
)
def test_separators(read, text, names):
    table = read(text)
    assert (list(table.columns), len(table)) == (names, 2)


@pytest.mark.parametrize(
    "data",
    [
        b"%PDF-1.7\n1 0 obj\n",
        b"\x89PNG\r\n\x1a\n" + bytes(range(256)),
        b'[{"a": 1, "b": 2},\n{"a": 3, "b": 4}]',
        b"<html><table><tr><td>1</td></tr></table></html>",
        b"PK\x03\x04 cut short",
        b"\xd0\xcf\x11\xe0 cut short",
    ],
)
def test_other_formats_are_refused(read, data):
    with pytest.raises(InputError, match="not a table"):
        read(data)


def test_a_path_that_cannot_be_read(tmp_path):
    for path, why in ((tmp_path, "is a folder"), (tmp_path / "absent.csv", "Could not read")):
        with pytest.raises(InputError, match=why):
            Source.at(path)


def test_a_workbooks_own_types_are_not_ambiguous(read, workbook, labels):
    rows = [["id", "sg", "k", "day", "dead"], ["0001", 1.025, "3,5", date(1970, 2, 3), True]]
    columns = read(workbook(Data=rows), decimal=",").columns
    assert [columns[name].values[0] for name in ("sg", "k", "day")] == [1.025, 3.5, 33]
    assert (labels(columns["id"]), labels(columns["dead"])) == (["0001"], ["yes"])


def test_a_merged_cell_belongs_to_each_of_its_rows(read, workbook):
    def write(sheet):
        sheet.write_row(2, 1, ["id", "k"])
        sheet.merge_range(3, 1, 4, 1, 7)
        sheet.write_column(3, 2, [4, 5])

    table = read(workbook(Data=write))
    assert (table.columns["id"].values.tolist(), table.lines.tolist()) == ([7, 7], [4, 5])


def test_the_only_table_among_the_sheets_is_used(read, workbook):
    table = read(workbook(Cover=[["Renal unit"], ["Rows", 30]], Data=PATIENTS, Spare=[]))
    assert len(table) == 30
    assert "'Data'" in noted(table)[0]


def test_several_tables_are_asked_about(read, workbook):
    data = workbook(Old=PATIENTS, New=PATIENTS[:10])
    assert sheet_names(Source("file", data)) == ("Old", "New")
    assert len(read(data, sheet=" new")) == 9
    with pytest.raises(InputError, match=r"(?s)'Old', 'New'.*sheet='Old'"):
        read(data)
    with pytest.raises(InputError, match="no sheet 'Other', only 'Old', 'New'"):
        read(data, sheet="Other")


def test_an_empty_workbook(read, workbook):
    with pytest.raises(InputError, match="is empty"):
        read(workbook(Data=[]))


@pytest.mark.parametrize(
    ("cell", "limit"),
    [("XFD1048576", "1,000,000 rows"), ("XFD3", "2,000 columns"), ("ZZ900000", "25,000,000 cells")],
)
def test_one_far_cell_is_refused_before_the_sheet_is_loaded(read, workbook, cell, limit):
    data = workbook(
        Data=PATIENTS, Stray=lambda sheet: sheet.write_column("A1", [1, 2]) or sheet.write(cell, 1)
    )
    assert len(read(data, sheet="Data")) == 30
    with pytest.raises(InputError, match=f"{cell}.*{limit}"):
        read(data, sheet="Stray")


def test_limits_on_rows_and_columns(read):
    assert len(read("a\n" + "1\n" * 1_000_000)) == 1_000_000
    with pytest.raises(InputError, match="1,000,000 rows"):
        read("a\n" + "1\n" * 1_000_001)
    with pytest.raises(InputError, match="2,000 columns"):
        read(",".join(f"c{i}" for i in range(2001)) + "\n" + "1," * 2000 + "1")


def test_a_dated_table_may_have_more_rows_than_the_patients():
    results = Source("Labs.csv", b"a\n" + b"1\n" * 1_000_001)
    export = Export(results, {"Labs": results})
    assert len(read_table(*export.dated("Labs", FileSpec()))) == 1_000_001
    with pytest.raises(InputError, match="as a dated table"):
        read_table(export.main)


def test_parquet_is_read_as_the_same_table_in_csv_is(read):
    frame = pd.DataFrame(
        {
            "Patient": pd.array([12345678901234567, 12345678901234568, None], "Int64"),
            "Taken": [date(2024, 3, 4), None, date(2024, 12, 31)],
            "Seen": pd.to_datetime(["2024-03-04 10:30", "2024-03-05 00:00", None]),
            "Test": pd.Categorical(["K", "Albumin", None]),
            "Note": ["0012", None, "0013"],
            "Result": np.float32([3.4, np.nan, 140]),
            "Dose": [Decimal("1.50"), Decimal("2.25"), None],
            "Diabetes": [True, None, False],
        }
    )
    typed = read(frame.to_csv(index=False))
    for stored in (frame.set_index("Patient"), frame.set_axis([7, 3, 5])):
        columns = read(stored.to_parquet()).columns
        assert columns.keys() == typed.columns.keys()
        for name, column in typed.columns.items():
            assert columns[name].kind == column.kind, name
            np.testing.assert_array_equal(columns[name].values, column.values)
        assert list(columns["Patient"].texts) == ["12345678901234567", "12345678901234568"]


def test_parquet_that_is_no_table_is_refused(read):
    with pytest.raises(InputError, match="'a' holds several values"):
        read(pd.DataFrame({"a": [[1, 2], [3]]}).to_parquet())
    with pytest.raises(InputError, match="damaged"):
        read(pd.DataFrame({"a": [1, 2]}).to_parquet()[:-20])
    with pytest.raises(InputError, match="not text, numbers or dates"):
        read(pd.DataFrame({"a": [b"\xff\xfe", b"no text"]}).to_parquet())


def test_a_last_date_in_parquet_from_spark_stands_for_no_end(read):
    ends = pd.DataFrame({"End": np.array(["9999-12-31", "2020-01-01", "2020-01-02"], "M8[us]")})
    end = read(ends.to_parquet(use_deprecated_int96_timestamps=True)).columns["End"]
    assert has_no_end(end).tolist() == [True, False, False]


@pytest.mark.parametrize(
    ("file", "rows", "name", "kind", "missing"),
    [
        ("ckd.csv", 400, "pcv", "number", 71),
        ("ckd_binned.csv", 200, "sg", "category", 0),
        ("glioma.csv", 862, "Age_at_diagnosis", "number", 5),
        ("triage.csv", 1267, "NRS_pain", "number", 556),
    ],
)
def test_real_files_need_no_answers(read, public_data, file, rows, name, kind, missing):
    table = read((public_data / file).read_bytes())
    found = table.columns[name]
    assert (len(table), found.kind, found.missing.sum()) == (rows, kind, missing)
    assert not any(asked(column) for column in table.columns.values())


@pytest.mark.parametrize("name", ["Gefäße", "Avaliação", "Größe (cm)"])
def test_one_accented_name_among_many_plain_rows_is_western(read, name):
    text = f"id,{name}\n" + "".join(f"{row},{row % 40}\n" for row in range(500))
    assert list(read(text.encode("cp1252")).columns) == ["id", name]


@pytest.mark.parametrize("gap", [" ", "    "])
def test_spaces_may_separate_the_cells(read, labels, gap):
    rows = [["age", '"first name"'], ["61", '"Mary Ann"'], ["7", "Li"], ["58", "Omar"]]
    table = read("\n".join(" " + gap.join(row) for row in rows))
    assert table.columns["age"].values.tolist() == [61, 7, 58]
    assert labels(table.columns["first name"])[0] == "Mary Ann"


def test_a_percentage_is_the_same_in_a_workbook_and_in_its_csv(read):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["built in", "custom", "quoted"])
        for column, style in enumerate((9, "0.000%", '0.00"%"')):
            sheet.write_column(1, column, [0.4, 0.12345], book.add_format({"num_format": style}))
    columns = read(file.getvalue()).columns.values()
    assert [one.values.tolist() for one in columns] == [[40, 12.345], [40, 12.345], [0.4, 0.12345]]
    assert read("a,b\n40%,1\n12.3%,2\n").columns["a"].values[0] == 40


def test_an_xls_workbook_is_read_as_it_is_shown(read, labels):
    book, file = xlwt.Workbook(), io.BytesIO()
    book.add_sheet("Cover").write(0, 0, 0.5, xlwt.easyxf(num_format_str="0%"))
    sheet = book.add_sheet("Data")
    cells = {
        "id": ("0001", "@"),
        "start": (date(1970, 2, 3), "DD/MM/YYYY"),
        "built in": (0.4, "0%"),
        "custom": (0.12345, "0.000%"),
        "quoted": (0.4, '0.00"%"'),
        "padded": (0.4, "0.00_%"),
    }
    for place, (name, (value, shown)) in enumerate(cells.items(), 1):
        sheet.write(2, place, name)
        sheet.write(3, place, value, xlwt.easyxf(num_format_str=shown))
    book.save(file)
    identifier, *others = read(file.getvalue(), sheet="Data").columns.values()
    assert labels(identifier) == ["0001"]
    assert [one.values[0] for one in others] == [33, 40, 12.345, 0.4, 0.4]


@pytest.mark.parametrize("kind", ["dta", "sav"])
def test_stata_and_spss_files_keep_their_labels_and_missing_values(read, labels, tmp_path, kind):
    frame = pd.DataFrame(
        {"sex": [1, 2, 2], "pain": [1, 3, 5], "crp": [4.5, 77.0 if kind == "sav" else "a", 9.0]}
    )
    named = {"sex": {1: "male", 2: "female"}, "pain": {1: "none", 5: "worst"}}
    missing = (
        {"missing_ranges": {"crp": [77]}}
        if kind == "sav"
        else {"missing_user_values": {"crp": ["a"]}}
    )
    getattr(pyreadstat, f"write_{kind}")(
        frame, tmp_path / "file", variable_value_labels=named, **missing
    )
    data = (tmp_path / "file").read_bytes()
    columns = read(data).columns
    assert labels(columns["sex"]) == ["male", "female", "female"]
    assert columns["pain"].values.tolist() == [1, 3, 5]
    assert columns["crp"].missing.tolist() == [False, True, False]
    with pytest.raises(InputError, match="damaged"):
        read(data[:200])


def test_statas_missing_values_in_a_csv_are_missing(column):
    assert column("3.1", ".a", ".z", ".").missing.tolist() == [False, True, True, True]


def test_a_data_frame_is_read_as_its_csv_would_be(read):
    frame = pd.DataFrame(
        {
            "x": [1.234, np.nan, 1e-7],
            "n": pd.array([1, None, 3], "Int64"),
            "b": [True, False, True],
            "c": pd.Categorical(["a", None, "b"]),
            "d": pd.to_datetime(["2020-01-31", None, "2021-02-01"]),
            "o": [1, "2", None],
        }
    )
    ours, theirs = (
        read_table(Source("frame", frame=frame)).columns,
        read(frame.to_csv(index=False)).columns,
    )
    for name in frame:
        assert (ours[name].kind, ours[name].missing.tolist()) == (
            theirs[name].kind,
            theirs[name].missing.tolist(),
        )
        np.testing.assert_array_equal(ours[name].values, theirs[name].values)
