"""Two sides for a hospital's information governance, made from what is really stored and tested."""

from collections.abc import Iterator
from datetime import date
from importlib.metadata import version
from pathlib import Path

import pandas as pd

from pdrisk.report.blocks import AuthorNote, Block, Heading, Paragraph, Table
from pdrisk.report.documents import render_blocks
from pdrisk.storage.evaluation import RunEvaluation
from pdrisk.storage.run import Run
from pdrisk.support.phrases import NOT_A_DEVICE, PRODUCT, counted, percent, shortened, some
from pdrisk.wording import evaluation as words
from pdrisk.wording.risks import long_date, outcome_name
from pdrisk.wording.verdict import calibration, comparison, separation

_MOST_NAMED = 12  # variables, so that it stays within two sides


def render_governance(run: Run | None, home: Path) -> str:
    """Without a run, it is for a unit that uses the list and the audit alone."""
    blocks = [
        Heading("Information governance summary", level=0),
        Paragraph(
            f"{PRODUCT} {version('pdrisk')}, on {long_date(date.today())}. It lists a peritoneal "
            "dialysis unit's patients for its team meeting, writes the unit's audit, and trains and "
            f"tests risk models on the unit's own export. {NOT_A_DEVICE} It advises no treatment, "
            "and is no medical record."
        ),
        *_data(run, home),
        *(_model(run) if run else [Paragraph("No risk model is in use.", "The model.")]),
        AuthorNote(
            "The data controller and lawful basis; who may use the computer; its disk encryption and "
            "backups; how long the data are kept; the clinician who is responsible."
        ),
    ]
    return render_blocks(blocks)


def _data(run: Run | None, home: Path) -> Iterator[Block]:
    yield Heading("What is stored, and where", level=1)
    yield Paragraph(
        f"The dashboard keeps everything on this computer, in {home}. It is not encrypted by the "
        "program, and has the permissions of the user's own account."
    )
    stored = {
        "cohorts": "The latest export, whole, with any names and identifiers in it. The saved "
        "meetings: each patient's identifier, alerts and risks, and the plans that were typed.",
        "runs": "Each model, with a copy of its patients' identifiers, predictors and outcomes.",
    }
    if run and not (path := run.folder.path.resolve()).is_relative_to(home.resolve()):
        stored["This model's run"] = f"The same, but it is outside that folder, in {path}."
    yield Table("stored", pd.DataFrame(stored.items(), columns=["Folder", "Patient data in it"]))
    yield Paragraph(
        "Nothing is deleted by age. Deleting a cohort in the dashboard deletes its export, meetings, "
        "plans and runs. Files that were downloaded or written elsewhere are the user's to delete."
    )
    yield Heading("Who can get in", level=1)
    yield Paragraph(
        "As it is supplied, the dashboard listens on this computer alone (127.0.0.1), and answers "
        "only a browser that has its key, which is kept in that folder. There are no separate users, "
        "and no log of who looked or wrote: whoever has the key or the user's account can see and "
        "delete everything. To share it on a network, the hospital must add its own sign-in."
    )
    yield Heading("What leaves", level=1)
    yield Paragraph(
        "Nothing is sent to the makers or to any service, and there are no usage statistics. The one "
        "exception is a comparison that a user sends to the hospital's own cluster. Users can "
        "download two kinds of file. Backups, clinic lists, worklists and patient summaries hold patient data. "
        "The audit, report, manuscript, calculator and model file hold no identifier or patient's "
        "row, and withhold groups of fewer than five patients."
    )


def _model(run: Run) -> Iterator[Block]:
    view, model = run.view(), run.model
    evaluation, schema = RunEvaluation(run, view.event), model.schema
    verdict, threshold = evaluation.verdict, run.threshold(view)
    names = dict.fromkeys(shortened(one.source[1] or one.table, 30) for one in schema.used)
    yield Heading("The model", level=1)
    yield from (Paragraph(one, style="caution") for one in words.run_cautions(run))
    yield Paragraph(
        f"It estimates the risk of “{shortened(outcome_name(schema, view.event), 120)}”, to help "
        f"the team choose whom to discuss. It flags a risk of {percent(threshold)} or more. No "
        "decision is made automatically.",
        "Purpose.",
    )
    yield Paragraph(
        f"{run.job.title}, made on {long_date(run.job.created.astimezone().date())}. It reads "
        f"{counted(len(schema.used), 'variable')}, from: {some(names, len(names), _MOST_NAMED)}.",
        "What it is.",
    )
    yield Paragraph(
        f"{words.how_judged(evaluation)} {separation(verdict)} {calibration(verdict)} "
        f"{comparison(verdict)} {words.in_100(evaluation, evaluation.at(threshold))}",
        "Tested performance.",
    )
    elsewhere = "This test was on the cohort that it was made from, and on no other. "
    yield Paragraph(
        f"{elsewhere * (run.job.kind == 'train')}No study has shown that using it improves care. "
        "Its reasons are associations, not causes. It may be less accurate for groups that were rare "
        "in its data, and as practice changes: the Clinic screen checks it against later exports. "
        "The list's alerts are plain rules, which no nephrologist has reviewed for this program.",
        "Limits.",
    )
