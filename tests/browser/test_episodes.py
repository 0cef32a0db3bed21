"""From a patient table and an episode table to one patient's timeline, in Chromium."""

from playwright.sync_api import expect

from pdrisk import api
from pdrisk.storage.workspace import Workspace
from pdrisk.support.phrases import percent, whole_percent
from tests.browser.dashboard import browsing, choose, give, open_screen, press, serving, settle


def upload(page, demo):
    patients, episodes = demo.export().main, next(iter(demo.export().files.values()), None)
    press(page, "Use my own cohort")
    give(page, patients)
    press(page, "Tables")
    expect(page.get_by_text("Its file")).to_be_visible()
    give(page, episodes)
    expect(page.get_by_role("combobox", name="When", exact=True)).to_have_value("Again and again")
    choose(page, "When", "At each episode")
    page.get_by_role("radiogroup", name="transfer").get_by_text("Event", exact=True).click()
    settle(page)
    press(page, "Confirm")
    press(page, "Train a model")


def train(page):
    choose(page, "Model", "LSTM")
    choose(page, "Optimizer", "No tuning")
    page.get_by_text("Quick", exact=True).click()
    settle(page)
    press(page, "Start training")
    expect(page.get_by_role("button", name="See its performance")).to_be_visible()


def test_from_two_tables_to_a_patients_timeline(tmp_path):
    demo = api.demo("pd-peritonitis", 300)
    patient = demo.episodes["Patient ID"].value_counts().index[0]
    with serving(tmp_path / "home") as (_, address), browsing() as page:
        page.goto(address)
        upload(page, demo)
        train(page)
        run = api.open_run(Workspace.default().runs()[0].path)
        order = run.predictions.position.argsort()
        risks = run.predictions.risk[order, 1][run.cohort.patients.label == patient]
        assert run.job.recipe.model == "lstm"
        assert len(risks) == (demo.episodes["Patient ID"] == patient).sum()

        open_screen(page, "Patient")
        page.get_by_placeholder("Search by identifier").fill(patient)
        page.keyboard.press("Enter")
        expect(page.get_by_text(f"{patient} · episode {len(risks)} of")).to_be_visible()
        settle(page)
        timeline = page.locator("[class*=st-key-timeline]")
        expect(timeline.locator(".point")).to_have_count(2 * len(risks))  # risks, then lanes
        expect(timeline).to_contain_text(percent(run.threshold(run.view())))

        timeline.locator(".point").first.click(force=True)  # Plotly's own layer takes the click
        expect(page.get_by_text(f"{patient} · episode 1 of")).to_be_visible()
        expect(page.get_by_test_id("stMetricValue").first).to_have_text(whole_percent(risks[0]))
