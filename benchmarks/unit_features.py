"""A unit's features through Python, the command line and the dashboard, on a synthetic renal export.

The command line's times include starting Python. Training is at quick effort.
"""

import os
import subprocess
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import pandas as pd

from benchmarks.dashboard import QUIET
from benchmarks.timing import timed
from pdrisk import api
from pdrisk.models import MODELS
from pdrisk.training.libraries import load_libraries
from tests.browser.dashboard import PDRISK, at, browsing, give, open_screen, press, serving, settle

SIZES, SEED = (250, 4000), 31
FIRST, NEXT = (f"pd-unit-renal-{year}-12-31.xlsx" for year in (2023, 2025))
SPEC, OTHERS = "pd-unit-renal-spec.json", ("north.pdrisk", "south.pdrisk")


def prepare(patients: int) -> None:
    demo = "demo", "pd-unit-renal", "--out", ".", "--patients", patients, "--seed", SEED
    subprocess.run([*PDRISK, *map(str, demo)], check=True, **QUIET)
    for seed, name in enumerate(OTHERS):
        other = api.demo("pd-unit-renal", 250, seed=seed)
        run = api.train(
            api.read_cohort(other.export(), spec=other.spec), f"{name}-run", effort="quick"
        )
        api.export_model(run, name)


def python() -> dict[str, float]:
    load_libraries(MODELS.values())
    seconds, cohort = timed(lambda: api.read_cohort(FIRST, spec=SPEC))
    training, run = timed(lambda: api.train(cohort, effort="quick"))
    steps = {
        "train with two others": lambda: api.train(cohort, effort="quick", with_=OTHERS),
        "audit": lambda: api.audit(FIRST, "audited", spec=SPEC),
        "next export's list": lambda: api.clinic(run, NEXT),
        "manuscript": lambda: api.report(run, "paper.docx"),
        "pool": lambda: api.pool(OTHERS, "both.pdrisk"),
        "back up": lambda: api.back_up("python.zip"),
    }
    return {"read": seconds, "train": training} | {
        name: timed(one)[0] for name, one in steps.items()
    }


def command_line() -> dict[str, float]:
    unit, borrowing = (FIRST, "--cohort-spec", SPEC), ("--with", OTHERS[0], "--with", OTHERS[1])
    commands = {
        "read": ("check", *unit),
        "train": ("train", *unit, "--effort", "quick", "--out", "run"),
        "train with two others": ("train", *unit, "--effort", "quick", *borrowing, "--out", "with"),
        "audit": ("audit", *unit, "--out", "audit"),
        "next export's list": ("clinic", "run", NEXT, "--out", "list.csv"),
        "manuscript": ("report", "run", "--out", "manuscript.docx"),
        "pool": ("pool", *OTHERS, "--out", "pooled.pdrisk"),
        "back up": ("backup", "--out", "command.zip"),
    }
    return {
        name: timed(lambda one=one: subprocess.run([*PDRISK, *one], check=True, **QUIET))[0]
        for name, one in commands.items()
    }


def dashboard() -> dict[str, float]:
    with serving(Path("dashboard").resolve(), **QUIET) as (_, address), browsing() as page:

        def until(sign: str, *acts) -> float:
            def work() -> None:
                for act in acts:
                    act()
                page.get_by_text(sign).first.wait_for()
                settle(page)

            return timed(work)[0]

        def download(name: str) -> None:
            with page.expect_download():
                press(page, name)

        page.goto(address)
        page.wait_for_timeout(10_000)
        page.goto(at(address, "/clinic"))
        keep = "Keep it as my unit"
        found = {
            "read": until("Save this meeting", lambda: give(page, FIRST), lambda: press(page, keep))
        }
        found["audit"] = until(
            "Episodes a patient-year", page.get_by_role("radio", name="Audit").click
        )
        page.get_by_role("radio", name="Today's list").click()
        open_screen(page, "Train")
        page.get_by_role("radio", name="Quick").click()
        settle(page)
        found["train"] = until("See its performance", lambda: press(page, "Start training"))
        open_screen(page, "Clinic")
        until("Meeting saved", lambda: press(page, "Save this meeting"))
        press(page, "Add this month's export")
        acts = lambda: give(page, NEXT), lambda: press(page, "Keep it")
        found["next export's list"] = until("against the meeting of", *acts)
        found["manuscript"] = until(
            "Download the manuscript",
            lambda: open_screen(page, "Publish"),
            page.get_by_text("Manuscript, report and model file").click,
            lambda: download("Download the manuscript"),
        )
        open_screen(page, "Home")
        found["back up"] = timed(lambda: download("Back up"))[0]
    return found


def measure(patients: int) -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["PDRISK_HOME"] = str(Path(folder, "home"))
        prepare(patients)
        return pd.DataFrame({one.__name__: one() for one in (python, command_line, dashboard)})


def main() -> None:
    for patients in SIZES:
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            print(
                f"{patients:,} patients\n{fresh.submit(measure, patients).result().round(1)}",
                flush=True,
            )
