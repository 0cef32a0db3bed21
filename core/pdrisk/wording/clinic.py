"""A list of patients in words, and whether the model is still right. All of it is plain text."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from pdrisk.clinic.reasons import Caveat, Change, Reason, raising_the_risk
from pdrisk.clinic.worklist import PatientList, interval_columns, part_column
from pdrisk.cohort.history import NONE_YET
from pdrisk.evaluate.monitoring import FEWEST_EVENTS, Monitoring
from pdrisk.evaluate.verdict import Verdict
from pdrisk.progress import Progress, silent
from pdrisk.support.phrases import counted, joined
from pdrisk.training.risk_model import RiskModel
from pdrisk.wording.assessment import (
    apportioned,
    condition_text,
    contribution_text,
    in_brief,
    part_title,
    parts_doubt,
)
from pdrisk.wording.verdict import Statement, calibration

SPANS = "A star marks a 95% interval that spans the threshold, where the flag could go either way."
RISK_OF = "risk_of"  # the column of a list that says what its risk is of, and by when
_MOST_NAMED = 3  # results in one sentence


def worklist_reasons(listed: PatientList) -> pd.Series:
    return _column(listed, {place: in_brief(one) for place, one in listed.explanations().items()})


def clinic_reasons(listed: PatientList, progress: Progress = silent) -> pd.Series:
    texts = {
        place: "; ".join(map(reason_text, raising_the_risk(explanation)))
        for place, explanation in listed.explanations(progress).items()
    }
    return _column(listed, texts)


def clinic_table(listed: PatientList) -> pd.DataFrame:
    """With what changed, and with the caveats among the notes."""
    changes, notes = {}, dict(listed.table["note"])
    for place, each in enumerate(listed.changes):
        changes[place] = "; ".join(_change_text(one, listed.model.schema.row_name) for one in each)
        notes[place] = " ".join([notes[place], *_caveats_text(listed.caveats[place])]).lstrip()
    return listed.table.assign(what_changed=_column(listed, changes), note=_column(listed, notes))


def part_titles(model: RiskModel) -> dict[str, str]:
    """A list's column for each part of the event → its heading."""
    return {part_column(name): part_title(name) for name in model.part_names}


def rounded_parts(rows: pd.DataFrame, parts: Mapping[str, str]) -> pd.DataFrame:
    """Each part's column in per cent, rounded so that they add up to the rounded risk."""
    known = rows[rows["risk"].notna()] if parts else rows[:0]
    counts = [
        apportioned(each, round(100 * risk)) for risk, *each in known[["risk", *parts]].to_numpy()
    ]
    return pd.DataFrame(counts, known.index, list(parts), float).reindex(rows.index)


def interval_cells(rows: pd.DataFrame, model: RiskModel, threshold: float) -> list[str]:
    """For a list's column. See `SPANS`."""
    return [
        "" if np.isnan(low) else f"{100 * low:.0f}–{high:.0%}{'*' * (low < threshold <= high)}"
        for low, high in rows[list(interval_columns(model))].to_numpy(float).tolist()
    ]


def list_notes(model: RiskModel) -> list[str]:
    """What a reader of the clinic's list must know of the model."""
    schema, notes = model.schema, [parts_doubt(model)]
    if not schema.schedule.repeats:
        notes.append("This model predicts once, so its reasons are as they stood at that time.")
    return list(filter(None, notes))


def _column(listed: PatientList, texts: Mapping[int, str]) -> pd.Series:
    return pd.Series(texts, dtype=str).reindex(listed.table.index, fill_value="")


def reason_text(reason: Reason) -> str:
    text, change = contribution_text(reason.main), reason.yearly_change
    return (
        f"{text}, {'rising' if change > 0 else 'falling'} at {abs(change):.3g} a year"
        if change
        else text
    )


def _change_text(change: Change, row_name: str) -> str:
    variable = change.variable
    if variable.rule == "so_far":
        episodes = variable.table or f"{row_name.capitalize()}s"
        return f"{episodes}: {change.now - change.before:.0f} new"
    if variable.rule == "has":
        return condition_text(variable, change.now, is_news=True)
    if variable.show(change.before) == NONE_YET:
        return f"{variable.bare_name}: {variable.show(change.now)}"
    plain = variable.but(unit="")
    return f"{variable.bare_name} {plain.show(change.before)} → {plain.show(change.now)}"


def _caveats_text(caveats: Sequence[Caveat]) -> list[str]:
    """A sentence for each kind of doubt, so that a missed visit does not fill the page."""
    kinds = dict.fromkeys(one.kind for one in caveats)
    return [_doubt_text([one for one in caveats if one.kind == kind]) for kind in kinds]


def _doubt_text(alike: Sequence[Caveat]) -> str:
    names, several = [one.variable.bare_name for one in alike], len(alike) > 1
    months = sorted({round(one.months_old) for one in alike})
    old = f"{months[0]} to {months[-1]} months old" if months[1:] else f"{months[0]} months old"
    doubt = {
        "outside": "outside the range that the model saw",
        "old": old,
        "expired": f"{old}, and {'count' if several else 'counts'} as missing",
        "missing": "missing",
    }[alike[0].kind]
    if len(names) > _MOST_NAMED and alike[0].kind != "outside":
        names = [*names[: _MOST_NAMED - 1], f"{len(names) - _MOST_NAMED + 1} more"]
    return f"{joined(names)} {'are' if several else 'is'} {doubt}."


def still_right(found: Monitoring) -> Statement:
    metrics = found.metrics
    figures = (
        f"It expected {metrics.mean_risk.value:.1%}, and {metrics.observed_risk.value:.1%} had the event, "
        f"which is {metrics.observed_expected.text()} times as many, or {found.ratio.interval('.2f')} "
        f"allowing for chance in its training cohort too. Its AUC is {metrics.auc.text()}, and its "
        f"calibration slope {metrics.calibration_slope.text()}."
    )
    claim = {
        "too_early": "It is too early to tell",
        "too_low": "Its risks are now too low",
        "too_high": "Its risks are now too high",
        "ranks_badly": "It no longer tells patients apart",
        "faulty": calibration(Verdict(metrics)).claim,
        "holds": "There is no sign that the model has gone wrong",
    }[found.status]
    if found.status != "too_early":
        return Statement(claim, f". {figures}")
    few = f"{counted(found.events, 'patient')} had the event, and about {FEWEST_EVENTS} are needed"
    return Statement(claim, f": {few}. {figures}")
