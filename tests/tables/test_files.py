import io
import zipfile
from datetime import date

import pytest

from pdrisk.errors import InputError
from pdrisk.tables import source as limits
from pdrisk.tables.source import Source
from pdrisk.tables.workbook import sheet_names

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
    assert "--encoding" in read(data).notes[0]
    assert "yaş" in read(data, encoding="cp1254").columns
    with pytest.raises(InputError, match=r"no text encoding called 'klingon'.*--encoding"):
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
    for path in (tmp_path, tmp_path / "absent.csv"):
        with pytest.raises(InputError, match="Could not read"):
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
    assert "'Data'" in table.notes[0]


def test_several_tables_are_asked_about(read, workbook):
    data = workbook(Old=PATIENTS, New=PATIENTS[:10])
    assert sheet_names(Source("file", data)) == ("Old", "New")
    assert len(read(data, sheet=" new")) == 9
    with pytest.raises(InputError, match=r"'Old', 'New'.*--sheet"):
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


def test_limit_on_size_packed_or_not(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 1000)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", " " * 2000)
    for data in ("a\n" * 1000, buffer.getvalue()):
        with pytest.raises(InputError, match="200 MB"):
            read(data)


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
    assert not any(column.question for column in table.columns.values())
