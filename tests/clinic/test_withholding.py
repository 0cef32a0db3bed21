"""A reader with the shared audit, and an integer solver, tries to recover what it withholds."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog

from pdrisk import api
from pdrisk.charts.audit import leaving_figure
from pdrisk.clinic.audit import Audit
from pdrisk.wording import audit as words
from pdrisk.wording.audit import FREE, NEGATIVE, WITHHELD, RateTables
from tests.clinic.test_audit import ROLES
from tests.intake import units

UNITS = [(seed, size) for seed in range(3) for size in (14, 45, 110)]


def with_cultures(people, cultures, days=10):
    rows = people.assign(Onset=people["Began"] + days * units.DAY, Culture=cultures)
    table = {"Peritonitis": rows[["Ref", "Onset", "Culture"]]}
    return Audit(api.read_unit(people, table=table, **ROLES, recorded_from="2018-01-01"))


@cache
def audit_of(seed, size):
    people = units.export(*units.lives(seed, size))[0]
    names, shares = ["Staph", "E. coli", "No growth", "Yeast", None], [0.5, 0.2, 0.2, 0.05, 0.05]
    return with_cultures(people, np.random.default_rng(seed).choice(names, len(people), p=shares))


def recovered(true, hidden, sums):
    """The withheld counts that the rest pin down, or show to be under five. `sums` gives zeros."""
    known = np.array([sums(one.reshape(true.shape)) for one in np.eye(true.size)]).T
    true, hidden = true.ravel(), hidden.ravel()
    bounds = [(min(n, 1), 10_000) if h else (n, n) for n, h in zip(true, hidden, strict=True)]
    found = []
    for cell in np.flatnonzero(hidden):
        low, high = (
            linprog(
                sign * np.eye(len(true))[cell],
                None,
                None,
                known,
                0 * known[:, 0],
                bounds,
                integrality=1,
            ).x[cell]
            for sign in (1, -1)
        )
        if high - low < 0.5 or 0 < true[cell] <= high < 4.5:
            found.append(cell)
    return found


def flow_sums(flow):
    balance = flow[:, 0] + flow[:, 1] - flow[:, 2:].sum(axis=1)
    return [*balance, *(flow[1:, 0] - flow[:-1, -1])]


@pytest.mark.parametrize(("seed", "size"), UNITS)
def test_no_withheld_count_of_the_flow_can_be_recovered(seed, size):
    audit = audit_of(seed, size)
    true = audit.flow.drop(columns="year").to_numpy(float)
    shown = words.flow_table(audit, shared=True).set_index("Year")
    hidden = (shown == WITHHELD).to_numpy()
    assert hidden[(true > 0) & (true < 5)].all() and hidden.any()
    assert recovered(true, hidden, flow_sums) == []

    # Two other figures would each give one more sum.
    sized = ~hidden[:, :2].any(axis=1)
    free = RateTables(audit, audit.rates[0], shared=True).by_year().set_index("Year")[FREE]
    unsized = [one[:4] for one in shown.index[~sized]]
    assert {text for year, text in free.items() if year[:4] in unsized} <= {WITHHELD}
    assert (f"{len(audit.starters)} patients" in words.about_incidence(audit, True)) == sized.all()


@pytest.mark.parametrize(("seed", "size"), UNITS)
def test_no_withheld_count_of_episodes_can_be_recovered(seed, size):
    audit = audit_of(seed, size)
    tables = RateTables(audit, audit.rates[0], shared=True)
    overall, years = tables.by_organism().set_index("Organism"), tables.by_year().set_index("Year")
    episodes = audit.rates[0].by_organism
    names = episodes["organism"].where(
        episodes["organism"].isin(overall.index), "Other, or not recorded"
    )
    true = pd.crosstab(names, episodes["year"], margins=True).reindex(
        index=[*overall.index, "All"], columns=[*range(len(years)), "All"], fill_value=0
    )
    cells = tables.organisms_by_year().set_index("Organism").reindex(columns=years.index)
    cells = cells.astype(object).fillna(WITHHELD)  # the earliest years are not printed
    if NEGATIVE in cells.index:
        cells.loc[NEGATIVE] = cells.loc[NEGATIVE].where(years[NEGATIVE].isin([WITHHELD, "–"]), "")
    total = WITHHELD if (overall["Share"] == WITHHELD).all() else ""
    shown = np.vstack([np.column_stack([cells, overall["Episodes"]]), [*years["Episodes"], total]])
    true, hidden = true.to_numpy(float), shown == WITHHELD
    small = (true > 0) & (true < 5)
    assert hidden[small].all() and small.any()

    def sums(table):
        return [*(table[:-1].sum(axis=0) - table[-1]), *(table[:, :-1].sum(axis=1) - table[:, -1])]

    assert [one for one in recovered(true, hidden, sums) if small.ravel()[one]] == []


def test_the_figure_of_leaving_has_no_point_about_a_handful():
    audit = audit_of(0, 110)
    each = words.shown_incidence(audit, shared=True)
    for one, line in zip(each, leaving_figure(each).data, strict=True):
        few = (one.patients > 0) & (one.patients < 5)
        assert np.isnan(np.array(line.y, float)).tolist() == few.tolist() and few.any()


def test_another_organism_is_withheld_before_the_culture_negative():
    people = units.export(*units.lives(0, 110))[0]
    cultures = np.full(len(people), "Staph", object)
    cultures[:2], cultures[2:10], cultures[10:40] = "Kocuria", "No growth", "E. coli"
    audit = with_cultures(people, cultures)
    shown = RateTables(audit, audit.rates[0], shared=True).by_organism().set_index("Organism")
    assert shown["Episodes"][["E. coli", NEGATIVE]].tolist() == [WITHHELD, "8"]


def test_a_unit_without_an_episode_on_pd_shares_its_zeros():
    people = units.export(*units.lives(0, 110))[0]
    audit = with_cultures(people, "Staph", days=-10)
    assert set(RateTables(audit, audit.rates[0], shared=True).by_year()["Episodes"]) == {"0"}
