import gzip
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from pdrisk.errors import InputError
from pdrisk.tables.read import read_table
from pdrisk.tables.source import Source
from tests.made_up import asked, noted

# 24 March 2021, in days since 1960 and in seconds since 14 October 1582.
DAYS, SECONDS = 22_363, 13_835_923_200
EVENING = 18 * 3600
CAUSES = {1: "diabetes", 2: "vascular", 3: "cystic"}


@pytest.fixture
def written(tmp_path):
    def written(kind, values, display=None, named=None, **more):
        more |= {"variable_format": {"x": display}} if display else {}
        more |= {"variable_value_labels": {"x": named}} if named else {}
        frame = pd.DataFrame({"row": range(len(values)), "x": values})
        getattr(pyreadstat, f"write_{kind}")(frame, tmp_path / "file", **more)
        return (tmp_path / "file").read_bytes()

    return written


def moments(column):
    return pd.to_datetime(column.values, unit="D").round("s").tolist()


@pytest.mark.parametrize(
    ("kind", "display", "count", "moment"),
    [
        *(
            ("dta", display, DAYS, "2021-03-24")
            for display in ("%tdDD/NN/CCYY", "%-td", "%dD_m_Y", "%-d", "%tdMon_dd,_CCYY")
        ),
        ("dta", "%tcDDmonCCYY_HH:MM", (DAYS * 86_400 + EVENING) * 1000, "2021-03-24 18:00"),
        ("dta", "%-tC", (DAYS * 86_400 + EVENING) * 1000, "2021-03-24 18:00"),
        ("dta", "%tw", 61 * 52 + 11, "2021-03-19"),
        ("dta", "%tmCCYY-NN", 61 * 12 + 2, "2021-03-01"),
        ("dta", "%tq", 61 * 4 + 1, "2021-04-01"),
        ("dta", "%th", -1, "1959-07-01"),
        ("dta", "%ty", 2021, "2021-01-01"),
        *(("sav", display, SECONDS, "2021-03-24") for display in ("MOYR8", "QYR8", "WKYR10")),
        ("sav", "EDATE10", SECONDS, "2021-03-24"),
        ("sav", "DATETIME23.2", SECONDS + EVENING, "2021-03-24 18:00"),
        *(
            ("xport", display, DAYS, "2021-03-24")
            for display in ("DATE9.", "YYMMDDN8.", "WORDDATE18.", "MONYY7.", "E8601DA10.", "YYQ6.")
        ),
        *(
            ("xport", display, DAYS * 86_400 + EVENING, "2021-03-24 18:00")
            for display in ("DATETIME22.3", "DTDATE9.", "E8601DZ25.", "NLDATM30.")
        ),
    ],
)
def test_a_date_is_told_by_its_formats_family(read, written, kind, display, count, moment):
    column = read(written(kind, [count, np.nan], display)).columns["x"]
    assert (column.kind, moments(column)) == ("date", [pd.Timestamp(moment), pd.NaT])


@pytest.mark.parametrize(
    ("kind", "display"), [("dta", "%tg"), ("sav", "WKDAY9"), ("xport", "DAYSFMT8.")]
)
def test_a_format_that_only_looks_like_a_dates_leaves_numbers(read, written, kind, display):
    assert read(written(kind, [3.0, 5.0], display)).columns["x"].values.tolist() == [3, 5]


@pytest.mark.parametrize(
    ("kind", "display", "count"),
    [("dta", "%tcHH:MM", 1000 * EVENING), ("sav", "TIME8", EVENING), ("xport", "TIME8.", EVENING)],
)
def test_a_time_of_day_is_no_date(read, written, labels, kind, display, count):
    assert labels(read(written(kind, [count, np.nan], display)).columns["x"]) == ["18:00:00", None]


@pytest.mark.parametrize("kind", ["dta", "xport"])
@pytest.mark.parametrize("count", [DAYS, 44_279])
def test_a_date_without_a_format_counts_from_1960_unless_that_is_the_future(
    read, tmp_path, kind, count
):
    getattr(pyreadstat, f"write_{kind}")(pd.DataFrame({"pd_date": [count]}), tmp_path / "file")
    column = read((tmp_path / "file").read_bytes()).columns["pd_date"]
    assert moments(column) == [pd.Timestamp("2021-03-24")]
    assert "Numbers were read as dates" in noted(column)[0]


def test_a_count_that_is_no_date_is_listed(read, written):
    values = [DAYS, DAYS + 1, DAYS + 2, 1e30, 99_999]
    column = read(written("dta", values, "%td", {99_999: "Not recorded"})).columns["x"]
    assert column.missing.tolist() == [False, False, False, True, True]
    assert {cells.finding.code: cells.lines for cells in column.blanked} == {
        "unreadable": (5,),
        "missing_code": (6,),
    }


@pytest.mark.parametrize("kind", ["dta", "sav"])
@pytest.mark.parametrize(
    ("named", "values"),
    [
        (CAUSES, [1, 2, 3, 4]),
        (CAUSES, [1, 2, 3, *[7] * 200]),
        ({1: "CAPD", 3: "APD"}, [*[1, 3] * 20, 2]),
        ({1: "<65", 2: "≥65"}, [1, 2, 9]),
        ({1: "ND", 2: "INF"}, [1, 2, 3]),
    ],
)
def test_a_code_without_a_label_is_one_more_category(read, written, labels, kind, named, values):
    column = read(written(kind, values, named=named)).columns["x"]
    assert column.kind == "category"
    assert labels(column) == [named.get(code, str(code)) for code in values]


