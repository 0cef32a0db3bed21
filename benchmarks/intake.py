"""How the intake does on files with known answers: `python -m benchmarks.intake SHARED`.

SHARED holds `data/` and `cases/`. Each file is *right*, *asked* (the result depends on the answer),
*needlessly asked*, *refused*, or *silently wrong*.
"""

import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.cohorts import PUBLIC
from pdrisk import api
from pdrisk.errors import InputError
from pdrisk.findings import OpenQuestions

ASK = "ask"  # in place of a test of the result
DIED = {"outcome": "Died"}
UNIT = {
    "sheet": "Patients",
    "patient": "Patient ID",
    "time": "PD start date",
    "follow_up": "PD end date",
    "outcome": "Reason for ending",
    "event": ["Death", "Transfer to HD"],
    "competing": ["Transplant"],
    "horizon": "1y",
    "every": "3m",
    "table": ["Labs", "Peritonitis"],
    "followed_until": "2023-12-31",
}
OLDER_UNIT = UNIT | {"patient": "Hospital No", "outcome": "End reason", "only": ["Age >= 18"]}


def names(cohort):
    return [variable.name for variable in cohort.patients.variables]


def uses(*wanted, without=()):
    def test(cohort):
        text = " ".join(names(cohort)).lower()
        return all(one.lower() in text for one in wanted) and not set(without) & set(names(cohort))

    return test


def patients(count):
    return lambda cohort: cohort.findings.patients == count


def rows(count):
    return lambda cohort: len(cohort) == count


def risk(value, within=0.01):
    return lambda cohort: abs(cohort.class_shares[1] - value) <= within


def read(cohort):
    return len(cohort) > 0


def late_entry(cohort):
    return risk(0.15, 0.02)(cohort)


