"""Large synthetic units on the command line, against an earlier checkout in the same run.

git worktree add FOLDER c16ed50
python -m benchmarks.large_units FOLDER [ROW]...
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import psutil

from benchmarks.timing import memory_watch, say, timed
from pdrisk import api
from pdrisk.support.locations import APP

COMMAND = [sys.executable, "-c", "from pdrisk.cli import main; main()"]
ROLES = [
    *("--outcome", "Reason for ending", "--event", "Death", "--event", "Transfer to HD"),
    *("--competing", "Transplant", "--patient", "Patient ID", "--time", "PD start date"),
    *("--follow-up", "PD end date", "--horizon", "1y", "--horizon", "2y", "--every", "3m"),
    *("--followed-until", "2023-12-31"),
]


def write_unit(folder: Path, patients: int, results: int, seed: int = 31) -> list:
    """A row for each result. The demo's four tests are joined by as many idle ones as it takes."""
    demo, rng = api.demo("pd-unit", patients, seed=seed), np.random.default_rng(seed)
    labs = demo.tables["Labs"]
    idle = {
        f"Assay {chr(65 + k // 26)}{chr(65 + k % 26)}": rng.lognormal(2, 0.4, len(labs)).round(1)
        for k in range(-(-results // len(labs)) - 4)
    }
    long = labs.assign(**idle).melt(["Patient ID", "Sample date"], None, "Test", "Result")
    long = long[:results].sort_values(["Sample date", "Patient ID"], kind="stable")
    folder.mkdir(parents=True, exist_ok=True)
    demo.table.to_csv(folder / "patients.csv", index=False)
    long.to_csv(folder / "Labs.csv", index=False)
    long.to_parquet(folder / "Labs.parquet", index=False)
    return [folder / "patients.csv", *ROLES, "--table"]


def command(checkout: Path, *arguments) -> tuple[float, float]:
    """Its seconds, and its peak gigabytes with its helpers'."""
    environment = os.environ | {"PYTHONPATH": str(checkout / "core")}
    quiet = {"stdout": subprocess.DEVNULL, "env": environment}
    with (
        psutil.Popen([*COMMAND, *map(str, arguments)], **quiet) as process,
        memory_watch(process) as peak,
    ):
        seconds, status = timed(process.wait)
        assert status == 0, arguments
        return seconds, peak()


def trained(checkout: Path, run: Path, *arguments) -> tuple[float, float]:
    seconds, _ = command(checkout, "train", *arguments, "--out", run)
    return seconds, json.loads((run / "metrics.json").read_bytes())["auc"]


def side_by_side(what: str, before: Path, folder: Path, *arguments) -> float:
    theirs, their_auc = trained(before, folder / "before", *arguments)
    ours, our_auc = trained(APP, folder / "now", *arguments)
    say(what, theirs, ours, f"AUC {their_auc:.4f} against ours {our_auc:.4f}")
    return ours


def reading(before: Path, folder: Path) -> None:
    for patients, results in ((5000, 2_500_000), (10_000, 5_000_000), (20_000, 10_000_000)):
        unit = write_unit(folder, patients, results)
        for name in ("Labs.csv", "Labs.parquet"):
            seconds, peak = command(APP, "check", *unit, folder / name)
            print(
                f"Checking {results:,} rows of {name}: {seconds:.1f} s, {peak:.1f} GB", flush=True
            )


def registry(before: Path, folder: Path) -> None:
    unit = *write_unit(folder, 5000, 1_000_000), folder / "Labs.csv"
    side_by_side("The default on 5,000 patients and 1,000,000 results", before, folder, *unit)
    theirs, ours = (
        command(checkout, "report", folder / run, "--out", folder / f"{run}.docx")[0]
        for checkout, run in ((before, "before"), (APP, "now"))
    )
    say("Its manuscript", theirs, ours)


def demo(before: Path, folder: Path) -> None:
    command(before, "demo", "pd-unit", "--out", folder)
    unit = folder / "pd-unit-2023-12-31.xlsx", "--cohort-spec", folder / "pd-unit-spec.json"
    default = side_by_side("The default on pd-unit", before, folder, *unit)
    lstm = side_by_side("The LSTM on pd-unit", before, folder / "lstm", *unit, "--model", "lstm")
    print(f"The LSTM takes {lstm / default:.1f} times as long as the default")


if __name__ == "__main__":
    rows = {row.__name__: row for row in (reading, registry, demo)}
    for name in sys.argv[2:] or rows:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["PDRISK_HOME"] = folder
            rows[name](Path(sys.argv[1]), Path(folder))
