"""From a file to one patient's reasons, in Chromium, with a real server and worker."""

import pytest
from playwright.sync_api import expect

from pdrisk import api
from pdrisk.storage.workspace import Workspace
from pdrisk.training.presets import make_recipe
from pdrisk.training.recipe import Recipe
from tests.browser.dashboard import browsing, choose, open_screen, press, serving, settle
from tests.conftest import PUBLIC_DATA

# Any effort on the form could end between two redraws of a fast computer.
ENDLESS = Recipe(model="network", optimizer="qsao", effort="thorough", candidates=10_000)
LIVE_CURVE = ".st-key-live-search[data-stale=false]"


@pytest.fixture
def cohort_file(tmp_path):
    """Its path, its outcome and its number of rows."""
    if PUBLIC_DATA.is_dir():
        return PUBLIC_DATA / "cleveland.csv", "disease", 303
    demo, path = api.demo("pd-cardio", 400, 12), tmp_path / "cohort.csv"
    path.write_bytes(demo.export().main.data)
    return path, demo.spec.outcome, 400


def upload(page, path, outcome):
    press(page, "Use my own cohort")
    page.locator("input[type=file]").set_input_files(path)
    choose(page, "Outcome", outcome)
    press(page, "Confirm")
    press(page, "Train a model")


def see_the_curve_grow(page, times):
    """The Stop button is there only while the run is unfinished."""
    seen = 0
    for _ in range(times + 1):
        seen = page.wait_for_function(
            """([curve, seen]) => {
                const points = document.querySelectorAll(`${curve} .point`).length;
                return points > seen && points;
            }""",
            arg=[LIVE_CURVE, seen],
        ).json_value()
    expect(page.get_by_role("button", name="Stop")).to_be_visible()


def watch_reload_and_stop(page):
    press(page, "Use a saved recipe")
    recipe = ENDLESS.model_dump_json().encode()
    page.get_by_test_id("stPopoverBody").locator("input[type=file]").set_input_files(
        {"name": "recipe.json", "mimeType": "application/json", "buffer": recipe}
    )
    expect(page.get_by_text("10,000 candidates")).to_be_attached()
    page.keyboard.press("Escape")
    press(page, "Start training")
    see_the_curve_grow(page, times=2)
    expect(page.locator(LIVE_CURVE).first).to_be_in_viewport(ratio=1)
    page.reload()
    see_the_curve_grow(page, times=1)
    press(page, "Stop")
    expect(page.get_by_text("It was stopped")).to_be_visible()


def train_to_the_end(page):
    page.get_by_text("New run").click()
    choose(page, "Model", "Neural network")
    choose(page, "Optimizer", "Quartile snow ablation")
    page.get_by_text("Quick", exact=True).click()
    settle(page)
    press(page, "Start training")
    expect(page.get_by_text("Is the model learning?")).to_be_visible()
    page.reload()
    press(page, "See its performance")


def download_while_typing(page):
    page.get_by_text("Type in a new patient").click()
    expect(page.get_by_text("The risk appears below")).to_be_visible()
    settle(page)
    age, risk = page.get_by_role("textbox", name="Age"), page.get_by_test_id("stMetricValue")
    age.fill("45")
    age.press("Enter")
    before = risk.inner_text()
    settle(page)
    age.fill("70")
    with page.expect_download() as summary:
        press(page, "Download a one-page summary")
    expect(risk).not_to_have_text(before)
    assert f'<p class="risk">{risk.inner_text()}</p>' in summary.value.path().read_text("utf-8")


def test_from_a_file_to_a_patients_waterfall(cohort_file, tmp_path):
    path, outcome, rows = cohort_file
    with serving(tmp_path / "home") as (_, address), browsing() as page:
        page.goto(address)
        upload(page, path, outcome)
        watch_reload_and_stop(page)
        train_to_the_end(page)
        recipes = [folder.job().recipe for folder in Workspace.default().runs()]
        assert recipes == [make_recipe(model="network", optimizer="qsao", effort="quick"), ENDLESS]

        for question in ("tell-patients-apart", "risks-be-believed"):  # ROC and calibration
            expect(page.locator(f"[class*={question}] .js-line").first).to_be_attached()

        open_screen(page, "Threshold")
        for rule in ("half", "youden"):
            cells = page.locator(f".st-key-threshold-{rule} .bartext")
            expect(cells).to_have_count(4)
            counts = [cell.locator(".line").first.text_content() for cell in cells.all()]
            assert sum(int(count.strip("\u200b")) for count in counts) == rows

        open_screen(page, "Patient")
        waterfall = page.locator(".st-key-waterfall")
        expect(waterfall).to_contain_text("This patient")
        expect(waterfall.locator(".bars .point").nth(2)).to_be_attached()
        download_while_typing(page)
