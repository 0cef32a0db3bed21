"""What was noticed about a file, as lines of text."""

from pdrisk.cohort.audit import Findings, FlowStep
from pdrisk.findings import CellFinding
from pdrisk.findings.sentences import cite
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


def step_text(step: FlowStep, spec: CohortSpec) -> str:
    """For a document that is shared, so a rule that points to a person is not quoted."""
    private = step.what.facts.get("rule") in spec.private_rules
    text = "Not eligible, by a rule that could identify someone" if private else str(step.what)
    return f"Left out. {text}" if step.left_out else text
