"""A unit's export: assembling it and listing its patients, against reading it. All is synthetic."""

import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import synthetic, timed, timed_with_memory
from pdrisk import api
from pdrisk.tables.read import read_table
from pdrisk.tables.source import ReadOptions, Source

RESULTS_A_PATIENT = 50


def write_export(path: Path, patients: int) -> None:
    """The demo's, with as many more blood tests as give each patient fifty on average."""
    demo, rng = api.demo("pd-unit", patients, seed=15), np.random.default_rng(0)
    labs = demo.tables["Labs"].sample(RESULTS_A_PATIENT * patients, replace=True, random_state=0)
    labs["Sample date"] -= pd.to_timedelta(rng.integers(0, 90, len(labs)), "D")
    demo.tables["Labs"] = labs
    path.write_bytes(demo.export().main.data)
    path.with_suffix(".json").write_text(demo.spec.model_dump_json(), encoding="utf-8")


def read_sheets(path: Path) -> None:
    for sheet in ("Patients", "Labs", "Peritonitis"):
        read_table(Source.at(path), ReadOptions(sheet=sheet))


def measure(path: Path, step: str, model: Path | None = None) -> tuple[float, float]:
    """In a process of its own, since what has been read is remembered."""
    if step == "list":
        loaded = api.load_model(model)
    steps = {
        "pandas": lambda: pd.read_excel(path, None, engine="calamine"),
        "read": lambda: read_sheets(path),
        "assemble": lambda: api.read_cohort(path, spec=path.with_suffix(".json")),
        "list": lambda: api.clinic(loaded, path, reasons=False),
    }
    return timed_with_memory(steps[step])[:2]


def speed(folder: Path, pool: ProcessPoolExecutor) -> None:
    path = folder / "export.xlsx"
    model = api.train(synthetic(900, None, name="pd-unit")[0], effort="quick").folder.path
    for patients, step in ((1000, "assemble"), (10_000, "assemble"), (2000, "list")):
        write_export(path, patients)
        (pandas, _), (read, _), (ours, peak) = (
            pool.submit(measure, path, one, model).result() for one in ("pandas", "read", step)
        )
        current = f" ({len(api.clinic(model, path, reasons=False))} current)" * (step == "list")
        print(
            f"{patients:,} patients{current}, read and {step}: {ours:.2f} s, {peak:.2f} GB; "
            f"{ours / read:.1f}x our reading, {ours / pandas:.1f}x pandas's",
            flush=True,
        )


def worth_of_results() -> None:
    demo = api.demo("pd-unit", seed=15)
    for tables in (["Peritonitis"], ["Labs", "Peritonitis"]):
        cohort = api.read_cohort(demo.export(), spec=demo.spec.but(table=tables), sheet="Patients")
        metrics = api.train(cohort, effort="quick").metrics
        low, high = metrics["auc_low"], metrics["auc_high"]
        print(f"With {tables}: AUC {metrics['auc']:.3f} ({low:.3f} to {high:.3f})", flush=True)


def cost_of_horizons() -> None:
    for patients in (1000, 10_000):
        demo = api.demo("pd-unit", patients, seed=15)
        for horizons in (["1y"], ["1y", "2y", "3y"]):
            cohort = api.read_cohort(
                demo.export(), spec=demo.spec.but(every=None, horizon=horizons)
            )
            seconds, _ = timed(lambda one=cohort: api.train(one, validation="holdout"))
            print(f"{patients:,} patients, horizons {horizons}: {seconds:.1f} s", flush=True)


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
    ):
        speed(Path(folder), pool)
    worth_of_results()
    cost_of_horizons()
