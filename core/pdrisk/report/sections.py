"""The one list of sections behind the report and the manuscript. None names a person or a row.

The report explains to a clinician, and the manuscript states for a journal, so a few sections word
themselves for their reader. `_SECTIONS`, at the end, says where each document puts each.
"""

import json
from collections.abc import Iterator
from functools import partial

import pandas as pd

from pdrisk.charts.cohort import flow_chart
from pdrisk.charts.publishing import nomogram_figure, ratios_figure
from pdrisk.charts.shap import importance_figure
from pdrisk.charts.threshold import confusion_figure
from pdrisk.cohort.describe import DIFFERENCE, TABLE_ONE_KEY, late_entry
from pdrisk.explain.formula import Formula, why_no_formula
from pdrisk.explain.ratios import Ratios
from pdrisk.progress import Progress, silent
from pdrisk.record.spec import END
from pdrisk.report import panels, small_cells, tables
from pdrisk.report.blocks import AuthorNote, Block, Heading, Panels, Paragraph, PrintFigure, Table
from pdrisk.report.panels import Panel
from pdrisk.storage.evaluation import RunEvaluation, drivers
from pdrisk.support.parallel import default_jobs
from pdrisk.support.phrases import PRODUCT, percent
from pdrisk.wording import evaluation as words
from pdrisk.wording import methods, publishing, results, together
from pdrisk.wording.findings import shared_reasons, step_text
from pdrisk.wording.risks import the_question
from pdrisk.wording.sample_size import sample_size_advice_for, sample_size_methods
from pdrisk.wording.verdict import against_score, statements

Blocks = Iterator[Block]


class WriteUp:
    """A run at its saved threshold and bands. It is written for a journal if `ratios` are given."""

    def __init__(
        self, evaluation: RunEvaluation, ratios: Ratios | None = None, progress: Progress = silent
    ) -> None:
        self.evaluation, self.ratios, self.progress = evaluation, ratios, progress
        self.for_journal = ratios is not None
        self.run, self.cohort = evaluation.run, evaluation.run.cohort
        self.view = self.run.view()
        self.threshold, self.bands = self.run.threshold(self.view), self.run.bands(self.view)
        self.external = self.run.job.kind == "external"

    def blocks(self) -> Blocks:
        for chapter in _MANUSCRIPT if self.for_journal else _REPORT:
            yield chapter
            for section, *chapters in _SECTIONS:
                if chapter in chapters:
                    yield from section(self)


def _participants(write_up: WriteUp) -> Blocks:
    if not write_up.for_journal:
        yield AuthorNote("Title, abstract, the question, and for whom the model is meant.", "1–4")
    yield Heading("Participants", "6b, 7")
    yield AuthorNote("The source of the data, its dates, setting, centres and treatments.", "5, 6")
    yield Paragraph(methods.participant_methods(write_up.run))
    for name, reason in write_up.cohort.findings.kept.items():
        yield AuthorNote(f"Why “{name}” was kept, against this finding. {reason}")


def _outcome(write_up: WriteUp) -> Blocks:
    cohort, horizons = write_up.cohort, write_up.run.horizons
    for method in (*methods.spell_methods(cohort), methods.outcome_methods(cohort, horizons)):
        yield from _method(method)
    if not write_up.for_journal:
        text = f"The question was: {the_question(cohort, horizons)}"
        if (column := cohort.spec.follow_up) not in (None, END) and not cohort.spec.timeline:
            text += f" Follow-up comes from “{column}”."
        if column:
            text += " No prediction uses a later day."
        yield Paragraph(text)


def _methods(write_up: WriteUp) -> Blocks:
    for method in methods.model_methods(write_up.run):
        yield from _method(method)
    if write_up.ratios:
        yield from _method(methods.ratio_methods(write_up.ratios))


def _method(method: methods.Method) -> Blocks:
    yield Heading(method.title, method.items)
    yield Paragraph(method.text)
    if method.for_the_author:
        yield AuthorNote(method.for_the_author)


def _flow(write_up: WriteUp) -> Blocks:
    flow, describe = write_up.cohort.findings.flow, partial(step_text, spec=write_up.cohort.spec)
    yield Heading("Flow of patients", "20a, 21")
    yield Paragraph(results.participants(write_up.evaluation))
    yield PrintFigure("flow", "Flow of patients.", flow_chart(flow, describe), 520)
    if not write_up.for_journal:
        steps = [(describe(step), f"{step.rows:,}") for step in flow]
        yield Table("flow", pd.DataFrame(steps, columns=["Step", "Rows"]))


def _sample_size(write_up: WriteUp) -> Blocks:
    yield Heading("Sample size", "10")
    if write_up.external:
        yield AuthorNote("Why this many patients and events are enough to validate the model.")
    elif write_up.for_journal:
        yield Paragraph(sample_size_methods(write_up.cohort))
    else:
        yield Paragraph(sample_size_advice_for(write_up.cohort), lead="By Riley's criteria.")


