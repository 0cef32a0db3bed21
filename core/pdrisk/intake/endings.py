"""What each way of ending means, and whether the endings are complete.

The first file's meanings are proposed from its dates, and stored. Any later value is a question.
"""

from collections.abc import Iterator

import numpy as np

from pdrisk.clinical.lexicon import mentions, says_only
from pdrisk.cohort.schema import Schema
from pdrisk.findings import Answers, Finding, OpenQuestions, Question, ask, finding, question
from pdrisk.intake.checks.values import a_letter_apart
from pdrisk.intake.ending_kinds import RULE_OUT, says_still_on
from pdrisk.intake.outcome import means_not_known
from pdrisk.intake.timing import export_date
from pdrisk.record.join import Joined
from pdrisk.record.outcomes import NO_WORDS, Outcomes, find_level, has_no_end
from pdrisk.record.record import Record
from pdrisk.record.spec import (
    ANY_OTHER,
    BLANK,
    LAST_SEEN,
    NO_REASON,
    NOTHING_FOLLOWS,
    ON_PD,
    STILL_FOLLOWED,
    CohortSpec,
    merged,
)
from pdrisk.record.spells import LAST_SEEN_LATELY
from pdrisk.support.arrays import Bools, Floats
from pdrisk.tables.lookup import value_key
from pdrisk.tables.names import words
from pdrisk.tables.table import Table

_NEARLY_ALL = 0.9
_FEWEST_TO_JUDGE = 5  # rows of a value, for their dates to say what it means
# Endings that are incomplete are left out and listed, unless there are this many:
_FEWEST_INCOMPLETE, _SHARE_INCOMPLETE = 3, 0.05
FROM_A_LAYOUT = {
    NOTHING_FOLLOWS: "censored",
    LAST_SEEN: "censored",
    ON_PD: "still_on",
    STILL_FOLLOWED: "still_on",
}
_WAYS_OF_LEAVING = ("death", "transfer", "transplant", "recovered", "moved")


def settle_endings(
    table: Table, spec: CohortSpec, schema: Schema | None, scoring: bool = False
) -> CohortSpec:
    """The spec with a meaning for each value of the outcome."""
    outcomes, end = Outcomes.read(table, spec), table.columns.get(spec.follow_up or "")
    no_end = has_no_end(end) if end and end.kind == "date" else np.zeros(len(table), bool)
    open_ended = bool(no_end[~outcomes.has_ended].any())
    as_trained = schema and schema.horizon and spec.event == schema.spec.event
    settled, known = as_trained or spec.endings_settled, tuple(spec.endings)
    questions, proposed = [], []
    for place, value in enumerate(outcomes.levels):
        if find_level(known, value) >= 0:
            continue
        if (spec.timeline or spec.death) and value in FROM_A_LAYOUT:
            proposed.append({FROM_A_LAYOUT[value]: [value]})
            continue
        blank = no_end[outcomes.codes == place]
        twin = next((one for one in known if same_ending(value, one)), None)
        stays = looks_still_on(value, blank, open_ended)
        # Naming what is censored in a first file does not put its plainly current patients in doubt.
        unclear = settled and not (stays and blank.all() and not (schema or spec.still_on))
        # It may be one that was too rare for the model to name, and its patients have left.
        if schema and schema.lacks_rare_endings and not blank.any():
            unclear = not (mentions(value, "moved") or (scoring and open_ended))
        meaning: str | None = "still_on" if stays else "censored"
        if not (stays or settled or ANY_OTHER in spec.censored):
            meaning = _first_meaning(place, outcomes, spec)
        unclear = unclear or not meaning or bool(twin) or _is_a_kind_of_event(value, spec)
        if value == BLANK or spec.is_real(spec.outcome, value) or not unclear:
            proposed.append({meaning or "censored": [value]})
        else:
            questions.append(_ask_ending(value, blank, open_ended, twin, spec))
    if questions:
        raise OpenQuestions(*questions)
    found = merged([{"competing": list(spec.competing)}, *proposed])
    return spec.without({"censored": [ANY_OTHER]}).answered(found)


