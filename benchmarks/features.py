"""Every feature through Python, the command line and the dashboard, on three sizes of cohort.

Training is at quick effort, the presets' with 8 candidates. The command line's times include
starting Python; the others have their libraries loaded. Memory is the peak of all processes.
"""

import os
import subprocess
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from unittest.mock import patch

import pandas as pd
import psutil

from benchmarks.dashboard import QUIET
from benchmarks.timing import memory_watch
from pdrisk import api
from pdrisk.models import MODELS
from pdrisk.record.export import Export
from pdrisk.record.spec import CohortSpec
from pdrisk.storage.evaluation import RunEvaluation
from pdrisk.storage.workspace import Workspace
from pdrisk.tables.read import read_table
from pdrisk.tables.source import Source
from pdrisk.training.libraries import load_libraries
from pdrisk.training.presets import PRESETS, make_recipe
from tests.browser.dashboard import (
    PDRISK,
    at,
    browsing,
    choose,
    give,
    open_screen,
    press,
    serving,
    settle,
)

SIZES = (300, 7539, 75_000)
LONGEST = 240_000  # milliseconds
EXPLAINED = 100  # rows; the Drivers screen takes its own sample
EPISODES_A_PATIENT = 2.3
LSTM = "peritonitis-lstm"
RECIPES = {"default": make_recipe(effort="quick")} | {
    name: make_recipe(name, effort="quick", candidates=8) for name in PRESETS
}


@dataclass(frozen=True)
class Files:
    folder: Path

    def write(self, rows: int) -> None:
        for demo in (
            api.demo("pd-cardio", rows, 139),
            api.demo("pd-peritonitis", round(rows / EPISODES_A_PATIENT)),
        ):
            for source in [demo.export().main, *demo.export().files.values()]:
                (self.folder / source.name).write_bytes(source.data)
            (self.folder / f"{demo.name}.json").write_text(
                demo.spec.model_dump_json(), encoding="utf-8"
            )
        (self.folder / "others.csv").write_bytes(
            api.demo("pd-cardio", rows, 139, seed=1).export().main.data
        )
        pd.read_csv(self.table, nrows=EXPLAINED).to_csv(self.folder / "few.csv", index=False)
        for name, recipe in RECIPES.items():
            (self.folder / f"{name}.json").write_text(recipe.model_dump_json(), encoding="utf-8")

    @property
    def table(self) -> Path:
        return self.folder / "pd-cardio.csv"

    def cohort(self, recipe: str = "default") -> dict[str, Path]:
        name = "pd-peritonitis" if recipe == LSTM else "pd-cardio"
        episodes = {"episodes": self.folder / f"{name}-episodes.csv"} if recipe == LSTM else {}
        return {
            "file": self.folder / f"{name}.csv",
            "spec": self.folder / f"{name}.json",
            **episodes,
        }


class Stopwatch:
    def __init__(self, process: psutil.Process) -> None:
        self.process, self.results = process, {}

    def __call__(self, feature: str, work, *arguments, **options):
        with memory_watch(self.process) as peak:
            started = time.perf_counter()
            result = work(*arguments, **options)
            self.results[feature] = f"{time.perf_counter() - started:.1f} s, {peak():.1f} GB"
        return result


def python(files: Files) -> dict[str, str]:
    load_libraries(MODELS.values())
    measure = Stopwatch(psutil.Process())
    measure("read", read_table, Source.at(files.table))
    cohort = measure("check", api.read_cohort, **files.cohort())
    runs = {
        name: measure(
            f"train {name}", api.train, api.read_cohort(**files.cohort(name)), recipe=recipe
        ).folder.path
        for name, recipe in RECIPES.items()
    }
    measure("evaluate", lambda: RunEvaluation(api.open_run(runs["default"]), 1).verdict)
    measure("explain", api.explain, runs["default"], files.folder / "few.csv")
    measure("predict", api.predict, runs["default"], files.table)
    measure("compare", api.compare, cohort, models=["network"], repeats=2)
    measure("report", api.report, runs["default"], files.folder / "report.html")
    measure("manuscript", api.report, runs["default"], files.folder / "paper.docx")
    return measure.results