def _data_checks(write_up: WriteUp) -> Blocks:
    findings = write_up.cohort.findings
    yield Heading("Data checks", "7")
    yield Paragraph(methods.data_checks(write_up.cohort))
    for column, reason in findings.kept.items():
        text = f"The user kept “{column}” as a predictor, against this finding: {reason}"
        yield Paragraph(text, style="caution")
    rows = [(name, str(why)) for name, why in shared_reasons(findings).items()]
    yield Table("set-aside", pd.DataFrame(rows, columns=["Column", "Set aside since"]))


def _characteristics(write_up: WriteUp) -> Blocks:
    cohort, rows = write_up.cohort, small_cells.characteristics(write_up.cohort)
    when = " at the first prediction" if cohort.spec.every or late_entry(cohort) else ""
    caption = (
        f"Characteristics{when}: {TABLE_ONE_KEY} Rows that would rest on under five patients of "
        "an outcome, or give such a count away, are withheld, as are any that name staff."
    )
    yield Heading("Characteristics", "20b")
    shown = rows.drop(columns=DIFFERENCE) if write_up.for_journal else rows
    yield Table("characteristics", shown, caption)
    if cohort.follow_up:
        incidence = panels.incidence(cohort)
        of = (
            "the first episode, and of each ending before one"
            if cohort.spec.next
            else "each ending"
        )
        caption = f"Cumulative incidence of {of}. A dashed line is a competing event."
        yield PrintFigure("incidence", caption, incidence.figure)
        yield Panels([incidence], per_row=1)
    if write_up.external and not write_up.for_journal:
        yield Heading("Differences from the training cohort", "16, 20c")
        yield Paragraph(f"{words.CASE_MIX} Small rows are withheld here too.")
        yield Table("case-mix", small_cells.case_mix(write_up.run.model.schema, cohort.patients))


def _associations(write_up: WriteUp) -> Blocks:
    ratios = write_up.ratios
    assert ratios is not None
    title, adjustment = publishing.ratio_title(ratios), publishing.adjustment(ratios)
    caption = f"{title}s, for each variable alone and {adjustment}."
    yield Heading("Associations")
    yield Paragraph(" ".join(publishing.ratio_notes(ratios)))
    yield Table("ratios", publishing.ratios_table(ratios), caption)
    if forest := ratios_figure(ratios):
        yield PrintFigure("ratios", caption, forest)


def _findings(write_up: WriteUp) -> Blocks:
    evaluation = write_up.evaluation
    verdict = [str(statement) for statement in statements(evaluation.verdict)]
    verdict += [against_score(name, score) for name, score in evaluation.comparators.items()]
    yield Heading("Performance")
    cohort = write_up.cohort
    told = not cohort.follow_up and evaluation.metrics.patients == len(cohort)  # in Participants
    yield Paragraph(f"{words.how_judged(evaluation, not told)} {results.performance(evaluation)}")
    yield AuthorNote(f"Weigh this reading of the figures, and then delete it. {' '.join(verdict)}")


def _updating(write_up: WriteUp) -> Blocks:
    if text := results.updating(write_up.evaluation):
        yield Heading("What recalibration changed", "24")
        yield Paragraph(text)


def _threshold(write_up: WriteUp) -> Blocks:
    evaluation, view, threshold = write_up.evaluation, write_up.view, write_up.threshold
    rule, rationale = words.RULE_NAMES[view.rule], words.threshold_rationale(write_up.run, view)
    why = "What is done for a flagged patient, who acts, and why this threshold suits that."
    if write_up.for_journal:
        in_100 = words.in_100(evaluation, evaluation.at(threshold))
        yield Paragraph(f"{results.threshold(write_up.run)} {in_100}")
        yield AuthorNote(f"{why} {rationale}")
        return
    offered = tables.on_offer(evaluation, view)
    if view.event not in view.own and view.rule != "own":
        del offered[words.RULE_NAMES["own"]]
    yield Paragraph(rationale, lead=f"{rule}: {percent(threshold)}.")
    counts = words.at_threshold(evaluation, threshold)
    yield Paragraph(f"{counts}. {words.expected_in_new_patients(evaluation)}")
    matrices = []
    for name, result in offered.items():
        title = f"{name}: {percent(result.threshold)}"
        role = "In use" if name == rule else "For comparison"
        matrices.append(Panel(title, role, "", confusion_figure(result)))
    yield Panels(matrices, per_row=len(matrices))
    yield Table("thresholds", tables.thresholds_table(offered))
    yield from _consequences(write_up)
    yield AuthorNote(why, "15, 27b")


