"""The sentence for each finding. Like an error's message, it is the same in every interface."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from pdrisk.support.phrases import counted, joined, listed, on_lines, quoted, some
from pdrisk.support.time_units import length_of_time, parse_span

if TYPE_CHECKING:
    from pdrisk.findings import CellFinding, Finding

_FUTURES = {
    "next_time": "when the next episode comes",
    "another": "whether another episode follows",
    "total": "how many rows the patient has in the end",
    "second": "whether the patient ever has a second row",
    "to_come": "how many episodes are still to come",
    "last_time": "when the patient's last episode comes",
}
_PASSED_OVER = {
    "above_names": "above the column names",
    "under_names": "of units or notes under the column names",
    "repeated_names": "repeating the column names",
    "notes": "of notes",
    "totals": "of totals or averages",
}


def cite(cells: "CellFinding") -> str:
    """Such as "2 cells ('x' on line 4, 'y' on line 9)"."""
    examples = (
        f"{quoted(text)} on line {line}" if text else f"line {line}"
        for text, line in zip(cells.texts, cells.lines, strict=True)
    )
    return f"{counted(cells.count, 'cell')} ({some(examples, cells.count)})"


_SET_ASIDE: dict[str, str | Callable[..., str]] = {
    "excluded": "You excluded it.",
    "empty": "It is empty.",
    "constant": "It has the same value for everyone.",
    "patient": "It identifies the patient, whose rows stay together in every split.",
    "identifier": "It identifies a patient or a row, and says nothing about the next patient.",
    "personal": "It is a name or a contact detail, and says nothing about the next patient.",
    "staff": "It names a member of staff. Who cares for a patient means nothing at another unit, "
    "and changes with time.",
    "site_code": "It is the code of a place or a member of staff, and means nothing anywhere else.",
    "centre": "It is the centre. A model that leans on the centre cannot be used at another one.",
    "time": "It is the time at which each prediction is made.",
    "calendar": "It is a calendar date or year. That mostly tells how long a patient could be "
    "followed, and new patients come later than all of these.",
    "follow_up": "It records follow-up or how it ended, which is known only afterwards.",
    "stay": "It is the length of a stay, which is known only once the stay is over.",
    "death": "It records a death or its cause, which is known only afterwards.",
    "risk": "It is a risk of the outcome that was worked out already, not a fact about the patient.",
    "free_text": "It is free text, or has too many different values to learn from.",
    "comparator": "It is an existing score, which is judged beside the model.",
    "latest": "By its name it holds the latest value, which was not known at the prediction.",
    "overwritten": lambda table, column: (
        "It follows "
        f"{f'the later {column!r} in ' * bool(column)}{table!r}{' to the end' * (not column)}, "
        "so it was overwritten as time went by and was not known at the start."
    ),
    "twin": "It says the same as {source!r}.",
    "runs_on": "It counts the time from {source!r} to the end of follow-up or to the export, so it "
    "was not known at the start.",
    "only_after_leaving": "Many who left have the value {level}, and no current patient does, so it "
    "was overwritten as they left.",
    "too_few_results": "Fewer than five patients have it by the time of a prediction.",
    "of_an_episode": "It is a number about one episode, and may be known only once that is over.",
    "recorded_later": "It is filled in only after the baseline visit.",
    "filled_by_outcome": "It is filled in only for patients with one outcome, so it was probably "
    "recorded afterwards.",
    "gives_away": "On its own it gives the outcome away (AUC {auc:.2f}), so it probably restates "
    "the outcome or was recorded afterwards.",
    "time_of_entry": "It gives how long patients could be followed, as a time of entry does. New "
    "patients come later than all of these.",
    "other_event": "It equals {source!r} for many patients and never exceeds it, as the time to "
    "another event does. That is known only afterwards.",
    "ends_at_once": "Everyone with the value {level} had the event almost at once, so it probably "
    "records that event.",
    "staff_in_name": "It is one of several tick boxes that each name a member of staff.",
    "restates": "It restates {source!r}, which is known only afterwards.",
    "restates_with": "With {partner!r} it gives {source!r}, which is known only afterwards.",
    "tells_future": lambda what: (
        f"It tells {_FUTURES[what]}, which is not known at the time of the prediction."
    ),
}
_FLOW: dict[str, str | Callable[..., str]] = {
    "in_file": "Rows in the file",
    "spells": "Spells on PD",
    "before_records": "Before the records are complete, on {date}",
    "enter_late": "Already on PD on {date}, and counted from then",
    "row_repeats": "A second row for a patient's day, counted once",
    "off_pd": "Off PD for the time being",
    "trained_on": "Rows of patients whom the model learned from",
    "later_visit": "Visits after the baseline",
    "no_patient": "Rows without a patient",
    "no_time": "Rows without a time",
    "no_outcome": "No outcome",
    "no_follow_up": "No length of follow-up",
    "after_follow_up": "Rows after the end of follow-up",
    "ends_before_start": "The end is before the start",
    "before_landmark": "No longer followed at the landmark",
    "repeats_patient": "Rows that repeat a patient's spell",
    "after_export": "Started after {date}",
    "not_eligible": "Not eligible: {rule}",
    "eligibility_unknown": "Not known if eligible: no {column}",
    "predictions": lambda every: f"Predictions, one every {length_of_time(*parse_span(every))}",
    "not_after": "Predictions up to {date}",
    "in_table": "Rows in the table",
    "row_of_nobody": "Of nobody in the table of patients",
    "row_undated": "Without a date",
    "row_unnamed": "Without a treatment or a condition",
    "row_end_unreadable": "With an end that is no date",
    "row_backwards": "With an end before the start",
    "row_ruled_out": "Not counted by the rule {rule}",
    "row_after_end": "After the end of follow-up",
    "row_before_start": "Before the start, and used as history",
    "counted": "Rows counted",
    "outcome": "Outcome: {name}",
    "event_by_horizon": "Event by the horizon",
    "competing_first": "Competing event first",
    "event_free": "Reached the horizon without the event",
    "censored_early": "Censored before the horizon, and made up for by weights",
}
_CELLS: dict[str, str | Callable[..., str]] = {
    "ambiguous": "Open to two readings",
    "missing_mark": "A mark for a missing value",
    "unreadable": "Not a {kind}, so blanked",
    "missing_code": "A code for “not known”, so blanked",
    "impossible": "Impossible (outside {limits[0]:.4g} to {limits[1]:g}), so blanked",
    "unusual": "Unusual (outside {limits[0]:.4g} to {limits[1]:g}), and kept",
    "bound": "Read as the number alone",
    "flag": "Read without the laboratory's flag",
    "converted": lambda unit, written="": (
        f"Converted{f' from {written}' if written else ''} to {unit or 'the unit of the rest'}"
    ),
    "scaled": "Multiplied by {factor:g}",
    "respelt": "Read as the usual spelling",
    "same": "Read as {meant!r}",
    "read_as_answer": "Read as the yes or no that it starts with",
    "blank_is_no": "Not ticked, so read as no",
    "filled_down": "Taken from the row above",
    "day_and_month_swapped": "Day and month put back, since a spreadsheet had swapped them",
    "cell_unseen": lambda column, text: (
        f"{column}: {quoted(text)} is a category that the model has not seen, and counts as missing."
    ),
    "cell_rare": lambda column, text: (
        f"{column}: {quoted(text)} is a category that the model has seldom or never seen."
    ),
    "cell_unreadable": lambda column, text: (
        f"{column}: {quoted(text)} is not a number, and counts as missing."
    ),
    "cell_impossible": lambda column, text: (
        f"{column}: {quoted(text)} is impossible, and counts as missing."
    ),
    "cell_beyond": lambda column, text, seen: (
        f"{column}: {quoted(text)} is outside the range that the model saw ({seen})."
    ),
    "row_without_patient": "The episode's patient is not known.",
    "row_without_time": "The episode has no time.",
    "row_lacks": "{column} is missing, as in most of this file.",
    "row_no_figure": lambda why: f"No figure. {why}.",
    "not_started": "The patient had not started yet",
    "no_episode_yet": "The model predicts at an episode, and the patient has had none",
    "landmark_ahead": "The patient has not reached the landmark at which the model predicts",
    "single_prediction": "The model gives one risk, at its own time of prediction, which is past",
    "past_follow_up": "The horizon is past the time for which the model's own patients were followed",
    "has_had_it": "The model predicts the first episode since its own prediction, and that has come",
    "row_silent": "No row of any kind since {date}. Has the patient left?",
    "row_is_empty": "Every predictor is missing.",
}
_NOTES: dict[str, str | Callable[..., str]] = {
    "as_recorded": "{text}",
    "encoding": "Read as {encoding} text. If letters look wrong, choose another encoding.",
    "sheet": "Read sheet {sheet!r}, the only one that looks like a table of patients.",
    "passed_over": lambda why, count, lines, texts: (
        f"Passed over {counted(count, 'row')} {_PASSED_OVER[why]}: "
        + some(
            (f"line {line} ({quoted(text)})" for line, text in zip(lines, texts, strict=True)),
            count,
        )
        + "."
    ),
    "short_rows": lambda count, lines: (
        f"{counted(count, 'row')} ended early; the absent cells are missing: {on_lines(lines, count)}."
    ),
    "renamed": lambda position, repeated, name: (
        f"Column {position} {'repeats an earlier name' if repeated else 'has no name'}, so it is called {name!r}."
    ),
    "missing_marks": lambda cells: f"Read as missing: {cite(cells)}.",
    "both_decimal_marks": "Both the point and the comma were read as decimal marks.",
    "decimal_comma": "The decimal mark is a comma.",
    "thousands_comma": lambda cells: f"The comma sets off thousands in {cite(cells)}.",
    "numbers_as_dates": lambda cells: f"Numbers were read as dates in {cite(cells)}.",
    "date_order": lambda day_first: f"Dates start with the {'day' if day_first else 'month'}.",
    "unit_unfit": "Its values or unit do not fit this variable, so it was left as it is.",
    "unit_open": lambda units: (
        f"It could be in {' or '.join(units)}. State the unit to use its target."
    ),
    "unit_stated": "You stated the unit.",
    "unit_written": "The file states the unit.",
    "unit_only": "Only this unit fits its values.",
    "grouped_by": "Rows with the same {column!r} are taken as one patient's, and stay together.",
    "linked": lambda columns, patients: (
        f"Rows share their {listed(columns)} far more often than chance allows, so they are taken as "
        f"{patients:,} patients, each kept together. If that is wrong, name the column that identifies patients."
    ),
    "copies": "Rows that copy another row: {rows:,}. Each stays with its original in every split.",
    "merged_cells": lambda columns: (
        f"Blank cells of {listed(columns)} were taken from the row above, as merged cells are."
    ),
    "baseline_visits": "{outcome!r} is recorded at a later visit, so each patient's baseline row "
    "gives the predictors.",
    "without_episodes": lambda patients: (
        f"Left out for having no episode: {counted(patients, 'patient')}."
    ),
    "listed_again": lambda count, lines: (
        f"Some patients are listed more than once: {on_lines(lines, count)}. Each episode goes "
        "with the spell that it lies in."
    ),
    "first_row_used": lambda count, lines: (
        f"Some patients are listed more than once: {on_lines(lines, count)}. The first row of each is used."
    ),
    "unmatched": lambda table, lacking, count, lines: " ".join(
        [f"{table} has no row for {counted(lacking, 'patient')}."] * bool(lacking)
        + [f"In {table}, of nobody in the table of patients: {on_lines(lines, count)}."]
        * bool(count)
    ),
    "never_on_pd": lambda patients, table: (
        f"Left out for having no stretch on PD in {table!r}: {counted(patients, 'patient')}."
    ),
    "unclosed": lambda table, count, lines: (
        f"{table}. Never closed, so taken to end as the next row begins: {on_lines(lines, count)}."
    ),
    "overlapping": lambda table, count, lines: (
        f"{table}. Begun before an earlier row had ended, and taken to interrupt it: {on_lines(lines, count)}."
    ),
    "outlasts_death": lambda table, count, lines: (
        f"{table}. Recorded as going on after the date of death, and ended by that death: {on_lines(lines, count)}."
    ),
    "settled_until": "Follow-up ends on {date}, {days:g} days before the export, since a later stop "
    "may yet prove temporary.",
    "relapses": lambda table, rows, labelled, sterile: (
        f"Relapses in {table!r}, {'as labelled' if labelled else 'by the rule of ISPD'}, are no new "
        f"episodes: {counted(rows, 'row')}."
        + (
            ""
            if labelled
            else f" A sterile culture is {repr(sterile) if sterile else 'not recognised'}."
        )
    ),
    "relapses_untold": "{table!r} has no label or organism by which to tell relapses, so each row "
    "is a new episode.",
    "silent_patients": lambda patients: (
        f"On PD by the file, but with no row of any kind for months: {counted(patients, 'patient')}. "
        "Their endings may not have been entered yet."
    ),
    "rows_copied": lambda table, count, lines: (
        f"{table}. Copies of an earlier row, and left out: {on_lines(lines, count)}."
    ),
    "off_pd_now": lambda patients: f"Off PD for now, and not listed: {', '.join(patients)}.",
    "followed_until": lambda date, blank, later: (
        f"Followed until {date}, and still at risk then: "
        + joined(
            [
                f"{counted(count, 'row')} with {what}"
                for count, what in ((blank, "no end"), (later, "a later end"))
                if count
            ]
        )
        + "."
    ),
    "have_left": lambda patients: (
        f"Not listed, since the file shows that they have left: {counted(patients, 'patient')}."
    ),
    "export_date": "The export is taken to be of {date}, when its dates end.",
    "no_alerts_from": "{name!r} gives no alerts, since it needs an answer first. Keep the export "
    "as your unit, or give it to `pdrisk audit`, to be asked.",
    "left_since": lambda patients: (
        f"On the earlier list, and not on this one: {', '.join(patients)}."
    ),
    "earlier_list_unnamed": "{file} does not say what its risks are of. The changes hold only if "
    "it too is of “{title}”.",
    "older_export": "It is of {date}, which is before the stored export of {stored}.",
    "patients_lost": "It lacks {patients:,} of the stored export's {stored:,} patients.",
    "rows_lost": "It lacks {rows:,} of the {stored:,} stored rows of {table!r}.",
    "no_start": lambda count, lines: (
        f"Without a date on which PD began, and so in no rate: {on_lines(lines, count)}."
    ),
    "one_variable": "{column!r} is taken as the first of its results in {table!r}.",
    "baseline_unused": "{column!r} is not used: it does not fit the first results in {table!r}.",
    "table_unused": "{table!r} gives no predictor: too little of it is known by the time of a prediction.",
    "lacks_variables": lambda names: (
        f"This file lacks {listed(names, 12)}, so the model is trained without."
    ),
    "spare_columns": lambda names: (
        f"Not read: {listed(names, 12)}. If the model has one of these under another name, say which."
    ),
    "without_table": "The table {table!r} is absent, so its variables are missing for everyone.",
    "taken_as_competing": lambda column, levels: (
        f"Taken as competing, since the event cannot follow on PD: {listed(levels)} in {column!r}."
    ),
    "taken_as_still_on": lambda column, levels: (
        f"Those with {listed(levels)} in {column!r} have no end date, so they are taken as still on PD."
    ),
    "worked_out_from": lambda column, variables: (
        f"{column!r} is no predictor itself, but is used to work out {joined(list(map(repr, variables)))}."
    ),
    "matched_column": "{written!r} was taken for the model's {column!r}.",
    "mostly_missing": "{column!r} is missing or unrecognised in {share:.0%} of these rows, "
    "against {trained:.0%} in training.",
    "leaving_depends": "Who leaves follow-up early depends on the predictors. So each patient "
    "who left is made up for by others like them, and not by everyone alike.",
    "own_patients": "The model learned from every one of these patients, so this is no test "
    "elsewhere.",
    "trained_earlier": lambda patients: (
        f"The model learned from earlier predictions for {patients or 'none'} of these patients."
    ),
    "may_have_learned": "The model's own data run until {until}, so it may have learned from these "
    "very predictions, which would flatter it. A model file cannot tell.",
    "no_such_value": lambda column, values: (
        f"{column!r} never holds {listed(values)}, so that answer changes nothing. Check its spelling."
    ),
    "seen_before": "The model's own cohort holds {rows:,} of these rows too, which flatters it. "
    "Validate again to leave them out.",
}
_QUESTIONS: dict[str, str | Callable[..., str]] = {
    "ask_sheet": lambda file, sheets: (
        f"{file} has tables on several sheets: {listed(sheets, 30)}. Which holds the patients?"
    ),
    "ask_decimal": lambda cells: (
        f"In column {cells.column!r}, the mark in {cite(cells)} could set off decimals or "
        "thousands. Which is the decimal mark?"
    ),
    "ask_day_first": lambda cells: (
        f"In column {cells.column!r}, the day could be first or second in {cite(cells)}. Which comes first?"
    ),
    "ask_year_first": lambda cells: (
        f"In column {cells.column!r}, the year could be first or last in {cite(cells)}. Where is it?"
    ),
    "ask_type": lambda cells, kind: (
        f"Column {cells.column!r} should hold {kind}s, but not so in {cite(cells)}. What does it hold?"
    ),
    "ask_written_units": lambda cells, unit: (
        f"Column {cells.column!r} mixes units: most is in {unit}, but not {cite(cells)}, and the "
        "factor is not known. What should be done?"
    ),
    "ask_code": "Column {column!r} holds {value} in {rows:,} rows, which stands out from its "
    "other values. Is that a code for “not known”?",
    "ask_two_units": "The values of {column!r} fall into two groups, around {lower:.3g} and "
    "{upper:.3g}. Are they in two units?",
    "ask_spelling": "Column {column!r} holds both {usual!r} and {other!r}. Are they the same?",
    "ask_event": lambda column, levels, spared: (
        f"Column {column!r} holds {listed(levels, 12)}"
        + (", and by its name yes may be the good news" if spared else "")
        + ". Which is the event whose risk you want?"
    ),
    "ask_event_or_censored": "Nearly all of those who were followed longest have {value!r} in "
    "{column!r}, as if it meant censored. Which is the event whose risk you want?",
    "ask_outcome_code": "The outcome {column!r} holds {value!r}. Does that mean that it is not known?",
    "ask_follow_up": "By {column!r}, many patients without the event were followed for less time "
    "than events took. Counting them as spared "
    "would miss about {share:.0%} of the events. By when should the event be predicted?",
    "ask_duration": "Patients with the event have much lower values of {column!r}, as if it were "
    "a time that ended with the outcome. Was it known when you would predict?",
    "ask_horizon": lambda column, longest, unit, given: (
        (
            ""
            if given is None
            else f"Nobody was followed up to the horizon of {length_of_time(*parse_span(given))}. "
        )
        + f"The longest follow-up in {column!r} is {length_of_time(longest, unit)}. By when "
        "should the event be predicted?"
    ),
    "ask_followed_until": "{column!r} is blank in {rows:,} rows without the event, as for "
    "patients who are still followed. What is the date of the export?",
    "ask_ending": lambda column, value, rows, no_end: (
        f"{column!r} holds {value!r} in {counted(rows, 'row')}"
        + (f"{'' if no_end == rows else f', {no_end}'} with no end date" if no_end else "")
        + ", and that ending has no meaning yet. What is it?"
    ),
    "ask_no_reason": lambda column, end, rows, lines: (
        f"{end!r} is filled in for {counted(rows, 'row')} whose {column!r} is blank or says that they "
        f"are still on: {on_lines(lines, rows)}. That bears on every figure. How "
        "should they count?"
    ),
    "ask_incomplete": lambda column, outcome, value, share, lines, rows: (
        f"{column!r} is missing for {share:.0%} of the rows where {outcome!r} is {value!r}: "
        f"{on_lines(lines, rows)}. Leaving out such rows distorts every figure, so it is best to fill "
        "them in. What should be done?"
    ),
    "ask_on_pd": lambda column, levels: (
        f"{column!r} holds {listed(levels, 12)}. Which of these treatments are PD?"
    ),
    "ask_treatment": lambda column, value, rows: (
        f"{column!r} holds {value!r} in {counted(rows, 'row')}, and that treatment has no meaning yet. What is it?"
    ),
    "ask_early_deaths": lambda value, patients, days: (
        f"{counted(patients, 'patient')} died within {days:g} days of changing to {value!r}. That is a "
        "death on PD after a transfer to haemodialysis, but not after a transplant. Which is it?"
    ),
    "ask_late_deaths": "{death!r} is later than {end!r} in {rows:,} rows. If deaths are recorded "
    "for everyone and all of them count, the date of death is the follow-up. Which deaths count?",
    "ask_condition": "Nobody in {table} has {column!r}, which was common in the model's cohort. Does it "
    "have another name?",
    "ask_table_tests": "{table} has several rows on one day, which {column!r} tells apart. "
    "Is each a different test?",
    "ask_recorded_from": "Patients started from {first}, but next to no deaths or other events are recorded "
    "before {date}. Do "
    "the records hold only those who were still on PD then? Their earlier years would make every "
    "risk too low.",
    "ask_table_from": "{series!r} has next to nothing about those who left before {date}, so having "
    "a row in it would give away who stayed. {share:.0%} of the predictions are earlier. Is it "
    "complete only from then?",
    "ask_table_stops": "{series!r} all but stops on {date}, and follow-up runs to {until}. Is it an "
    "older extract?",
    "ask_table_starters": "{series!r} has next to nothing about those who started before {date}, even "
    "if they stayed long after. Does it cover only later patients?",
    "ask_hole": "Next to nothing is recorded in {series!r} between {stops} and {date}, which would "
    "make risks and counts too low. Is that time missing?",
    "ask_endings_stop": "Next to no deaths or other events are recorded after {date}, and "
    "follow-up runs to {until}. Have the "
    "later endings yet to be entered?",
    "ask_silent": "{patients} current patients have had no row of any kind for months, most of them "
    "since after {date}. If they have left, the risks would come out too low. It is best to enter "
    "their endings. What should be done?",
    "ask_same_test": "In {table!r}, {series!r} (from {date}) is hardly ever taken with {other!r}. "
    "Are they one test?",
    "ask_step": lambda series, date, factor, units: (
        f"From {date}, patients' results of {series!r} are {max(factor, 1 / factor):.3g} times "
        f"{'higher' if factor > 1 else 'lower'} than their own earlier ones. Did its "
        f"{'unit' if units else 'assay'} change?"
    ),
    "ask_prefix": lambda table, prefix, rows, lines: (
        f"{counted(rows, 'row')} of {table} name nobody, but would apart from the prefix {prefix!r}: "
        f"{on_lines(lines, rows)}. Are they the same patients?"
    ),
    "ask_test_unit": "{column!r} in {table!r} has values around {median:.3g}, and does not say in "
    "what unit. Its alerts depend on that. Which is it?",
    "ask_new_endings": "{column!r} seems to be about patients who have left, and is not in use. "
    "Does it say {what}?",
    "ask_table_time": "Which column of {table} says when each row was?",
    "ask_table_value": "In {table}, {column!r} seems to name a test on each row. Which column holds its result?",
    "ask_table": "The model needs the dated table {table!r}. Give its file as a table too, or say where it is.",
    "ask_time_unit": "Column {column!r} goes up to {longest:g}, and does not say in what unit. What does it count?",
    "ask_follow_up_unit": lambda column, longer, horizon, unit: (
        f"Follow-up in {column!r} is about {max(longer, 1 / longer):.0f} times "
        f"{'longer' if longer > 1 else 'shorter'} "
        f"than in the model's cohort, whose horizon is {length_of_time(horizon, unit)}. Is it in another unit?"
    ),
    "ask_other_horizon": lambda horizon, unit, given, given_unit: (
        f"The model's horizon is {length_of_time(horizon, unit)}, and it would be judged at "
        f"{length_of_time(given, given_unit)}. Which do you mean?"
    ),
    "ask_column": "{file} has no column {column!r}, which the model needs. Does it have another name?",
    "ask_level": lambda column, value, levels: (
        f"Column {column!r} holds {value!r}, but the model's cohort held {listed(levels, 12)}. What does it mean?"
    ),
    "ask_written_unit": "Column {column!r} is in {written}, but the model needs {needed}. What should be done?",
    "ask_unit": lambda column, median, low, high, units, needed: (
        f"Column {column!r} has values around {median:.4g}, where the model saw {low:.4g} to {high:.4g}"
        + (f" {needed}" if needed else "")
        + f". Is it in {' or '.join(units) or 'another unit'}?"
    ),
}
_ALERTS: dict[str, str | Callable[..., str]] = {
    "alert_result": "{test} {value} on {date}",
    "alert_results": "{test} {value} on {date}, with {other} {other_value}",
    "alert_fall": "{test} {value} on {date}, down from {usual:.3g}",
    "alert_overdue": "No {name} for {months} months",
    "alert_never": "No {name} in {months} months on PD",
    "alert_episode": lambda what, dates: f"{what} on {joined(dates)}",
    "mostly_overdue": "{patients} of the {due} patients who could be due have had no {name} for over "
    "{months} months, so nobody has an alert for it. The export may lack some results.",
}
SENTENCES = _SET_ASIDE | _FLOW | _CELLS | _NOTES | _QUESTIONS | _ALERTS


def sentence(found: "Finding") -> str:
    words = SENTENCES[found.code]
    return words.format(**found.facts) if isinstance(words, str) else words(**found.facts)
