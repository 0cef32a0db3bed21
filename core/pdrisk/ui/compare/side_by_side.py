"""Finished runs on one cohort, side by side."""

import zlib
from contextlib import suppress
from pathlib import Path

import pandas as pd
import streamlit as st

from pdrisk import api
from pdrisk.api.runs import JobFolder, RunEntry
from pdrisk.charts.comparison import styles_of
from pdrisk.compare.cell import MEASURES
from pdrisk.compare.finished_runs import SideBySide
from pdrisk.errors import InputError
from pdrisk.record.clock import lengths
from pdrisk.storage.cohort_file import outcomes_fingerprint
from pdrisk.storage.run import Run
from pdrisk.support.phrases import joined, percent
from pdrisk.ui.caches import held, once
from pdrisk.ui.compare import cards
from pdrisk.ui.compare.comparison import chosen_class
from pdrisk.ui.messages import warn_quietly
from pdrisk.ui.navigation import dead_end
from pdrisk.ui.runs import finished_run
from pdrisk.ui.widgets import card, lasting, section_choice, some_of, told_apart
from pdrisk.wording.risks import within

AT_FIRST = 6  # runs
_METHOD = (
    "DeLong's paired test on the rows that both runs held out, with Holm's correction over these "
    "tests. It compares these very models. To compare methods, whose models vary from one "
    "training to the next, start a new comparison."
)


def runs_view(entries: list[RunEntry]) -> None:
    run = finished_run()
    alike = [
        one
        for one in entries
        if one.job and not one.is_comparison and one.status == "finished"
        if one.job.fingerprint == run.job.fingerprint
        or (
            one.job.outcome == run.job.outcome
            and _rows(one.folder, run.job.horizon) == _rows(run.folder, run.job.horizon)
        )
    ]
    if len(alike) < 2:
        dead_end(
            "No other finished run has the same patients and outcome as this one.",
            "Train",
            "Train another model on this cohort",
        )
    paths = _named(alike)
    own_first = sorted(paths, key=lambda name: paths[name] != run.folder.path)
    chosen = lasting(some_of)(
        "Runs on the same patients",
        paths,
        own_first[:AT_FIRST],
        key=f"runs-{zlib.crc32(repr(paths).encode())}",
    )
    if len(chosen) < 2:
        st.caption("Choose at least two runs.")
        return
    event = chosen_class(run.model.schema.classes)
    each = {name: _at_horizon_of(run, api.open_run(paths[name])) for name in chosen}
    runs = {name: one for name, one in each.items() if one}
    if left_out := [name for name in each if name not in runs]:
        warn_quietly(f"Left out, for giving no risk {within(run.cohort)}: {joined(left_out)}.")
    if len(runs) < 2:
        return
    # The views hold the runs' thresholds, which may have been changed since.
    key = "side by side", event, [(name, one.key, one.view()) for name, one in runs.items()]
    with st.spinner("Comparing the runs…"):
        compared = held(key, lambda: SideBySide.of(runs, event))
    _draw(compared)


def _at_horizon_of(ours: Run, other: Run) -> Run | None:
    each = list(lengths(other.horizons))
    return other.at(each.index(ours.cohort.horizon)) if ours.cohort.horizon in each else None


def _named(entries: list[RunEntry]) -> dict[str, Path]:
    """Oldest first. Runs that share a title are numbered."""
    runs = {f"{k}": (one.folder, one.job) for k, one in enumerate(entries[::-1], 1) if one.job}
    titles = {k: folder.given_name() or job.title for k, (folder, job) in runs.items()}
    labels = told_apart(titles, lambda k: f"run {k}, {runs[k][1].created.astimezone():%d %b %H:%M}")
    return {labels[k]: folder.path for k, (folder, _) in runs.items()}


def _rows(folder: JobFolder, horizon: float | None) -> str:
    with suppress(InputError):
        return once(
            ("rows", folder.path, horizon),
            lambda: outcomes_fingerprint(folder.cohort().at(horizon)),
        )
    return ""


def _draw(runs: SideBySide) -> None:
    cards.verdict_card(runs.verdict)
    with card(
        "How did each do?",
        "On its own held-out patients, at its own threshold. "
        "Scroll sideways for more, and point at a heading for its meaning.",
    ):
        rows = [
            {"Run": name, "AUC": runs.aucs[name].text(".2f")}
            | {"Threshold": percent(figures["threshold"])}
            | {one.title: one.text(figures[key]) for key, one in MEASURES.items() if key in figures}
            for name, figures in runs.figures.items()
        ]
        cards.measures_table(pd.DataFrame(rows), "runs")
    with card("Where do they differ?"):
        view = section_choice("Chart", cards.OVERLAYS, "runs-chart")
        cards.overlay(view, runs.curves, styles_of(runs.curves))
    names = list(runs.aucs)
    cards.differences_card(runs.pairwise_tests, names, names[0], "Shared rows", _METHOD)