# File → its roles, the test of a right cohort, and whether a question is as good.
SOLVED = {
    "numeric_id.csv": (DIED, patients(250)),
    "no_id.csv": (DIED, patients(250)),
    "id_on_first_row.csv": (DIED, patients(250)),
    "sparse.csv": (DIED, patients(300)),
    "redcap.csv": (DIED, uses("age", "albumin")),
    "yes_and_y.csv": (DIED | {"event": "Yes"}, lambda cohort: cohort.findings.events == 63),
    "survived.csv": ({"outcome": "Survived"}, ASK),
    "outcome_nine.csv": (DIED | {"event": "1"}, ASK),
    "leak_names.csv": (DIED, uses(without=["fuyears", "Length of stay"]), ASK),
    "leak_dummies.csv": (DIED, uses(without=[f"P{k}" for k in range(1, 9)])),
    "follow_up_unnamed.csv": (DIED, ASK),
    "pd_duration.csv": (DIED, ASK),
    "vintage.csv": (DIED, uses("PD duration")),
    "follow_up_months.csv": (
        DIED | {"follow_up": "Follow-up (months)", "horizon": 24},
        risk(0.354),
    ),
    "follow_up_days.csv": (DIED | {"follow_up": "Follow-up (days)", "horizon": "2y"}, risk(0.354)),
    "drift.csv": (DIED | {"time": "PD start date"}, uses(without=["PD start date"])),
    "young_leave_early.csv": (DIED | {"follow_up": "Months", "horizon": 36}, uses("age")),
    "missing_codes.csv": (
        DIED,
        lambda cohort: not np.isin(cohort.patients.values, (-99, 999, 9999)).any(),
    ),
    "mixed_units.csv": (
        DIED,
        lambda cohort: cohort.patients.frame().filter(like="lbumin").min().min() > 10,
        ASK,
    ),
    "lab_flags.csv": (DIED, lambda cohort: not cohort.findings.blanked),
    "spellings.csv": (
        DIED,
        lambda cohort: all(len(v.levels) < 3 for v in cohort.patients.variables),
        ASK,
    ),
    "unreadable_cells.csv": (
        DIED,
        lambda cohort: sum(c.count for c in cohort.findings.blanked) == 8,
    ),
    "code_lists.xlsx": (DIED, lambda cohort: 1.2 not in cohort.patients.values, ASK),
    "low_hb.csv": (
        DIED,
        lambda cohort: "mmol/L" not in [v.unit for v in cohort.patients.variables],
    ),
    "header_unit.csv": (DIED, uses("albumin")),
    "private.csv": (DIED, uses(without=["CHI"])),
    "half_swapped_dates.xlsx": (
        DIED | {"time": "start", "follow_up": "end", "horizon": 730},
        lambda cohort: cohort.findings.events == 59,
        ASK,
    ),
    "stata.dta": (DIED, read),
    "stata_missing.csv": (DIED, read),
    "spaces.txt": (DIED, read),
    "one_umlaut.csv": (DIED, uses("Größe")),
    "unit_2024.xlsx": (
        OLDER_UNIT | {"followed_until": "2024-12-31"},
        uses("albumin", "peritonitis"),
    ),
    "unit_2026.xlsx": (
        OLDER_UNIT | {"followed_until": "2026-12-31"},
        uses("albumin", "peritonitis"),
    ),
}
UNITS = {
    "steady_2023.xlsx": (UNIT, risk(0.151)),
    "long_2023.xlsx": (UNIT, risk(0.151)),
    "age_now.xlsx": (UNIT, uses(without=["Age"]), ASK),
    "modality_now.xlsx": (UNIT, uses(without=["Modality"]), ASK),
    "began_2012.xlsx": (UNIT, late_entry),
    "began_2020.xlsx": (UNIT, late_entry, ASK),
    "recent_patients_labs.xlsx": (UNIT, ASK),
    "no_end_date.xlsx": (UNIT, ASK),
    "no_reason.xlsx": (UNIT, ASK),
    "unclosed.xlsx": (UNIT, lambda cohort: _deaths(cohort) == _deaths_in("unclosed.xlsx"), ASK),
    "private.xlsx": (UNIT, uses(without=["Surname", "Named nurse"])),
    "stata_patients.csv": (
        UNIT | {"sheet": None, "every": None, "table": ["stata_dates.dta"]},
        lambda cohort: not any("so far" in name for name in names(cohort)),
    ),
}
RENAL = {
    "sheet": "Demographics",
    "patient": "Hospital No",
    "death": "Date of Death",
    "timeline": "Timeline",
    "outcome": "Modality",
    "time": "From",
    "follow_up": "To",
    "on_pd": ["CAPD", "APD", "Assisted APD"],
    "event": ["Death", "Haemodialysis"],
    "competing": ["Transplant"],
    "table": ["Results", "Peritonitis", "Admissions", "Adequacy", "Medications", "Diagnoses"],
    "horizon": "1y",
    "followed_until": "2026-11-30",
}
UNITS |= {
    "renal_nov.xlsx": (RENAL, lambda cohort: _deaths(cohort) == 61),
    "renal_dec.xlsx": (RENAL | {"followed_until": "2026-12-31"}, uses("has diabetes")),
    "renal_neighbour.xlsx": (RENAL, uses("on furosemide")),
}
# Their commands are in each folder's right.txt.
LAYOUTS = {
    "fixed_study_end": (risk(0.124, 0.002),),
    "start_stop": (risk(0.224),),
    "cnsr": (ASK,),
    "coded_tests": (uses("70100", "70107", "70114"), ASK),
    "undated_table": (uses("gender", "age"),),
    "shifted_years": (rows(400),),
    "table_clock": (uses("albumin"), ASK),
    "table_start_date": (uses("albumin"), ASK),
    "calendar_year": (ASK,),
    "likely_answer_fails": (ASK,),
    "leak_returns": (lambda cohort: "FLAG" not in " ".join(names(cohort)),),
    "other_event_times": (lambda cohort: patients(1500)(cohort) and names(cohort) == ["age"],),
    "discharge_status": (uses(without=["dstat"]),),
    "low_measurement": (uses("lymphocytes"),),
    "diagnoses_table": (uses("diabetes"),),
    "age_scale": (uses("age_entry"),),
    "death_date_only": (lambda cohort: cohort.findings.events == 147,),
    "blank_start": (ASK,),
    "sas_file": (rows(400),),
}
# Later exports, given to a model of the first file: the test is of its clinic list.
LATER = {
    "steady_2025.xlsx": ("steady_2023.xlsx", rows(227)),
    "long_2025.xlsx": ("long_2023.xlsx", rows(227)),
    "late_deaths.xlsx": (
        "steady_2023.xlsx",
        lambda listed: listed["note"].str.contains("No row of any kind").any(),
    ),
    "died.xlsx": ("steady_2023.xlsx", ASK),
    "status_words.xlsx": ("steady_2023.xlsx", ASK),
    "unclosed.xlsx": ("steady_2023.xlsx", rows(128)),
    "crp_unit.xlsx": ("steady_2023.xlsx", lambda listed: listed["flagged"].sum() > 80, ASK),
    "renamed_test.xlsx": ("long_2023.xlsx", ASK),
    "stray_dates.xlsx": (
        "steady_2023.xlsx",
        lambda listed: "2025-12" in str(listed.attrs["notes"]),
    ),
}


