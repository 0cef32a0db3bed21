"""Two properties of the design, on random units."""

import numpy as np
import pandas as pd
import pytest

from pdrisk import api
from tests.intake.units import DAY, cohort_of, export, list_of, lives

SEEDS = range(3)


def as_long(people, bloods, rng):
    long = bloods.melt(["Ref", "Taken"], var_name="Test", value_name="Result")
    return people, long, {}


def shuffled(people, bloods, rng):
    return people.sample(frac=1, random_state=rng), bloods.sample(frac=1, random_state=rng), {}


def respelt(people, bloods, rng):
    shouted = rng.random(len(people)) < 0.3
    people = people.assign(
        Fate=people["Fate"].mask(shouted, people["Fate"].str.upper() + " "),
        Smoker=people["Smoker"].mask(shouted, people["Smoker"].str[0].str.upper()),
        Began=people["Began"].dt.strftime("%d/%m/%Y"),
    )
    return (
        people,
        bloods.assign(Ref=bloods["Ref"].str.lower(), Taken=bloods["Taken"].dt.strftime("%d %b %Y")),
        {},
    )


def with_other_units(people, bloods, rng):
    albumin = bloods["Albumin (g/L)"]
    other = rng.random(len(bloods)) < 0.3
    written = (albumin.astype(str) + " g/L").mask(other, (albumin / 10).astype(str) + " g/dL")
    return people, bloods.assign(**{"Albumin (g/L)": written}), {}


def with_blanks_for_those_still_on(people, bloods, rng):
    return people.assign(Fate=people["Fate"].replace("Dialysing", None)), bloods, {}


def predictions(cohort):
    table = cohort.patients.frame().assign(
        patient=cohort.patients.label,
        time=cohort.patients.time,
        outcome=cohort.outcome,
        weight=cohort.weight,
    )
    return table.sort_values(["patient", "time"], ignore_index=True).sort_index(axis=1)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_unit_gives_one_cohort_and_one_list_however_it_is_written(other_unit_run, seed):
    people, bloods = export(*lives(seed, 150))
    cohort = predictions(cohort_of(people, bloods))
    listed = list_of(other_unit_run, people, bloods).set_index("patient").sort_index()
    assert set(listed.index) == set(people["Ref"][people["Finished"].isna()])
    for rewrite in (as_long, shuffled, respelt, with_other_units, with_blanks_for_those_still_on):
        *tables, answers = rewrite(people, bloods, np.random.default_rng(seed))
        pd.testing.assert_frame_equal(predictions(cohort_of(*tables, **answers)), cohort)
        again = list_of(other_unit_run, *tables, **answers).set_index("patient").sort_index()
        pd.testing.assert_frame_equal(again, listed)


@pytest.mark.parametrize("seed", SEEDS)
def test_nothing_dated_after_a_day_changes_that_days_predictions_or_list(other_unit_run, seed):
    whole = lives(seed, 150)
    day = pd.Timestamp("2021-01-01") + int(np.random.default_rng(seed).integers(900)) * DAY
    then, later = export(*whole, day), export(*whole)
    lists = [list_of(other_unit_run, *one, followed_until=day.date()) for one in (then, later)]
    pd.testing.assert_frame_equal(*lists)
    assert lists[0]["risk"].notna().sum() > 20
    risks = [
        api.predict(
            other_unit_run, people, table={"Bloods": bloods}, followed_until=until
        ).set_index(["patient", "time"])["risk"]
        for (people, bloods), until in ((then, day.date()), (later, "2024-06-30"))
    ]
    pd.testing.assert_series_equal(risks[1].loc[risks[0].index], risks[0])
