"""How the records became spells, outcomes and predictors. `[@key]` cites one of the references."""

from collections.abc import Sequence
from datetime import date

from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.describe import late_entry, months_on_pd, patients_with
from pdrisk.cohort.patients import Variable
from pdrisk.cohort.schema import FEWEST_PATIENTS
from pdrisk.record.dated import REGIMEN
from pdrisk.record.spec import CohortSpec
from pdrisk.support.phrases import counted, joined
from pdrisk.support.time_units import length_of_time
from pdrisk.tables.lookup import find_names, value_key
from pdrisk.wording.risks import in_quotes, long_date, row_rules


def definitions(cohort: Cohort) -> list[str]:
    """What a reader of the figures must know, in paragraphs. A plain table of patients has none."""
    each = (
        spells(cohort),
        date_of_death(cohort.spec),
        next_episode(cohort),
        entry(cohort),
    )
    return list(filter(None, each))


def spells(cohort: Cohort) -> str:
    spec = cohort.spec
    if not spec.timeline:
        return ""
    said = [
        f"Spells on PD were worked out from the table “{spec.timeline}”, in which "
        f"{_regimens(cohort)} counted as PD. A spell ended with the treatment that followed it"
        + (f", or at the date in “{spec.death}”." if spec.death else ", or with a death."),
        "A return to PD began another spell.",
    ]
    if spec.temporary_days:
        span = _temporary(spec)
        said[1:] = [
            f"A stay off PD of under {span} did not end a spell, and no prediction was made during "
            "it. A later return to PD began another spell. Lan and others (2016) propose 30 and "
            "180 days for this limit [@timeline].",
            f"A death less than {span} after PD stopped, as after a transfer, counted as a death on "
            "the day that it stopped, unless a transplant came between.",
        ]
        if spec.settled_until:
            said.append(
                f"For everyone, follow-up ended {span} before the export, on "
                f"{long_date(spec.settled_until)}, since a later stop might yet prove temporary."
            )
    return " ".join(said)


def _temporary(spec: CohortSpec) -> str:
    return length_of_time(spec.temporary_days, "days")


def _regimens(cohort: Cohort) -> str:
    """Only those that enough patients are known to have had are named."""
    on_pd = cohort.spec.on_pd
    common = {
        value_key(level)
        for variable, values in cohort.patients.columns()
        if variable.source == (cohort.spec.timeline, REGIMEN)
        for place, level in enumerate(variable.levels)
        if patients_with(cohort, values == place) >= FEWEST_PATIENTS
    }
    named = [f"“{one}”" for one in on_pd if value_key(one) in common or len(on_pd) == 1]
    if others := len(on_pd) - len(named):
        named.append(counted(others, "other treatment" if named else "treatment"))
    return joined(named)


def date_of_death(spec: CohortSpec) -> str:
    if spec.timeline or not spec.death:
        return ""
    alone = spec.outcome == spec.death
    said = (
        "A patient without a date of death was taken to be alive for as long as they were followed."
        if alone
        else f"A date of death in “{spec.death}” ended follow-up, whatever else was recorded."
    )
    if not spec.temporary_days:
        return said
    return (
        f"{said} A death less than {_temporary(spec)} after "
        f"{'the end of follow-up' if alone else 'a transfer'} counted as a death on that day."
    )


def next_episode(cohort: Cohort) -> str:
    spec = cohort.spec
    if not spec.next:
        return ""
    options, said = spec.options_of(spec.next), []
    if rules := row_rules(cohort, spec.next):
        said.append(f"Only episodes with {rules} counted.")
    if options.relapse:
        said.append(f"A relapse, as labelled in “{spec.next}”, was no new episode.")
    elif options.by_organism:
        said.append(
            "A relapse was no new episode: one within four weeks of the end of treatment, with the "
            "same organism or with one sterile culture. Treatment without a recorded end was taken "
            "to last two weeks."
        )
    said.append("An episode on the day of a prediction was history, and not its outcome.")
    said.append(
        f"After an episode, the patient was at risk again at each later {cohort.row_name}."
        if cohort.schedule.repeats
        else "Only the first episode after the prediction counted."
    )
    return " ".join(said)


def entry(cohort: Cohort) -> str:
    days = [
        step.what.facts["date"]
        for step in cohort.findings.flow
        if step.what.code in ("before_records", "enter_late")
    ]
    if not days:
        return ""
    complete = (
        f"The records were complete only from {long_date(date.fromisoformat(days[0]))}, so no "
        "earlier prediction was made."
    )
    if not late_entry(cohort):
        return complete
    return f"{complete} Patients who were already on PD on that day {counted_from_then(cohort)}."


def counted_from_then(cohort: Cohort) -> str:
    true_time = ", with their true time on PD" if months_on_pd(cohort) is not None else ""
    return f"counted from then{true_time}"


def corrections(cohort: Cohort) -> list[str]:
    """What was done to dated tables before any predictor was drawn from them."""
    spec = cohort.spec
    said = [
        f"Results under “{name}” were merged with “{meant}”, as one test."
        for name, meant in spec.same_test.items()
    ]
    for test, factors in spec.scale.items():
        for period, factor in factors.items():
            way, day = period.split()
            said.append(
                f"Results of “{test}” {way} {long_date(date.fromisoformat(day))} were multiplied "
                f"by {factor:g}, to allow for a change of unit or assay."
            )
    for table in spec.tables:
        if table != spec.next and (rules := row_rules(cohort, table)):
            said.append(f"In “{table}”, only rows with {rules} counted.")
    return said


def conditions(cohort: Cohort, offered: Sequence[Variable]) -> str:
    tables = dict.fromkeys(one.table for one in offered if one.rule == "has")
    if not tables:
        return ""
    said = (
        f"Each common condition or medicine in {in_quotes(list(tables))} was a yes or no on the "
        "day of the prediction, from its date until any recorded end."
    )
    if any(cohort.spec.options_of(table).names == "icd" for table in tables):
        said += (
            " ICD codes were grouped as in Quan and others (2005) [@conditions], and any other "
            "code by its first three characters."
        )
    return said


def computed_scores(cohort: Cohort) -> str:
    """The only score that is no column of the file is Charlson's."""
    given = find_names(cohort.spec.comparator, cohort.comparators).values()
    return " ".join(
        f"“{name}” was no column of the file: it was worked out from the ICD codes known at each "
        "prediction, with the groups of Quan and others (2005) [@conditions], Charlson's original "
        "weights and no points for age."
        for name in cohort.comparators
        if name not in given
    )
