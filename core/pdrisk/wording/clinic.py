"""The clinic list as a table, and whether the model is still right. All of it is plain text."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from pdrisk.clinic.current import Clinic, Standing
from pdrisk.cohort.patients import Variable
from pdrisk.cohort.values import outside
from pdrisk.evaluate.monitoring import FEWEST_EVENTS, Monitoring
from pdrisk.evaluate.thresholds import BAND_NAMES, DecisionRule, band_of
from pdrisk.explain.explanation import Contribution, PatientExplanation
from pdrisk.explain.shapley import Explainer
from pdrisk.findings import finding
from pdrisk.intake.matching import add_note
from pdrisk.progress import Progress, Stage, silent
from pdrisk.record.facts import SIX_MONTHS, YEAR
from pdrisk.support.arrays import Texts
from pdrisk.support.phrases import counted
from pdrisk.support.time_units import DAYS_IN
from pdrisk.tables.lookup import find_column
from pdrisk.wording.assessment import contribution_text, explained_count
from pdrisk.wording.verdict import Statement

SINCE = "3m"
_MOVES_THE_RISK = 0.005
_MOST_NAMED = 3


def clinic_list(
    clinic: Clinic,
    rule: DecisionRule,
    since: float | str = SINCE,
    show: Sequence[str] = (),
    threshold: float | None = None,
) -> pd.DataFrame:
    """Highest risk first, and those without a figure last. Indexed by place in `clinic.rows`.

    A `threshold` is for the risks on show, and takes the place of the rule's.
    """
    ago = clinic.record.spells.length_of(since)
    before = clinic.standing(ago)
    risk, previous = clinic.risks(clinic.today, rule.event), clinic.risks(before, rule.event)
    judged, judged_before = risk, previous
    if (ruled := clinic.at_rule_horizon) is not clinic:
        judged = ruled.risks(ruled.today, rule.event)
        judged_before = ruled.risks(ruled.standing(ago), rule.event)
    if threshold is None:
        flagged, was_flagged = judged >= rule.threshold, judged_before >= rule.threshold
    else:
        flagged, was_flagged = risk >= threshold, previous >= threshold
    names = [find_column(clinic.record.table, name).name for name in show]
    table = pd.DataFrame(
        {
            "patient": clinic.labels,
            **{f"{name} (file)" if name in _OWN else name: clinic.column(name) for name in names},
            "risk": risk,
            "previous_risk": previous,
            "change": risk - previous,
            "flagged": flagged.astype(int),
            "newly_flagged": (flagged & ~was_flagged).astype(int),
            "band": np.where(
                np.isnan(judged),
                "",
                np.array(BAND_NAMES)[band_of(np.nan_to_num(judged), rule.bands)],
            ),
            "main_reasons": "",
            "what_changed": _what_changed(clinic, before, rule.event),
            "note": _notes(clinic),
        }
    )
    if len(others := clinic.without_episodes):
        note = str(finding("row_no_figure", why=str(finding("no_episode_yet"))))
        blank = dict.fromkeys(table.select_dtypes(exclude="number"), "") | {
            "flagged": 0,
            "newly_flagged": 0,
        }
        table = pd.concat(
            [table, pd.DataFrame(blank | {"patient": others, "note": note})], ignore_index=True
        )
    return table.sort_values("risk", ascending=False, kind="stable")


_OWN = (
    "patient",
    "risk",
    "previous_risk",
    "change",
    "flagged",
    "newly_flagged",
    "band",
    "main_reasons",
    "what_changed",
    "note",
)


def with_clinic_reasons(
    table: pd.DataFrame, clinic: Clinic, event: int, progress: Progress = silent
) -> pd.DataFrame:
    """What raises the risk most, for the top of the list."""
    top, today = table.index[table["risk"].notna()][: explained_count(clinic.model)], clinic.today
    if not len(top):
        return table
    texts = pd.Series("", table.index)
    # Where the prediction is past, each patient's risk counts from a time of their own.
    for done, (waited, places) in enumerate(groups := pd.Series(top).groupby(today.waited[top])):
        progress(Stage(name="Explaining", share=done / len(groups)))
        values = Explainer(clinic.model.having_waited(waited), event).reasons(
            today.patients,
            today.position[places],
            progress=progress if len(groups) == 1 else silent,
        )
        texts[places] = [_raised_by(PatientExplanation.of(values, k)) for k in range(len(places))]
    return table.assign(main_reasons=texts)


def _raised_by(explanation: PatientExplanation) -> str:
    together: dict[tuple[str, str], list[Contribution]] = {}
    for one in explanation.reasons:
        if one.variable:
            together.setdefault(one.variable.source, []).append(one)
    totals = [(sum(one.contribution for one in parts), parts) for parts in together.values()]
    texts = []
    for total, parts in sorted(totals, key=lambda pair: -pair[0])[:_MOST_NAMED]:
        rules = {
            one.variable.derivation.rule: one
            for one in parts
            if one.variable and one.variable.derivation
        }
        main, change = max(parts, key=lambda one: one.contribution), rules.get("change")
        # A change is told from the result that it led to.
        text = contribution_text(rules.get("latest", main) if main is change else main)
        told = main is change and "latest" not in rules
        if change and not told and change.contribution > total / 4 and abs(change.value) > 0:
            text += f", {'up' if change.value > 0 else 'down'} {abs(change.value):.3g} in a year"
        texts += [text] * (total >= _MOVES_THE_RISK)
    return "; ".join(texts)


def _what_changed(clinic: Clinic, before: Standing, event: int) -> list[str]:
    """The new results and episodes that move each risk most, found by putting each back as it was."""
    today, variables = clinic.today, clinic.model.schema.variables
    now, then, risk = (
        today.patients.values[today.position],
        before.patients.values[before.position],
        clinic.risks(today, event),
    )
    sources = [one.source for one in variables]
    found: list[list[tuple[float, str]]] = [[] for _ in risk]
    for place, variable in enumerate(variables):
        differs = (
            (before.withheld == "") & ~np.isnan(now[:, place]) & (now[:, place] != then[:, place])
        )
        if (
            variable.derivation and variable.derivation.rule not in ("latest", "so_far")
        ) or not differs.any():
            continue
        together = np.flatnonzero([source == sources[place] for source in sources])
        values = today.patients.values.copy()
        values[np.ix_(today.position, together)] = then[:, together]
        effect = np.abs(
            risk
            - clinic.risks(replace(today, patients=replace(today.patients, values=values)), event)
        )
        counts = bool(variable.derivation and variable.derivation.rule == "so_far")
        for row in np.flatnonzero(
            differs & ((effect >= _MOVES_THE_RISK) | counts) & ~np.isnan(risk)
        ):
            found[row].append(
                (effect[row], _change(variable, then[row, place], now[row, place], counts))
            )
    return [
        "; ".join(text for _, text in sorted(each, reverse=True)[:_MOST_NAMED]) for each in found
    ]


def _change(variable: Variable, then: float, now: float, counts: bool) -> str:
    if counts:
        return f"{variable.table or variable.name.removesuffix(' so far')}: {now - then:.0f} new"
    plain = variable.but(unit="")
    return f"{variable.bare_name} {plain.show(then)} → {plain.show(now)}"


def _notes(clinic: Clinic) -> Texts:
    """Results that are old, missing or beyond what the model saw, or else why there is no figure."""
    today, schema = clinic.today, clinic.model.schema
    patients, notes = (
        today.patients.take(today.position),
        clinic.new.notes[today.patients.row[today.position]].copy(),
    )
    for (variable, values), summary in zip(patients.columns(), schema.summaries, strict=True):
        rule, name = variable.derivation, variable.bare_name
        if (
            rule is None
            or rule.rule not in ("latest", "elapsed")
            or variable.kind != "number"
            or variable.name in schema.unused
        ):
            continue
        add_note(
            notes,
            outside(values, (summary.low, summary.high)),
            f"{name} is outside the range that the model saw.",
        )
        if (rule.table, rule.column) in clinic.history.records:
            age = clinic.history.known((rule.table, rule.column), patients).since_last
            for months in np.unique((age[age > SIX_MONTHS] / DAYS_IN["months"]).round()):
                rows = (age > SIX_MONTHS) & ((age / DAYS_IN["months"]).round() == months)
                add_note(notes, rows & (age <= YEAR), f"{name} is {months:.0f} months old.")
                add_note(
                    notes,
                    rows & (age > YEAR),
                    f"{name} is {months:.0f} months old, and counts as missing.",
                )
            add_note(notes, np.isnan(age), f"{name} is missing.")
    withheld = today.withheld != ""
    notes[withheld] = [str(finding("row_no_figure", why=why)) for why in today.withheld[withheld]]
    return notes


def still_right(found: Monitoring) -> Statement:
    metrics = found.metrics
    figures = (
        f"It expected {metrics.mean_risk.value:.1%}, and {metrics.observed_risk.value:.1%} had the event, "
        f"which is {found.ratio.text()} times as many. Its AUC is {metrics.auc.text()}."
    )
    claim = {
        "too_early": "It is too early to tell",
        "too_low": "Its risks are now too low",
        "too_high": "Its risks are now too high",
        "ranks_badly": "It no longer tells patients apart",
        "holds": "There is no sign that the model has gone wrong",
    }[found.status]
    few = (
        f": {counted(found.events, 'patient')} had the event, and about {FEWEST_EVENTS} are needed"
        * (found.status == "too_early")
    )
    return Statement(claim, f"{few}. {figures}")