def _consequences(write_up: WriteUp) -> Blocks:
    """What flagging comes to: by band of risk, under each loss, and for each patient."""
    evaluation = write_up.evaluation
    yield Heading("Risk bands")
    if write_up.view.event in write_up.view.bands:
        yield Paragraph("Set by the user.")
    elif write_up.external:
        yield Paragraph("They came with the model.")
    else:
        yield Paragraph("The thirds of the risks that the model was calibrated on, rounded.")
    yield Table("bands", tables.bands_table(evaluation, write_up.bands))
    if evaluation.by_loss:
        yield Heading("Plain or weighted loss", "13")
        yield Panels([panels.losses(evaluation)], per_row=1)
        yield Table("losses", tables.losses_table(evaluation))
        yield Panels(panels.losses_calibration(evaluation))
    if found := panels.by_patient(evaluation, write_up.threshold):
        counts, panel = found
        yield Heading("By patient")
        for title, (figure, caption) in counts.items():
            yield Paragraph(caption, lead=f"{title}: {figure}.")
        yield Panels([panel], per_row=1)


def _performance(write_up: WriteUp) -> Blocks:
    evaluation, run, threshold = write_up.evaluation, write_up.run, write_up.threshold
    measures = tables.measures_table(evaluation, threshold)
    at = f"From sensitivity down, the measures are at a threshold of {percent(threshold)}."
    horizons = [Table("horizons", tables.horizons_table(run), words.HORIZONS)] if run.curves else []
    charts = {
        "roc": panels.roc(evaluation, threshold),
        "calibration": panels.calibration(evaluation, with_score=not write_up.for_journal),
        "risk-distributions": panels.distributions(evaluation, threshold),
        "decision-curve": panels.decision(evaluation, threshold),
    }
    over_time = panels.over_time_panels(evaluation, write_up.bands)
    if together.three_figures(run):
        about = f"The local and the other units' models, in the same patients. {together.gain(run)}"
        yield Table("together", together.three_figures_table(run), about.strip())
    if run.job.borrowed:
        yield Table("units", together.lenders_table(run, named=False), "The other units' models.")
    if write_up.for_journal:
        caption = f"Performance, with 95% intervals. {at}"
        yield Table("measures", measures.drop(columns="What it means"), caption)
        yield from horizons
        for name, caption in results.CAPTIONS.items():
            if panel := (charts | over_time).get(name):
                yield PrintFigure(name, caption, panel.figure, 560)
        return
    yield Paragraph(f"{at} {words.censoring(evaluation)} {words.class_average(evaluation)}")
    yield Table("measures", measures)
    further = (panels.precision_recall, panels.overfitting, panels.folds, panels.classes)
    yield Panels([*charts.values(), *filter(None, (make(evaluation) for make in further))])
    if horizons:
        yield Heading("Over time")
        yield from horizons
        yield Panels(list(over_time.values()))
    for name, score in evaluation.comparators.items():
        yield Heading("Against an existing score")
        yield Paragraph(against_score(name, score))
        yield Panels(panels.against_score(evaluation, threshold, name))


def _subgroups(write_up: WriteUp) -> Blocks:
    evaluation, cohort = write_up.evaluation, write_up.cohort
    when = f" at the patient's first {cohort.row_name}" if cohort.schedule.repeats else ""
    if evaluation.shared_groupings and write_up.for_journal:
        yield Heading("Subgroups")
    elif not write_up.for_journal and not evaluation.shared_groupings:
        yield Paragraph(
            "No column was recognised as sex, age or centre. The Performance screen groups by any predictor."
        )
    for column in evaluation.shared_groupings:
        groups = evaluation.subgroups(column)
        rows = tables.subgroups_table(small_cells.large_groups(groups))
        caption = f"Performance by “{column}”{when}."
        if withheld := len(groups) - len(rows):
            caption += (
                f" Groups withheld so that no figure rests on under five patients: {withheld}."
            )
        yield Table("subgroups", rows, caption) if len(rows) else Paragraph(caption)


def _drivers(write_up: WriteUp) -> Blocks:
    shap_values = drivers(
        write_up.run, write_up.view.event, default_jobs(), write_up.progress
    ).reasons
    yield Paragraph(
        f"Mean absolute SHAP values of {len(shap_values.risk)} {words.held_out(write_up.run)}"
        f"{words.unit_of(write_up.evaluation)}, in percentage points of risk. They show what the "
        "model leans on, and not what causes the event."
    )
    yield Panels([Panel("", "", "", importance_figure(shap_values))], per_row=1)


