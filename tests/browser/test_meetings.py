"""Two meetings with a restart between them, and the page for information governance."""

import re

from playwright.sync_api import expect

from pdrisk import api
from pdrisk.storage.workspace import Workspace
from pdrisk.tables.source import Source
from tests.browser.dashboard import at, browsing, give, open_patient, press, serving, settle
from tests.ui.test_unit import JUNE, MARCH, current, workbook


def test_a_plan_is_there_at_the_next_meeting(tmp_path):
    with browsing() as page:
        with serving(tmp_path) as (_, address):
            page.goto(at(address, "/clinic"))
            give(page, Source(*workbook(MARCH)[:2]))
            press(page, "Keep it as my unit")
            patient = min(current(MARCH) & current(JUNE))
            open_patient(page, patient)
            page.get_by_label("Plan").fill("See *at* home")
            press(page, "Mark as reviewed")
            expect(page.get_by_text("Meeting saved")).to_be_visible()
        with serving(tmp_path) as (_, address):
            page.goto(at(address, "/clinic"))
            press(page, "Add this month's export")
            give(page, Source(*workbook(JUNE)[:2]))
            press(page, "Keep it")
            expect(page.get_by_text("against the meeting of")).to_be_visible()
            open_patient(page, patient)
            expect(page.get_by_role("dialog")).to_contain_text("See *at* home")
            page.keyboard.press("Escape")
            page.get_by_role("radio", name="Alerts").first.click()
            settle(page)
            expect(page.get_by_role("dialog")).to_have_count(0)


def test_clinic_and_patient_and_the_summary_give_one_dated_risk():
    upload = api.store_demo("pd-unit")
    run = api.train(api.stored_cohort(upload)[0], model="cox", optimizer="none", jobs=1)
    listed = api.clinic(run, api.stored_export(upload), reasons=False)
    patient, risk = listed.iloc[7][["patient", "risk"]]
    with serving(Workspace.default().root) as (_, address), browsing() as page:
        page.goto(at(address, "/clinic"))
        open_patient(page, patient)
        figure = page.get_by_test_id("stMetricValue").first
        expect(figure).to_have_text(f"{risk:.0%}")
        expect(page.get_by_role("dialog")).to_contain_text("from 31 Dec 2023")
        with page.expect_download() as given:
            press(page, "Download a one-page summary")
        summary = given.value.path().read_text(encoding="utf-8")
        assert f'<p class="risk">{risk:.0%}</p>' in summary and "31 Dec 2023" in summary
        press(page, "Open on Patient")
        page.get_by_role("heading", name="What if something were different?").wait_for()
        expect(page.get_by_role("heading", name=patient)).to_be_visible()
        expect(figure).to_have_text(f"{risk:.0%}")


def test_the_governance_page_has_the_runs_figures_on_two_sides_at_most(unit_run, tmp_path):
    api.governance(unit_run, tmp_path / "page.html")
    with browsing() as page:
        page.goto((tmp_path / "page.html").as_uri())
        expect(page.locator("body")).to_contain_text(f"AUC {unit_run.metrics['auc']:.2f}")
        sides = re.findall(rb"/Type\s*/Page\b", page.pdf(prefer_css_page_size=True))
    assert 1 <= len(sides) <= 2