def _first_meaning(place: int, outcomes: Outcomes, spec: CohortSpec) -> str | None:
    """Of a way of leaving that was not named. None if it matters and could mean either.

    To censor those who can no longer have the event would make every risk too high.
    """
    value, kind = outcomes.levels[place], spec.kind_of(outcomes.levels[place])
    if kind == "transfer" and kind in map(spec.kind_of, spec.event):  # as home haemodialysis is
        return None
    if spec.competing and kind != "death":  # the user has sorted the endings, and left this one
        return "censored"
    if kind in RULE_OUT:
        return "competing"
    unnamed = [
        one for one in outcomes.levels if one != BLANK and find_level(tuple(spec.endings), one) < 0
    ]
    rows, events = (outcomes.codes == place).sum(), outcomes.has_event.sum()
    return "censored" if unnamed == [value] or may_be_censored(value, rows, events) else None


def may_be_censored(value: str, rows: int, events: int) -> bool:
    """Without asking: its words say so, or its rows are too few to matter."""
    plain = value_key(value) in NO_WORDS or mentions(value, "moved", "still", "spared")
    return plain or rows < max(_FEWEST_TO_JUDGE, _SHARE_INCOMPLETE * events)


def looks_still_on(value: str, no_end: Bools, open_ended: bool) -> bool:
    """By its rows' lack of an end date, or else by its words."""
    undated = no_end.mean() >= _NEARLY_ALL and not mentions(value, "moved", "withdrew")
    return bool(undated) or says_still_on(value, open_ended)


def same_ending(value: str, known: str) -> bool:
    """As "Died" and "Death" are, but not "Cardiac death" and "Other death"."""
    if mentions(value, "still", "spared") or mentions(known, "still", "spared"):
        return False
    return a_letter_apart(value, known) or any(
        says_only(value, (way,)) and says_only(known, (way,)) for way in _WAYS_OF_LEAVING
    )


def _is_a_kind_of_event(value: str, spec: CohortSpec) -> bool:
    """As "Death - cardiac" may be of "Death", and "Alive without relapse" is not of "Relapse"."""
    own = set(words(value))
    denied = mentions(value, "still", "spared") or own & {"no", "not", "non", "without"}
    return not denied and any(set(words(one)) < own for one in spec.event if one[:1].isalpha())


def _ask_ending(
    value: str, no_end: Bools, open_ended: bool, twin: str | None, spec: CohortSpec
) -> Question:
    likely = None
    if no_end.mean() >= _NEARLY_ALL:
        if (
            len(no_end) >= _FEWEST_TO_JUDGE
            and not twin
            and not mentions(value, "moved", "withdrew")
        ):
            likely = "still_on"
    elif twin:
        likely = spec.endings[twin]
    elif mentions(value, "moved"):
        likely = "censored"
    elif not open_ended and says_still_on(value, open_ended):
        likely = "still_on"
    if likely is None and means_not_known(value):
        likely = "missing"
    choices = meanings_of(value, spec)
    return question(
        about_ending(value, no_end, spec),
        *(choices[meaning] for meaning in sorted(choices, key=lambda meaning: meaning != likely)),
        supported=likely is not None,
    )


def about_ending(value: str, no_end: Bools, spec: CohortSpec) -> Finding:
    return finding(
        "ask_ending", column=spec.outcome, value=value, rows=len(no_end), no_end=int(no_end.sum())
    )


def meanings_of(value: str, spec: CohortSpec) -> dict[str, Answers]:
    return {
        "event": {"event": [*spec.event, value]},
        "competing": {"competing": [*spec.competing, value]},
        "censored": {"censored": [value]},
        "still_on": {"still_on": [value]},
        "missing": {"missing": {spec.outcome: [value]}},
    }


def check_export_date(joined: Joined, outcomes: Outcomes) -> None:
    """Blank ends need the date until which those patients were followed."""
    spec, end = joined.spec, joined.table.columns[str(joined.spec.follow_up)]
    if end.kind != "date" or spec.followed_until:
        return
    no_end, ended = has_no_end(end), outcomes.has_ended
    waiting = no_end & ~ended & (outcomes.codes >= 0)
    named = (
        outcomes.is_open_ended(end)
        and (waiting & outcomes.says_still_on).sum() >= _FEWEST_INCOMPLETE
    )
    if (
        named
        or (waiting.any() and (spec.timeline or spec.death))
        or _more_often(no_end, ~ended & (outcomes.codes >= 0), ended)
    ):
        raise ask(
            finding("ask_followed_until", column=end.name, rows=int(waiting.sum())),
            {"followed_until": export_date(joined).isoformat()},
        )


