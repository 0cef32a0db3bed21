"""The audit's figures against plain counts and other libraries, and what its documents withhold."""

import io

import numpy as np
import pandas as pd
import pytest
from docx import Document
from scipy.stats import chi2
from sksurv.nonparametric import cumulative_incidence_competing_risks

from pdrisk import api
from pdrisk.clinic.audit import Audit, cumulative_incidence
from pdrisk.errors import InputError
from pdrisk.report.audit import audit_for_word, render_audit
from pdrisk.wording.audit import RateTables
from tests.intake import renal, units

WHOLE = renal.lives()
PEOPLE = units.export(*units.lives())[0]
ROLES = {role: units.ROLES[role] for role in ("patient", "time", "follow_up", "outcome")}
ROLES |= {"followed_until": "2024-06-30", "censored": "Emigrated"}
ROLES |= {"ending_kinds": {"Switched": "transfer", "Graft": "transplant", "Emigrated": "moved"}}


def infections():
    """One on each patient's tenth day, and for some a relapse and then a second organism."""
    first = PEOPLE[["Ref"]].assign(Onset=PEOPLE["Began"] + 10 * units.DAY)
    first["Culture"] = np.resize(["Staph", "No growth", "E. coli", "Staph", None], len(first))
    first.loc[:1, "Culture"] = "Kocuria"
    relapses = first[:30].dropna().assign(Onset=first["Onset"] + 5 * units.DAY)
    twice = first[first["Culture"] == "E. coli"][-6:].assign(Culture="Klebsiella")
    first, relapses = (one[one["Onset"] <= units.TODAY] for one in (first, relapses))
    return first, pd.concat([first, relapses, twice])


def audit_of(people=PEOPLE, **answers):
    return Audit(api.read_unit(people, table={"Peritonitis": infections()[1]}, **ROLES | answers))


def test_a_timelines_rates_are_over_the_days_on_pd(tmp_path):
    rates = api.audit(out=tmp_path, **renal.ROLES | renal.export(WHOLE)).set_index("year")
    rows = WHOLE["timeline"][WHOLE["timeline"]["Therapy"].isin(renal.ROLES["on_pd"])]
    first, after = ((pd.Timestamp(year) - renal.ZERO).days for year in ("2021", "2022"))
    years = (rows["Till"].clip(first, after) - rows["Since"].clip(first, after)).sum() / 365.25
    count = WHOLE["Infections"]["Noted"].between(first, after - 1).sum()
    exact = chi2.ppf([0.025, 0.975], [2 * count, 2 * count + 2]) / 2 / years
    expected = [count, years, count / years, *exact]
    assert rates.loc[2021].tolist()[1:] == pytest.approx(expected)
    assert sorted(one.name for one in tmp_path.iterdir()) == [
        *("alerts.csv", "audit.docx", "audit.html", "rates.csv")
    ]
    api.audit(out=tmp_path, **renal.ROLES | renal.export(WHOLE))  # it may replace its own
    (tmp_path / "rates.csv").write_text("mine")
    with pytest.raises(InputError, match="left as it is"):
        api.audit(out=tmp_path, **renal.ROLES | renal.export(WHOLE))


def test_ispds_figures_leave_out_relapses_and_unrecorded_cultures():
    audit, new = audit_of(), infections()[0]
    tables = RateTables(audit, audit.rates[0])
    place = [one["year"].number for one in tables.years].index(2020)
    _, free, sterile = (one.estimate.value for one in tables.indicators(place))
    own = new[new["Onset"].dt.year == 2020]
    treated = (PEOPLE["Began"] < "2021") & ~(PEOPLE["Finished"] < "2020")
    assert tables.years[place]["episodes"] == len(own)
    assert free == pytest.approx(1 - len(own) / treated.sum())
    assert sterile == pytest.approx((own["Culture"].dropna() == "No growth").mean())
    assert tables.by_organism().set_index("Organism")["Episodes"]["More than one organism"] == "6"


def test_stock_and_flow_add_up_to_plain_counts():
    flow = audit_of().flow
    left = flow[["Death", "Transfer", "Transplant", "Other"]].sum(axis=1)
    assert (flow["opening"] + flow["started"] - left).tolist() == flow["closing"].tolist()
    assert flow["closing"].iloc[-1] == (PEOPLE["Fate"] == "Dialysing").sum()
    switched = PEOPLE["Finished"][PEOPLE["Fate"] == "Switched"].dt.year.value_counts().sort_index()
    assert flow["Transfer"].tolist() == switched.tolist()


def test_cumulative_incidence_is_scikit_survivals():
    rng = np.random.default_rng(0)
    days, cause = rng.integers(1, 900, 300) * 1.0, rng.integers(0, 4, 300)
    times, risks, limits = cumulative_incidence_competing_risks(cause, days, conf_type="log-log")
    at = [60, 120, 200]
    ours = cumulative_incidence(days, cause == 1, cause > 0, times[at])
    assert ours.y == pytest.approx(risks[1, at])
    assert np.array([ours.low, ours.high]) == pytest.approx(limits[1][:, at], abs=1e-3)


def test_the_incidence_of_death_lets_the_other_endings_compete():
    days = (PEOPLE["Finished"].fillna(units.TODAY) - PEOPLE["Began"]).dt.days
    cause = PEOPLE["Fate"].map({"Deceased": 1, "Switched": 2, "Graft": 3}).fillna(0).astype(int)
    times, risks = cumulative_incidence_competing_risks(cause.to_numpy(), days.to_numpy())
    for place, one in enumerate(audit_of().incidence[:2], 1):
        assert one.curve.y[8] == pytest.approx(risks[place, times <= 730.5][-1])


@pytest.mark.parametrize("leavers", [0, 2])
def test_a_list_of_survivors_gives_no_rate_for_the_years_before(leavers):
    last = PEOPLE["Finished"].nlargest(leavers)
    audit = audit_of(PEOPLE[PEOPLE["Finished"].isna() | PEOPLE.index.isin(last.index)])
    assert all(one.number == 2024 for one in audit.rates[0].by_year["year"])
    assert ("Nobody in this export has left" in render_audit(audit)) == (not leavers)


def test_the_documents_name_nobody_and_no_rare_organism():
    audit = audit_of()
    word = Document(io.BytesIO(audit_for_word(audit)))
    cells = [cell.text for table in word.tables for row in table.rows for cell in row.cells]
    assert "Kocuria" in RateTables(audit, audit.rates[0]).organism_rates()
    for text in (render_audit(audit), " ".join([*cells, *(one.text for one in word.paragraphs)])):
        assert "Kocuria" not in text and "Staph" in text and " K0" not in text
    assert not {"1", "2", "3", "4"} & set(cells) and len(word.inline_shapes) == 3


def test_relapses_are_not_counted_as_none_where_no_culture_is_recorded():
    blank = {"Peritonitis": infections()[1].assign(Culture=None)}
    options = {"Peritonitis": {"organism": "Culture"}}
    audit = Audit(api.read_unit(PEOPLE, table=blank, table_options=options, **ROLES))
    assert next(RateTables(audit, audit.rates[0]).notes()).endswith("so each row counts.")