def _deaths(cohort):
    first = cohort.first_predictions()
    return int(np.sum(first.follow_up.ending == "Death"))


def _deaths_in(file):
    return int((pd.read_excel(file, engine="calamine")["Reason for ending"] == "Death").sum())


def _command(folder):
    """The file and the roles of the command that a case gives."""
    _, file, *words = shlex.split((folder / "right.txt").read_text().splitlines()[0].split(", ")[0])
    roles = {}
    for word, after in zip(words, [*words[1:], "--"], strict=True):
        if word.startswith("--") and word not in ("--model", "--optimizer", "--out"):
            roles[word[2:].replace("-", "_")] = after.startswith("--") or after
    return file, roles


def cohorts(data, cases, solved):
    """The folder, file, roles and expectations of each cohort to train on."""
    for name, roles in PUBLIC.items():
        yield data, f"{name}.csv", roles, [patients(6805) if name == "hd_brazil" else read]
    for folder, listed in ((solved, SOLVED), (cases, UNITS)):
        for file, (roles, *expected) in listed.items():
            yield folder, file, roles, expected
    for name, expected in LAYOUTS.items():
        yield cases / name, *_command(cases / name), expected


def verdict(work, expected):
    try:
        result = work()
    except OpenQuestions:
        return "asked" if ASK in expected else "needlessly asked"
    except InputError:
        return "refused"
    return "right" if any(test != ASK and test(result) for test in expected) else "silently wrong"


def main(shared):
    with tempfile.TemporaryDirectory() as scratch:
        cases, solved, found = Path(scratch) / "cases", Path(scratch) / "solved", {}
        for script, out in (("cases/make.py", cases), ("cases/solved/make.py", solved)):
            subprocess.run([sys.executable, shared / script, out], check=True, capture_output=True)
        for folder, file, roles, expected in cohorts(shared / "data", cases, solved):
            with chdir(folder):
                found[f"{folder.name}/{file}"] = verdict(
                    lambda: api.read_cohort(file, **roles),  # noqa: B023
                    expected,
                )
        with chdir(cases):
            runs = {
                file: api.train(
                    api.read_cohort(file, **UNIT), f"{file}.run", model="cox", optimizer="none"
                )
                for file in {first for first, *_ in LATER.values()}
            }
            for file, (first, *expected) in LATER.items():
                found[f"clinic/{file}"] = verdict(
                    lambda: api.clinic(runs[first], file, reasons=False),  # noqa: B023
                    expected,
                )
    for name, result in found.items():
        if result not in ("right", "asked"):
            print(f"{result:18}{name}")
    print(len(found), "files:", dict(Counter(found.values())))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