def command_line(files: Files) -> dict[str, str]:
    results = {}

    def measure(feature: str, *arguments) -> None:
        with subprocess.Popen([*PDRISK, *arguments], cwd=files.folder, **QUIET) as process:
            stopwatch = Stopwatch(psutil.Process(process.pid))
            assert stopwatch(feature, process.wait) == 0, feature
        results.update(stopwatch.results)

    def cohort(recipe: str = "default") -> list:
        given = files.cohort(recipe)
        return [
            given["file"],
            "--cohort-spec",
            given["spec"],
            *(["--episodes", given["episodes"]] if recipe == LSTM else []),
        ]

    measure("check", "check", *cohort())
    for name in RECIPES:
        measure(f"train {name}", "train", *cohort(name), "--recipe", f"{name}.json", "--out", name)
    measure("evaluate", "validate", "default", "others.csv", "--out", "validated")
    measure("explain", "explain", "default", "few.csv", "--out", "reasons.csv")
    measure("predict", "predict", "default", files.table, "--out", "risks.csv")
    measure(
        "compare", "compare", *cohort(), "--model", "network", "--repeats", "2", "--out", "compared"
    )
    measure("report", "report", "default", "--out", "report.html")
    measure("manuscript", "report", "default", "--out", "paper.docx")
    return results


def dashboard(files: Files) -> dict[str, str]:
    with (
        serving(Workspace.default().root / files.folder.name, **QUIET) as (server, address),
        browsing() as page,
    ):
        measure = Stopwatch(psutil.Process(server.pid))

        def until(feature: str, act, sign: str) -> None:
            measure(
                feature,
                lambda: (
                    act(),
                    page.get_by_text(sign).first.wait_for(timeout=LONGEST),
                    settle(page),
                ),
            )

        def train(name: str) -> None:
            open_screen(page, "Train")
            if page.get_by_text("New run").count():
                page.get_by_text("New run").click()
            press(page, "Use a saved recipe")
            give(page, files.folder / f"{name}.json")
            page.keyboard.press("Escape")
            until(f"train {name}", lambda: press(page, "Start training"), "See its performance")

        def download(what: str) -> None:
            with page.expect_download(timeout=LONGEST):
                page.get_by_role("button", name=f"Download the {what}").click(timeout=LONGEST)

        def publish() -> None:
            open_screen(page, "Publish")
            page.get_by_text("Manuscript, report and model file").click()
            download("manuscript")

        page.goto(address)
        press(page, "Use my own cohort")
        page.wait_for_timeout(5000)
        until("read", lambda: give(page, files.table), "Confirm")
        until("check", lambda: press(page, "Confirm"), "Who is counted?")
        for name in (*(name for name in PRESETS if name != LSTM), "default"):
            train(name)
        until("evaluate", lambda: open_screen(page, "Performance"), "Can its risks be believed?")
        until("explain", lambda: open_screen(page, "Drivers"), "Which variables matter most?")
        open_screen(page, "Apply")
        upload, listed = page.locator("input[type=file]").last, page.get_by_test_id("stDataFrame")
        measure("predict", lambda: (upload.set_input_files(files.table), listed.wait_for()))
        settle(page)
        measure("manuscript", publish)
        measure("report", download, "report")
        open_screen(page, "Compare")
        for model in ("Decision tree", "XGBoost"):
            page.get_by_role("button", name=f"Remove {model}").click()
            settle(page)
        page.get_by_role("spinbutton", name="Splits").fill("2")
        page.keyboard.press("Enter")
        settle(page)
        until("compare", lambda: press(page, "Start comparing"), "flattered")

        given = files.cohort(LSTM)
        with patch.dict(os.environ, PDRISK_HOME=str(Workspace.default().root / files.folder.name)):
            upload = Workspace.default().keep_upload(
                Export(Source.at(given["file"]), {"Episodes": Source.at(given["episodes"])})
            )
        upload.save(CohortSpec.from_file(given["spec"]).but(episodes="Episodes"))
        page.goto(at(address, "/cohort"))
        choose(page, "Cohort", "pd-peritonitis.csv + pd-peritonitis-episodes.csv")
        train(LSTM)
    return measure.results


def main() -> None:
    for rows in SIZES:
        with (
            tempfile.TemporaryDirectory() as folder,
            ProcessPoolExecutor(1, get_context("spawn")) as fresh,
        ):
            files = Files(Path(folder))
            files.write(rows)
            columns = {"Python": fresh.submit(python, files).result()}
            fresh.shutdown()
            columns |= {"Command line": command_line(files), "Dashboard": dashboard(files)}
        print(
            f"\n{rows:,} rows\n{pd.DataFrame(columns).loc[list(columns['Python'])].fillna('-')}",
            flush=True,
        )
