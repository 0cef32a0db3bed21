"""What was noticed about a file, as lines of text."""

import pandas as pd

from pdrisk.cohort.audit import Findings, FlowStep
from pdrisk.findings import CellFinding, Finding, finding
from pdrisk.findings.sentences import cite
from pdrisk.record.rules import Rule
from pdrisk.record.spec import CohortSpec
from pdrisk.support.phrases import on_lines


def about_cells(cells: CellFinding) -> str:
    return f"{cells.finding}: {cite(cells)}."


def file_notes(findings: Findings) -> list[str]:
    """All that was noticed, blanked or changed in a file."""
    edits = [
        f"{cells.place}. {about_cells(cells)}" for cells in (*findings.blanked, *findings.changed)
    ]
    rows = [
        f"{table.name}. {step.what}: {on_lines(step.lines, step.rows)}."
        for table in findings.tables
        for step in table.steps[1:]
    ]
    return [*map(str, findings.notes), *rows, *edits]


def shared_reasons(findings: Findings) -> dict[str, Finding]:
    """Why each column is set aside, without those whose heading names a member of staff."""
    return {name: why for name, why in findings.reasons.items() if why.code != "staff_in_name"}


def staff_headings(findings: Findings) -> str:
    count = len(findings.reasons) - len(shared_reasons(findings))
    return f"Columns that were set aside since their headings name staff: {count}." if count else ""


def step_text(step: FlowStep, spec: CohortSpec) -> str:
    """For a document that is shared, so a rule that points to a person is not quoted."""
    facts, columns = step.what.facts, [Rule.parsed(one).column for one in spec.private_rules]
    private = facts.get("rule") in spec.private_rules or facts.get("column") in columns
    text = "Not eligible, by a rule that could identify someone" if private else str(step.what)
    return f"Left out. {text}" if step.left_out else text


def own_notes(notes: pd.Series, findings: Findings) -> pd.Series:
    """For a screen, which says once what most of the file lacks. A saved row must stand alone."""
    for gap in findings.noted("mostly_missing"):
        notes = notes.str.replace(str(finding("row_lacks", column=gap.facts["column"])), "")
    return notes.str.strip()
