"""A run belongs to one stored cohort, and no stored file goes before its successor has been read."""

import pytest

from pdrisk import api
from pdrisk.errors import InputError
from pdrisk.record.export import Export
from pdrisk.record.spec import CohortSpec
from pdrisk.storage.newer_files import set_export, set_table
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
        (lambda upload: set_export(upload, PDF), "not a table"),
        (lambda upload: set_export(upload, LABS), "lacks"),
        (lambda upload: set_export(upload, as_file("few.csv", UNIT.table[:12])), "too few events"),
        (lambda upload: set_table(upload, "Labs", PDF), "not a table"),
        (lambda upload: set_table(upload, "More", PDF), "not a table"),
        (
            lambda upload: set_table(upload, "Labs", Source("x.csv", b"a,b\n1,2\n3,4\n")),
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
    set_export(upload, newer)
    assert upload.export().main.data == newer.data
    assert upload.spec() == SPEC.but(exclude=["Diabetes"], followed_until=None)


def test_a_run_made_from_a_runs_cohort_has_the_same_owner(upload):
    home, spec = Workspace.default(), CohortSpec(**dict(SPEC.but(every=None)))
    quick = {"model": "logistic", "optimizer": "none", "validation": "holdout", "jobs": 1}
    first = api.train(api.read_cohort(upload.export(), spec=spec), **quick)
    second = api.train(first.cohort, **quick)
    loose = api.train(api.read_cohort(PATIENTS, table={"Labs": LABS}, spec=spec), **quick)
    assert home.runs_from(upload) == [second.folder, first.folder]
    assert home.loose_runs(upload) == [loose.folder]
    home.delete_upload(upload)
    assert home.runs() == [loose.folder]
