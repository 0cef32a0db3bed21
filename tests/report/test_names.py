"""Nothing that is shared names a patient or a member of staff."""

import io
import re
import zipfile
from base64 import b64decode
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from pdrisk import api
from pdrisk.clinical.lexicon import names_staff
from pdrisk.wording.methods import model_methods, participant_methods
from tests.report import published

SECRETS = re.compile("Okonkwo|Lindqvist|Abernathy|Featherstone|Fabry")
RULES = ["Surname != Featherstone", "Diagnosis != Fabry", "Age >= 30"]
ROLES = {"outcome": "Status", "event": "died", "follow_up": "Months", "horizon": 24}


def staffed(seed=0):
    table, rng = published.patients(400, seed), np.random.default_rng(seed)
    frail = table["Months"].rank(pct=True) + rng.normal(0, 0.4, 400)
    return table.assign(
        **{
            "Surname": ["Featherstone", *(f"Name{chr(97 + k % 26)}{k}" for k in range(399))],
            "Named nurse": np.select(
                [frail < 0.3, frail < 0.6], ["Okonkwo", "Lindqvist"], "Abernathy"
            ),
            "Diagnosis": [*["Other"] * 200, "Fabry", "Fabry", *["Diabetes"] * 198],
        }
    )


def text_of(path):
    data = path.read_bytes()
    if not zipfile.is_zipfile(path):
        return data.decode()
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return " ".join(archive.read(name).decode("latin-1") for name in archive.namelist())


def shared_files(run, folder):
    api.formula(run, folder)
    api.export_model(run, folder / "shared.pdrisk")
    for name in ("report.html", "manuscript.docx"):
        api.report(run, folder / name)
    return {path.name: text_of(path) for path in folder.iterdir()}


def train(folder, **answers):
    cohort = api.read_cohort(staffed(), only=RULES, **ROLES, **answers)
    return api.train(cohort, folder / "run", model="cox", optimizer="none", jobs=1)


@pytest.mark.parametrize("answers", [{}, {"keep": ["Named nurse"]}, {"centre": "Named nurse"}])
def test_no_shared_file_holds_a_name(answers, tmp_path, blank_figures):
    run = train(tmp_path, **answers)
    assert ("Named nurse" in run.cohort.patients.frame()) == ("keep" in answers)
    files = shared_files(run, tmp_path / "out")
    files |= {str(path): text_of(path) for path in run.folder.path.rglob("*.pdrisk")}
    assert {
        name: SECRETS.findall(text) for name, text in files.items() if SECRETS.search(text)
    } == {}
    assert "Age ≥ 30" in files["calculator.html"]
    assert "also followed 2 rules that could identify someone" in files["manuscript.docx"]


def test_the_units_own_run_still_knows_them_and_so_does_its_recalibration(tmp_path):
    run, new = train(tmp_path, keep=["Named nurse"]), staffed(1)
    again = api.validate(run, new, tmp_path / "again", recalibrate=True)
    assert not SECRETS.search(text_of(again.folder.path / "model.pdrisk"))
    for own in (run, again, run.folder.path / "model.pdrisk"):
        risks = [
            api.predict(own, new.assign(**{"Named nurse": name}))["risk"]
            for name in ("Okonkwo", "Abernathy")
        ]
        assert risks[0].mean() > 1.5 * risks[1].mean()
        assert risks[0][[0, 200, 201]].isna().all()
    api.export_model(run, tmp_path / "shared.pdrisk")
    elsewhere = api.predict(tmp_path / "shared.pdrisk", new.drop(columns="Surname"))
    assert elsewhere["risk"][new["Age"] >= 30].notna().all()


def test_no_shared_file_holds_a_heading_that_names_staff(tmp_path, blank_figures):
    table = staffed()
    table = table.join(pd.get_dummies(table.pop("Named nurse"), prefix="Consultant", dtype=float))
    table.loc[:9, "Consultant_Okonkwo"] = np.nan
    cohort = api.read_cohort(table, only="Consultant_Okonkwo != 1", **ROLES)
    run = api.train(cohort, tmp_path / "run", model="cox", optimizer="none", jobs=1)
    files = shared_files(run, tmp_path / "out")
    links = re.findall(r"text/csv;base64,([\w+/=]+)", files["report.html"])
    texts = [*files.values(), *(b64decode(one).decode() for one in links)]
    assert links and not re.search("Okonkwo|Lindqvist|Abernathy", " ".join(texts))
    assert "headings name staff: 3" in files["manuscript.docx"]


def test_a_validation_says_what_the_models_file_withheld(tmp_path):
    run = train(tmp_path, keep=["Named nurse"])
    api.export_model(run, tmp_path / "shared.pdrisk")
    for model, withheld in ((run, False), (tmp_path / "shared.pdrisk", True)):
        other = api.validate(model, staffed(1))
        assert ("withheld 2 rules" in participant_methods(other)) == withheld
        assert ("scored as the commonest" in model_methods(other)[0].text) == withheld


def test_staff_in_a_dated_table_are_set_aside_too():
    demo = api.demo("pd-unit", 120)
    episodes = demo.tables["Peritonitis"]
    doctors = np.resize(["Dr Okonkwo", "Dr Lindqvist"], len(episodes))
    demo = replace(demo, tables=demo.tables | {"Peritonitis": episodes.assign(Signature=doctors)})
    cohort = api.read_cohort(demo.export(), spec=demo.spec)
    assert "member of staff" in cohort.findings.set_aside["Signature"]


@pytest.mark.parametrize(
    ("column", "values", "expected"),
    [
        ("Responsible consultant", ["ABC", "DEF"], True),
        ("Surgeon code", ["1", "2", "3"], True),
        ("Catheter inserted by", ["Jones", "Shah"], True),
        ("Team", ["Dr. Jones", "Prof Shah"], True),
        ("Médecin traitant", ["Martin", "Petit"], True),
        ("Catheter inserted by", ["Surgeon", "Nephrologist", "Radiologist"], False),
        ("Nurse visits", ["1", "2", "3"], False),
        ("Community nurse", ["no", "yes"], False),
        ("Help", ["Nurse assisted", "Self care"], False),
        ("Valve", ["MR Mild", "MS Severe"], False),
        ("DR", ["None", "Proliferative"], False),
    ],
)
def test_which_columns_name_staff(column, values, expected):
    assert names_staff(column, values) == expected
