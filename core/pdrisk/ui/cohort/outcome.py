"""What is to be predicted, and by when: the outcome, its dates, and what each of its values means."""

from contextlib import suppress
from datetime import date

import numpy as np
import streamlit as st

from pdrisk import api
from pdrisk.errors import InputError
from pdrisk.findings import Answers
from pdrisk.intake.checks.unnamed_follow_up import unit_named
from pdrisk.intake.ending_kinds import MOST_STATUSES, kind_by_words
from pdrisk.intake.join import join
from pdrisk.intake.propose import proposed_horizons, proposed_meanings, proposed_treatments
from pdrisk.intake.timing import export_date
from pdrisk.record.outcomes import find_level, has_no_end
from pdrisk.record.spec import DEATH, END, ENDINGS, TEMPORARY, CohortSpec, FileSpec
from pdrisk.support.arrays import rows_by_code
from pdrisk.support.phrases import shortened
from pdrisk.support.plain_text import in_label, in_markdown
from pdrisk.support.time_units import day_number
from pdrisk.tables.lookup import levels_of, positions_among
from pdrisk.tables.table import Column
from pdrisk.ui.caches import once
from pdrisk.ui.cohort.form import SPANS, Form, rules_field, span_or_typed
from pdrisk.ui.widgets import card, some_of

UNSORTED = "unsorted"  # among the answers: the values that have yet to be given a meaning
_MEANINGS = {
    "event": "Event",
    "competing": "Competing",
    "censored": "Censored",
    "still_on": "Still on",
}


def what_and_by_when(form: Form, stored: FileSpec) -> Answers:
    start, columns = form.start, form.columns
    clocks = [name for name, column in columns.items() if column.kind in ("number", "date")]
    with card("What do you want to predict, and by when?"):
        answers = _next_row(form)
        # The rows of a dated table are predicted above, and not through one of its columns.
        own = [
            name
            for name in columns
            if name in start["outcomes"] or name in form.tables[form.timeline].columns
        ]
        outcome = form.choice(
            "Treatment" if form.timeline else "How it ends" if answers["next"] else "Outcome",
            list(
                dict.fromkeys(
                    [
                        *start["outcomes"],
                        *own,
                        *(name for name, one in columns.items() if one.kind != "date"),
                    ]
                )
            ),
            start["outcome"],
            placeholder="Choose",
            help="The column that says what happened to each patient.",
        )
        values, (first, second) = st.container(gap="xxsmall", key="outcome-values"), st.columns(2)
        with first:
            time = form.choice(
                "From" if form.timeline else "Start",
                clocks,
                start["time"],
                help="The date or day of each row, such as the start of PD or an episode.",
            )
        with second:
            end = form.choice(
                "To" if form.timeline else "End of follow-up",
                clocks,
                start["follow_up"],
                help="On the same clock as the start. Without a start, how long follow-up "
                "lasted. Clear it to predict the event whenever it came.",
            )
        answers |= _death_and_stays(form, stored)
        if outcome and columns[outcome].kind == "date" and not form.timeline:
            answers["death"] = outcome
        end = end or (END if answers["death"] or form.timeline else None)
        answers |= {"outcome": outcome, "time": time, "follow_up": end}
        confirmed = isinstance(stored, CohortSpec) and outcome == stored.outcome
        with values:
            if outcome and outcome == answers["death"]:
                st.caption("A date here is the event. A blank is a patient who is still followed.")
            elif outcome:
                answers |= _sorted(form, answers, confirmed)
        return answers | (_by_when(form, stored, answers) if end else {"followed_until": None})


def _next_row(form: Form) -> Answers:
    """The table whose next row is predicted, if any, and the rules for which of its rows count."""
    tables, where = (
        [name for name in form.tables if name not in ("", form.timeline)],
        form.start.get("where", {}),
    )
    if not tables:
        return {"next": None}
    chosen = st.selectbox(
        "Predict",
        ["", *tables],
        format_func=lambda name: f"The next row of {name}" if name else "How follow-up ends",
        help="Choose a table such as Peritonitis to predict each patient's next episode. Every "
        "ending that is the event or competing then rules it out.",
        **form.lasting("next", form.start.get("next") or ""),
    )
    where = {name: rules for name, rules in where.items() if name != form.start.get("next")}
    if chosen:
        before = form.start.get("where", {}).get(chosen, ())
        rules = rules_field(
            form, f"where-{chosen}", form.tables[chosen].columns, before, "Every row counts"
        )
        where = {name: one for name, one in (where | {chosen: rules}).items() if one}
    return {"next": chosen or None, "where": where}


def _death_and_stays(form: Form, stored: FileSpec) -> Answers:
    dates = [
        name
        for name, one in form.columns.items()
        if one.kind == "date" and (name in form.tables[""].columns or name == form.start["death"])
    ]
    answers: Answers = {"death": None}
    if not (form.timeline or form.start["death"] or len(dates) > 2):
        return answers
    first, second = st.columns(2)
    with first:
        answers["death"] = form.choice(
            "Date of death",
            dates,
            form.start["death"],
            help="A death ends any spell that it falls in.",
        )
    if form.timeline:
        given = str(stored.temporary or TEMPORARY)
        answers["temporary"] = second.selectbox(
            "A stay off PD is temporary",
            list(dict.fromkeys([TEMPORARY, "90d", "180d", given])),
            format_func=lambda span: f"Under {span_or_typed(span, 'days')}",
            accept_new_options=True,
            help="A shorter stay is bridged, and a death within it is a death on PD.",
            **form.lasting("temporary", given),
        )
    return answers


