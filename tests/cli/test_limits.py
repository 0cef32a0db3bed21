"""A file past a limit is refused by a process that may not use more than 2 GB."""

import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

pytest.importorskip("resource")

CAPPED = (
    "import resource; resource.setrlimit(resource.RLIMIT_DATA, (2 * 10**9, 2 * 10**9));"
    "from pdrisk.cli import main; main()"
)
MEGABYTE = 2**20


def refusal(*arguments):
    ended = subprocess.run(
        [sys.executable, "-c", CAPPED, *arguments], capture_output=True, text=True
    )
    assert ended.returncode == 2, ended.stderr
    return ended.stderr


def inflate(path, entry):
    with (
        zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open(entry, "w") as file,
    ):
        for _ in range(201):
            file.write(b" " * MEGABYTE)


def too_many_bytes(path):
    with path.open("wb") as file:
        file.truncate(3000 * MEGABYTE)


def too_many_rows(path):
    path.write_bytes(b"x,y\n" + b"1,0\n2,1\n" * 500_001)


def too_many_columns(path):
    rows = [["y", *(f"x{column}" for column in range(2000))], *[["1"] * 2001] * 30]
    path.write_text("\n".join(map(",".join, rows)))


def too_many_rows_a_patient(path):
    rows = (f"{max(row, 1000)},{row % 97},{row % 2}\n" for row in range(1100))
    path.write_text("patient_id,x,y\n" + "".join(rows))


def workbook(path, far=(2, 2)):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["x", "y"])
        sheet.write(*far, 1)


def workbook_that_unpacks(path):
    workbook(path)
    inflate(path, "xl/worksheets/sheet2.xml")


def workbook_with_a_far_cell(path):
    workbook(path, (1_048_000, 16_000))


@pytest.mark.parametrize(
    ("write", "limit"),
    [
        (too_many_bytes, "1 GB"),
        (too_many_rows, "1,000,000 rows"),
        (too_many_columns, "2,000 columns"),
        (too_many_rows_a_patient, "1,000"),
        (workbook_that_unpacks, "200 MB"),
        (workbook_with_a_far_cell, "limit of"),
    ],
)
def test_a_cohort_past_a_limit(tmp_path, write, limit):
    write(tmp_path / "cohort")
    assert limit in refusal("check", tmp_path / "cohort", "--outcome", "y")


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_a_dated_table_past_its_limit(tmp_path, kind):
    (tmp_path / "people.csv").write_text("id,start,y\n" + "1,2020-01-01,0\n2,2020-01-01,1\n")
    if kind == "csv":
        (tmp_path / "labs").write_bytes(b"id,day\n" + b"1,2\n" * 20_001_000)
    else:
        pd.DataFrame({"id": np.ones(20_000_001, np.int8)}).to_parquet(tmp_path / "labs")
    roles = "--outcome", "y", "--patient", "id", "--time", "start", "--table", tmp_path / "labs"
    assert "20,000,000 rows" in refusal("check", tmp_path / "people.csv", *roles)


@pytest.mark.parametrize(
    "write", [too_many_bytes, lambda path: inflate(path, "arrays.safetensors")]
)
def test_a_model_file_past_the_limit(tmp_path, write):
    write(tmp_path / "model.pdrisk")
    assert "200 MB" in refusal(
        "predict", tmp_path / "model.pdrisk", "new.csv", "--out", tmp_path / "out.csv"
    )
