import io

import numpy as np
import pandas as pd
import pytest

from pdrisk.errors import InputError
from pdrisk.intake.dated import read_dated
from pdrisk.record.export import Export
from pdrisk.record.register import Register
from pdrisk.record.spec import CohortSpec
from pdrisk.tables.read import read_table
from pdrisk.tables.source import Source


def source(content):
    if isinstance(content, pd.DataFrame):
        return Source("frame", frame=content)
    return Source("file", content if isinstance(content, bytes) else content.encode())


def dated(rows, patients="id\n1\n2"):
    main = source(patients)
    register = Register("patients", read_table(main).columns["id"])
    spec = CohortSpec(outcome="died", patient="id", table=["labs"])
    return read_dated(Export(main, {"labs": source(rows)}), "labs", spec, register, True)


def results(table):
    recorded = table.recorded(table.reading, {name: name for name in table.written})
    return {name: one.column.values.tolist() for name, one in recorded.items()}


def long_table(names, *rows):
    return "\n".join([f"id,date,{names}", *(f"1,2021-03-24,{row}" for row in rows)])


@pytest.mark.parametrize("sodium", ["NA", "Na"])
@pytest.mark.parametrize("names", ["test,result", "code,result"])
def test_na_among_the_names_of_tests_is_sodium(sodium, names):
    table = dated(long_table(names, f"{sodium},137", "K,4.5", f"{sodium},NA", "N/A,7"))
    np.testing.assert_equal(results(table), {"K": [4.5], sodium: [137, np.nan]})
    assert "'N/A' on line 5" in str(*table.table.columns[table.layout.test].notes)


def test_sodium_may_be_the_only_test():
    assert results(dated(long_table("test,result", "NA,137", "NA,141"))) == {"NA": [137, 141]}


def test_na_is_missing_in_a_long_tables_other_columns():
    rows = "NA,137,mmol/L,NA", "NA,141,NA,repeat", "K,4.5,mmol/L,NA"
    table = dated(long_table("test,result,unit,comment", *rows))
    assert results(table) == {"K": [4.5], "NA": [137, 141]}
    assert table.table.columns["comment"].missing.tolist() == [True, False, True]


def test_na_does_not_make_an_ordinary_column_one_of_tests():
    table = dated(long_table("reason,Na", "Ca,137", "NA,NA"))
    assert not table.layout.test
    np.testing.assert_equal(results(table)["Na"], [137, np.nan])


def test_a_column_called_na_is_found_under_a_title(read):
    table = read("Renal unit,March,\n\nid,date,Na\n1,2021-03-24,137\n2,2021-03-25,NA")
    np.testing.assert_equal(table.columns["Na"].values, [137, np.nan])


def stata(ids):
    file = io.BytesIO()
    pd.DataFrame({"id": ids, "date": pd.Timestamp("2021-03-24")}).to_stata(file, write_index=False)
    return file.getvalue()


@pytest.mark.parametrize(("dtype", "step"), [(np.float64, 1), (np.float32, 2048)])
def test_long_identifiers_stored_as_floats_join(dtype, step):
    ids = 19_500_001_280 + step * np.arange(3)
    table = dated(stata(ids[::-1].astype(dtype)), pd.DataFrame({"id": ids.astype(str)}))
    assert table.registered.tolist() == [2, 1, 0]


@pytest.mark.parametrize(
    ("ours", "theirs"), [(np.int32, np.float32), (np.float32, np.int32), (np.float32, np.float32)]
)
def test_identifiers_that_storage_has_rounded_into_each_other_are_refused(ours, theirs):
    ids = 20_000_000 + np.arange(4)
    with pytest.raises(InputError, match="too few digits"):
        dated(stata(ids.astype(theirs)), stata(ids.astype(ours)))
