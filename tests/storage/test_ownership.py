"""A run belongs to one stored cohort, and no stored file goes before its successor has been read."""

import pytest

from pdrisk import api
from pdrisk.errors import InputError
from pdrisk.findings import OpenQuestions
from pdrisk.record.export import Export
from pdrisk.record.spec import CohortSpec
from pdrisk.storage.workspace import Workspace
from pdrisk.tables.source import Source
from tests.made_up import UNIT

PDF = Source("minutes.pdf", b"%PDF-1.7\n1 0 obj\n<< /Type /Catalog >>\n")
SPEC = UNIT.spec.but(reading={}, table=["Labs"], table_options={})


def as_file(name, frame):
    return Source(name, frame.to_csv(index=False).encode())


PATIENTS, LABS = as_file("patients.csv", UNIT.table), as_file("labs.csv", UNIT.tables["Labs"])


@pytest.fixture
def upload():
    stored = Workspace.default().keep_upload(Export(PATIENTS, {"Labs": LABS}))
    stored.save(SPEC)
    return stored


@pytest.mark.parametrize(
    ("change", "why"),
    [
        (lambda upload: api.replace_export(upload, PDF), "not a table"),
        (lambda upload: api.replace_export(upload, LABS), "lacks"),
        (
            lambda upload: api.replace_export(upload, as_file("few.csv", UNIT.table[:12])),
            "too few events",
        ),
        (lambda upload: api.store_table(upload, PDF, "Labs"), "not a table"),
        (lambda upload: api.store_table(upload, PDF), "not a table"),
        (
            lambda upload: api.store_table(upload, Source("x.csv", b"a,b\n1,2\n3,4\n"), "Labs"),
            "no column",
        ),
    ],
)
def test_a_file_that_cannot_serve_changes_nothing(upload, change, why):
    before = {path.name: path.read_bytes() for path in upload.path.iterdir()}
    with pytest.raises(InputError, match=f"nothing was changed.*{why}"):
        change(upload)
    assert {path.name: path.read_bytes() for path in upload.path.iterdir()} == before


def test_a_newer_export_takes_its_place_and_keeps_the_answers_that_apply(upload):
    upload.save(SPEC.but(exclude=["Sex", "Diabetes"]))
    newer = as_file("newer.csv", UNIT.later.table.drop(columns="Sex"))
    api.replace_export(upload, newer)
    assert upload.export().main.data == newer.data
    endings = {"censored": ["Moved away"], "still_on": ["Still on PD"]}
    assert upload.spec() == SPEC.but(exclude=["Diabetes"], followed_until=None, **endings)
    renamed = UNIT.later.table.replace("Transplant", "Grafted")
    api.replace_export(upload, as_file("newest.csv", renamed))
    with pytest.raises(OpenQuestions, match="'Grafted'"):
        api.stored_cohort(upload)


def test_a_run_made_from_a_runs_cohort_has_the_same_owner(upload):
    home, spec = Workspace.default(), CohortSpec(**dict(SPEC.but(every=None)))
    quick = {"model": "logistic", "optimizer": "none", "validation": "holdout", "jobs": 1}
    first = api.train(api.read_cohort(upload.export(), spec=spec), **quick)
    second = api.train(first.cohort, **quick)
    loose = api.train(api.read_cohort(PATIENTS, table={"Labs": LABS}, spec=spec), **quick)
    assert home.runs_from(upload) == [second.folder, first.folder]
    assert home.loose_runs(upload) == [loose.folder]
    api.delete_cohort(upload)
    assert home.runs() == [loose.folder]


WIDE = UNIT.tables["Labs"]
LONG = WIDE.melt(list(WIDE.columns[:2]), var_name="Test", value_name="Result").dropna()
ALBUMIN, TEST = "Albumin (g/L)", WIDE.columns[3]
ABOUT_LABS = {
    "keep": [TEST],
    "exclude": ["Albumin, 12-month change"],
    "units": {TEST: "none"},
    "same": {TEST: {"clotted": "0"}},
    "missing": {TEST: ["999"]},
    "real": {TEST: ["99"]},
    "kinds": {TEST: "number"},
    "table_options": {"Labs": {"day_first": True}},
}
ABOUT_PATIENTS = {"exclude": ["Sex"], "missing": {"Diabetes": ["9"]}}


@pytest.mark.parametrize("labs", [WIDE, LONG], ids=["wide", "long"])
def test_answers_about_a_removed_table_lapse(labs):
    upload = api.store_cohort(Export(PATIENTS, {"Labs": as_file("labs.csv", labs)}))
    api.save_spec(upload, SPEC.answered(ABOUT_PATIENTS).answered(ABOUT_LABS))
    api.remove_table(upload, "Labs")
    assert upload.spec() == SPEC.but(table=[]).answered(ABOUT_PATIENTS)
    assert not any(one.table for one in api.stored_cohort(upload)[0].patients.variables)


def test_answers_about_an_unticked_sheet_lapse_and_those_about_the_others_stay():
    upload = api.store_cohort(UNIT.export())
    others = [name for name in UNIT.export_spec.table if name != "Labs"]
    kept = UNIT.export_spec.answered({"exclude": ["Sex", f"{others[0]} so far"]})
    api.save_spec(upload, kept.answered(ABOUT_LABS))
    api.choose_sheets(upload, "Patients", others)
    assert upload.spec() == kept.but(table=others, reading={"sheet": "Patients"})
    assert {one.table for one in api.stored_cohort(upload)[0].patients.variables} == {"", *others}


def test_answers_about_a_test_that_a_newer_table_lacks_lapse():
    upload = api.store_cohort(Export(PATIENTS, {"Labs": as_file("labs.csv", LONG)}))
    api.save_spec(upload, SPEC.answered({"missing": {TEST: ["999"], ALBUMIN: ["0"]}}))
    api.store_table(upload, as_file("newer.csv", LONG[LONG["Test"] != TEST]), "Labs")
    assert upload.spec().reading.missing == {ALBUMIN: ("0",)}