def _end_column(form: Form, answers: Answers) -> Column | None:
    """Blank where a timeline or a date of death is to give the ends."""
    if answers["follow_up"] != END:
        return form.columns.get(answers["follow_up"])
    if answers["death"] and not form.timeline:
        return form.columns[answers["death"]]
    return Column.of_dates(END, np.full(len(form.tables[form.timeline]), np.nan))


def _sorted(form: Form, answers: Answers, confirmed: bool) -> Answers:
    """What each value of the outcome means. One that is new, or in unknown words, starts with nothing."""
    column, end = form.columns[answers["outcome"]], _end_column(form, answers)
    codes, levels = levels_of(column)
    if not 0 < len(levels) <= MOST_STATUSES:  # the core refuses it, with its reason
        return {}
    counts = rows_by_code(codes, len(levels)).tolist()
    own_word = not form.timeline and "death" in map(kind_by_words, levels)
    if answers["death"] and not own_word and find_level(levels, DEATH) < 0:
        levels, counts = (
            (*levels, DEATH),
            [*counts, int((~form.columns[answers["death"]].missing).sum())],
        )
    stored = {one: form.start.get(one, ()) if confirmed else () for one in (*ENDINGS, "on_pd")}
    settled = bool(end and (stored["censored"] or stored["still_on"]))
    options = _MEANINGS if end else {"event": "Event", "censored": "No event"}
    if form.timeline:
        options = {"on_pd": "On PD"} | {one: _MEANINGS[one] for one in ENDINGS[:3]}
    if settled:
        start = stored
    elif form.timeline:
        start = proposed_treatments(levels)
    else:
        start = proposed_meanings(column, end, stored if confirmed else None)
        start["event"] = [*start["event"], *levels[len(levels_of(column)[1]) :]]
    # Those that this file lacks stay, for the next one may have them.
    chosen = {
        meaning: [value for value in values if settled and find_level(levels, value) < 0]
        for meaning, values in stored.items()
    }
    for level, rows in zip(levels, counts, strict=True):
        before = next((one for one in options if find_level(tuple(start[one]), level) >= 0), None)
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            st.markdown(f"{in_markdown(shortened(level, 32))} :gray[({rows:,})]", width="stretch")
            meaning = st.segmented_control(
                in_label(level),
                list(options),
                required=True,
                label_visibility="collapsed",
                wrap=False,
                format_func=options.__getitem__,
                **form.lasting(
                    f"value-{column.name}-{level}-{bool(end)}",
                    before if end else before or "censored",
                ),
            )
        chosen.setdefault(meaning or UNSORTED, []).append(level)
    if end:
        st.caption(
            "A competing event, such as a transplant, rules the event out. Censored patients have "
            "left, as by moving away, and could still have had it."
        )
    elif len(levels) > 2:
        st.caption("With no event chosen, each value is predicted as a class of its own.")
    return chosen if end else {"event": chosen["event"]}


def _by_when(form: Form, stored: FileSpec, answers: Answers) -> Answers:
    columns, (first, second) = form.columns, st.columns([3, 2])
    start, end = columns.get(answers["time"]), _end_column(form, answers)
    assert end is not None
    unit, until = "days" if end.kind == "date" else stored.time_unit or unit_named(end), None
    dated = start is not None and start.kind == end.kind == "date"
    if dated and (stored.followed_until or form.timeline or has_no_end(end).mean() > 0.02):
        likely = stored.followed_until or once(
            ("export date", form.key, answers["time"], end.name),
            lambda: _export_date(form, stored, answers),
        )
        until = second.date_input(
            "Date of the export",
            min_value=date(1970, 1, 1),
            format="YYYY-MM-DD",
            help="Patients with a blank end were followed until then.",
            **form.lasting("until", likely),
        )
    duration = (
        end.values if until is None else np.where(has_no_end(end), day_number(until), end.values)
    )
    if start is not None and start.kind == end.kind:
        duration = duration - (
            start.values if len(start.codes) == len(end.codes) else np.nanmedian(start.values)
        )
    if answers.get("on_pd"):
        treatment = columns[answers["outcome"]]
        on_pd = np.append(positions_among(treatment.texts, answers["on_pd"]) >= 0, False)[
            treatment.codes
        ]
        duration = duration[on_pd] if len(on_pd) == len(duration) else duration
    given = (
        form.start.get("horizon")
        if answers["follow_up"] == (form.start["follow_up"] or END)
        else None
    )
    spans = [
        one if isinstance(one, str) else f"{one:g}"
        for one in given or proposed_horizons(duration, unit)
    ]
    with first:
        horizon = some_of(
            "Risk within",
            list(dict.fromkeys([*spans, *(SPANS if unit else ())])),
            format_func=lambda span: span_or_typed(span, unit),
            accept_new_options=True,
            placeholder="Choose, or type such as 18m",
            help="The first is the main one. You can type any, such as 90d, 18m or 4y.",
            **form.lasting(f"horizon-{end.name}", spans),
        )
    return {"horizon": horizon, "followed_until": until}


def _export_date(form: Form, stored: FileSpec, answers: Answers) -> date | None:
    with suppress(InputError):
        roles = {role: answers[role] for role in ("time", "follow_up", "death")}
        roles |= {"outcome": answers["outcome"] or "", "on_pd": answers.get("on_pd", ())}
        # So that no question about the endings stands in the way.
        roles |= {"temporary": TEMPORARY, "censored": (), "still_on": ()}
        spec = CohortSpec(
            **dict(stored)
            | roles
            | {"patient": form.start["patient"], "episodes": form.start["episodes"]}
        )
        return export_date(join(api.stored_export(form.upload), spec))
    return None