def _the_model(write_up: WriteUp) -> Blocks:
    model, exportable = write_up.run.model, write_up.run.job.recipe.family.exportable
    if not write_up.for_journal:
        yield Heading("Using the model", "22, 27a")
        yield Paragraph(publishing.using_the_model(exportable))
        return
    yield Heading("The model")
    if why_no_formula(model):
        as_file = " It can be shared as a file that holds no patient's data." if exportable else ""
        yield Paragraph(f"The model has no formula that can be printed.{as_file}")
        yield AuthorNote("Where readers can obtain it.")
        return
    formula = Formula.of(model)
    yield Paragraph(" ".join(publishing.how_to_work_it(formula)))
    for caption, rows in publishing.formula_tables(formula).items():
        yield Table("formula", rows, caption)
    if nomogram := nomogram_figure(formula):
        yield PrintFigure("nomogram", publishing.nomogram_key(formula), nomogram, 860)


def _software(write_up: WriteUp) -> Blocks:
    run, job = write_up.run, write_up.run.job
    if write_up.for_journal:
        yield Heading("Software")
        yield Paragraph(methods.software(run, PRODUCT))
        return
    facts = {
        "Data fingerprint": job.fingerprint,
        "Run started": f"{job.created:%d %b %Y, %H:%M %Z}",
        "Versions": ", ".join(f"{name} {version}" for name, version in job.libraries.items()),
        "Recipe": json.dumps(job.recipe.model_dump()),
    }
    settings = run.model.settings.items()
    if kept := [
        f"{name} {value:.4g}" for name, value in settings if isinstance(value, int | float)
    ]:
        facts["Settings kept"] = ", ".join(kept)
    yield Heading("To repeat this run")
    yield Table("repeat", pd.DataFrame(facts.items(), columns=["Item", "Value"]))


def _discussion(write_up: WriteUp) -> Blocks:
    meaning = "What the results mean beside earlier studies, their limits and their fairness"
    yield AuthorNote(f"{meaning}, how the model would be used in care, and what is next.", "25–27")
    yield AuthorNote(
        "Ethical approval and consent, funding, conflicts of interest, protocol, registration, "
        "sharing of data and code, and patients' involvement.",
        "17–19",
    )


def _sources(write_up: WriteUp) -> Blocks:
    run = write_up.run
    said = [
        *methods.spell_methods(run.cohort),
        methods.outcome_methods(run.cohort, run.horizons),
        *methods.model_methods(run),
    ]
    cited = (key for method in said for key in methods.CITATION.findall(method.text))
    yield Heading("Sources of the methods")
    for key in dict.fromkeys(cited):
        yield Paragraph(methods.REFERENCES[key])


def _checklist(write_up: WriteUp) -> Blocks:
    yield Paragraph(
        "Where this draft addresses the items of TRIPOD+AI [@tripod]. That does not make a study "
        "compliant: go through the checklist itself."
    )
    rows = pd.DataFrame(methods.CHECKLIST, columns=["Item", "Topic", "Where"])
    yield Table("checklist", rows, "TRIPOD+AI items.")


# Each document's chapters, in its own order.
_REPORT = (
    _HOW_GOOD := Heading("1. How good is the model?", "23a", level=1),
    _EVERY_GROUP := Heading("2. Does it work in every group?", "14, 23a, 23b", level=1),
    _FLAGGING := Heading("3. At what risk is a patient flagged?", "15", level=1),
    _WHAT_DRIVES := Heading("4. What drives the risk?", level=1),
    _WHO := Heading("5. Who was studied?", level=1),
    _HOW_MADE := Heading("6. How was the model made?", level=1),
    _WHAT_ELSE := Heading("7. What else must a reader know?", level=1),
)
_MANUSCRIPT = (
    _METHODS := Heading("Methods", level=1),
    _RESULTS := Heading("Results", level=1),
    _DISCUSSION := Heading("Discussion", level=1),
    _CHECKLIST := Heading("Reporting checklist", level=1),
)
# Each section, with its chapter in the report and in the manuscript. None leaves it out.
_SECTIONS = (
    (_participants, _WHO, _METHODS),
    (_outcome, _WHO, _METHODS),
    (_methods, _HOW_MADE, _METHODS),
    (_flow, _WHO, _RESULTS),
    (_sample_size, _WHO, _METHODS),
    (_data_checks, _WHO, None),
    (_characteristics, _WHO, _RESULTS),
    (_associations, None, _RESULTS),
    (_findings, None, _RESULTS),
    (_threshold, _FLAGGING, _RESULTS),
    (_performance, _HOW_GOOD, _RESULTS),
    (_updating, _HOW_GOOD, _RESULTS),
    (_subgroups, _EVERY_GROUP, _RESULTS),
    (_drivers, _WHAT_DRIVES, None),
    (_the_model, _HOW_MADE, _RESULTS),
    (_software, _HOW_MADE, _METHODS),
    (_discussion, _WHAT_ELSE, _DISCUSSION),
    (_sources, _WHAT_ELSE, None),
    (_checklist, None, _CHECKLIST),
)