def check_reasons(
    record: Record, spec: CohortSpec, outcomes: Outcomes, wanted: Bools, learning: bool
) -> None:
    """Leaving out those who left for no stated reason would lose some events, or only survivors."""
    table = record.table
    end = table.columns[str(spec.follow_up)]
    if NO_REASON in (*spec.endings, *spec.reading.missing.get(spec.outcome, ())):
        return
    in_words = np.array([*(says_still_on(value, True) for value in outcomes.levels), True])
    rows = outcomes.unexplained(end, spec) & in_words[outcomes.codes] & wanted
    if rows.sum() < max(_FEWEST_INCOMPLETE, _SHARE_INCOMPLETE * (rows | outcomes.has_ended).sum()):
        return
    choices, lines = meanings_of(NO_REASON, spec), table.lines[rows][:3].tolist()
    about = finding(
        "ask_no_reason", column=spec.outcome, end=end.name, rows=int(rows.sum()), lines=lines
    )
    if end.kind == "date" and outcomes.is_open_ended(end):
        if not learning:  # they have plainly left
            return
        del choices["still_on"]
        raise ask(about, *choices.values(), supported=False)
    # Survivors have an end too. If most of them have a value, a blank is a gap like any other.
    if rows.sum() > ((outcomes.codes >= 0) & ~outcomes.has_ended).sum():
        stop = record.spells.stop
        lately = (
            record.spells.clock.dated
            and (stop[rows] >= np.nanmax(stop) - LAST_SEEN_LATELY).mean() >= _NEARLY_ALL
        )
        raise ask(about, choices.pop("still_on"), *choices.values(), supported=bool(lately))


def check_complete(record: Record, spec: CohortSpec, wanted: Bools, last_record: Floats) -> None:
    """Leaving out the rows that lack a date distorts every risk, if they have one ending."""
    spells, outcomes = record.spells, record.spells.outcomes
    wanted, lacking = wanted & (outcomes.codes >= 0) & ~spells.repeated, np.isnan(spells.length)
    for place, value in enumerate(outcomes.levels):
        own = wanted & (outcomes.codes == place)
        if not _more_often(lacking, own, wanted & ~own):
            continue
        rows = own & lacking
        no_start = np.isnan(spells.start[rows]).mean() > 0.5
        datable = bool(not no_start and np.isfinite(last_record[rows]).mean() >= _NEARLY_ALL)
        about = finding(
            "ask_incomplete",
            column=spec.time if no_start else spec.follow_up,
            outcome=spec.outcome,
            value=value,
            share=float(lacking[own].mean()),
            lines=record.table.lines[rows][:3].tolist(),
            rows=int(rows.sum()),
        )
        ways = ("last-record", "leave-out") if datable else ("leave-out",)
        raise ask(about, *({"incomplete": way} for way in ways), supported=datable)


def _more_often(lacking: Bools, rows: Bools, others: Bools) -> bool:
    """Among these rows than among the others, by enough to matter and by more than chance."""
    count, usual = lacking[rows].sum(), lacking[others].mean() if others.any() else 0
    excess = count - usual * rows.sum()
    chance = 3 * np.sqrt(usual * rows.sum() * (1 + rows.sum() / max(others.sum(), 1)))
    return bool(excess >= max(_FEWEST_INCOMPLETE, _SHARE_INCOMPLETE * rows.sum(), chance))


def proposal_notes(outcomes: Outcomes, spec: CohortSpec, given: CohortSpec) -> Iterator[Finding]:
    """On the meanings that were proposed, and that the values' own words do not bear out."""
    if given.event and (added := [one for one in spec.competing if one not in given.competing]):
        yield finding("taken_as_competing", column=outcomes.name, levels=added)
    if undated := [
        one for one in spec.still_on if one[:1].isalpha() and not mentions(one, "still")
    ]:
        yield finding("taken_as_still_on", column=outcomes.name, levels=undated)