@pytest.mark.parametrize(
    ("named", "values"),
    [
        ({0: "anuric"}, [*[0] * 50, 200]),
        ({0: "anuric", 3000: "3 L or more"}, [0, 150, 400, 900, 3000]),
        ({0: "none", 1: "one"}, [0, 1, 2, 3, 4]),
        ({1: "poor", 3: "fair", 5: "good"}, [1, 2, 3, 4, 5]),
        ({777: "haemolysed", 888: "too high"}, [4.1, 777, 888]),
    ],
)
def test_a_measurement_with_labels_on_some_values_stays_a_number(read, written, named, values):
    column = read(written("sav", values, named=named)).columns["x"]
    assert (column.kind, column.values.tolist()) == ("number", values)


@pytest.mark.parametrize("kind", ["dta", "sav"])
@pytest.mark.parametrize(
    "label", ["not recorded", "9. Don’t know", "Unknown / not stated", "Missing (N/A)", "未记录"]
)
def test_a_code_labelled_not_recorded_is_missing_and_listed(read, written, labels, kind, label):
    category = read(written(kind, [1, 2, 9], named=CAUSES | {9: label})).columns["x"]
    number = read(written(kind, [3.5, 4.25, 9], named={9: label})).columns["x"]
    assert labels(category) == ["diabetes", "vascular", None]
    np.testing.assert_equal(number.values, [3.5, 4.25, np.nan])
    for column in (category, number):
        [cells] = column.blanked
        assert (cells.finding.code, cells.lines, cells.texts) == ("missing_code", (4,), (label,))


def test_a_label_that_says_more_than_not_known_is_a_category(read, written, labels):
    named = {1: "Unknown aetiology", 2: "Other/unknown", 3: "NA"}
    column = read(written("sav", [1, 2, 3], named=named)).columns["x"]
    assert labels(column) == ["Unknown aetiology", "Other/unknown", None]


def test_a_short_label_for_missing_blanks_a_measurement(read, written):
    column = read(written("dta", [31, 35, 38, 99], named={99: "n/a"})).columns["x"]
    np.testing.assert_equal(column.values, [31, 35, 38, np.nan])


def test_codes_that_are_text_get_their_labels(read, written, labels):
    data = written("sav", ["H", "P", "T", "U"], named={"H": "HD", "P": "PD", "U": "not known"})
    assert labels(read(data).columns["x"]) == ["HD", "PD", "T", None]


@pytest.mark.parametrize(
    ("kind", "more"), [("dta", {"version": 12}), ("dta", {}), ("sav", {}), ("xport", {})]
)
def test_the_encoding_can_be_named(read, written, labels, kind, more):
    data = written(kind, ["QQQQ"], **more).replace(b"QQQQ", "Łódź".encode("iso8859_2"))
    assert labels(read(data, encoding="iso8859_2").columns["x"]) == ["Łódź"]
    with pytest.raises(InputError, match=r"cannot be read as utf-8.*keyword: encoding"):
        read(data, encoding="utf-8")
    with pytest.raises(InputError, match="no text encoding called 'klingon'"):
        read(data, encoding="klingon")


def test_an_encoding_that_was_assumed_is_noted(read, written):
    plain = written("dta", ["QQQQ"], version=13)
    assert not noted(read(plain))
    assert "Windows-1252" in noted(read(plain.replace(b"QQQQ", "Łódź".encode("cp1250"))))[0]


@pytest.mark.parametrize("kind", ["dta", "sav", "xport"])
def test_long_identifiers_keep_their_digits(read, written, kind):
    numbers = [19_500_000_000, 19_500_000_001, 123_456_789_012_345]
    column = read(written(kind, np.array(numbers, float))).columns["x"]
    assert list(column.texts) == list(map(str, numbers))


@pytest.mark.parametrize("dtype", ["float64", "float32", "Float32", "category"])
def test_long_identifiers_in_a_data_frame_keep_their_digits(labels, dtype):
    ids = pd.Series([19_500_001_280, 123_456_792, None], dtype="float32").astype(dtype)
    column = read_table(Source("frame", frame=pd.DataFrame({"id": ids}))).columns["id"]
    assert labels(column) == ["19500001280", "123456792", None]


def test_statas_floats_are_read_as_they_were_typed(read):
    file = io.BytesIO()
    pd.DataFrame({"k": np.float32([3.4, 5.1])}).to_stata(file)
    assert read(file.getvalue()).columns["k"].values.tolist() == [3.4, 5.1]


@pytest.mark.parametrize("version", [5, 8])
def test_sas_transport_files(read, written, version):
    data = written("xport", [3.4, np.nan, 0], file_format_version=version)
    np.testing.assert_equal(read(data).columns["x"].values, [3.4, np.nan, 0])
    with pytest.raises(InputError, match="a SAS file that is damaged"):
        read(data[:300])
    library_header = 240
    with pytest.raises(InputError, match="several SAS data sets"):
        read(data + data[library_header:])


def test_a_sas_data_set(read, labels):
    """Made-up rows, written by ReadStat's C library, since pyreadstat cannot write this format."""
    packed = Path(__file__).with_name("three_patients.sas7bdat.gz").read_bytes()
    columns = read(gzip.decompress(packed)).columns
    first_day = pd.Timestamp("1960-01-01")
    assert labels(columns["id"]) == ["19500000000", "19500000001", "19500000002"]
    assert labels(columns["town"]) == ["Łódź", "Bern", "Oslo"]
    assert moments(columns["start"]) == [pd.Timestamp("2021-03-24"), pd.NaT, first_day]
    assert moments(columns["seen"]) == [pd.Timestamp("2021-03-24 18:00"), pd.NaT, first_day]
    assert not any(map(asked, columns.values()))
