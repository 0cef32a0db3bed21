"""Clicks that land while the server is still drawing, and a walk at random over every screen."""

import random
import sys

import pytest
from playwright.sync_api import expect

from pdrisk import api
from pdrisk.api.stored import last_selection
from pdrisk.storage.workspace import Workspace
from pdrisk.training.recipe import Recipe
from pdrisk.ui.navigation import SCREENS
from tests.browser.dashboard import (
    LAGGING,
    at,
    browsing,
    open_patient,
    open_screen,
    press,
    serving,
    settle,
)
from tests.browser.test_main_path import ENDLESS
from tests.browser.test_threshold import click_middle

# Every screen lists the runs before it draws anything else.
SLOWED = """
import time
from pdrisk.api import runs
from pdrisk.cli import main
listed = runs.listed_runs
runs.listed_runs = lambda: (listed(), time.sleep(0.6))[0]
main()
"""
PAUSE = 300  # milliseconds: the server has had the last click, and has yet to answer


@pytest.fixture
def slow():
    """Opens a path of the slowed server, in a home that the test has filled."""
    with (
        browsing() as page,
        serving(Workspace.default().root, [sys.executable, "-c", SLOWED]) as (_, address),
    ):

        def open_at(path):
            page.add_init_script(LAGGING)
            page.goto(at(address, path))
            page.get_by_role("heading", level=1).wait_for()
            settle(page)
            return page

        yield open_at


def at_rest(page):
    page.wait_for_timeout(3 * PAUSE)
    settle(page)


def pick(page, label, option):
    field = page.get_by_role("combobox", name=label, exact=True)
    field.scroll_into_view_if_needed()
    page.wait_for_timeout(PAUSE)  # scrolling closes a list
    field.click()
    page.get_by_role("option", name=option, exact=True).click()


def test_a_second_click_on_a_card_brings_nothing_back_from_the_last_one(slow):
    api.store_demo("pd-cardio")
    page = slow("/train")
    press(page, "Choose I-DBN")
    page.get_by_role("button", name="Chosen I-DBN").wait_for()
    at_rest(page)
    for _ in range(2):
        page.locator(".st-key-preset-default button").click()
        page.wait_for_timeout(PAUSE)
    at_rest(page)
    with page.expect_download() as recipe:
        press(page, "Download recipe")
    assert Recipe.from_file(recipe.value.path()) == Recipe()


@pytest.mark.parametrize("enters", [1, 2])
def test_a_renamed_run_stays_on_screen(enters, slow, binary_run, three_class_run, in_dashboard):
    older, _ = in_dashboard(binary_run), in_dashboard(three_class_run)
    page = slow("/performance")
    page.get_by_role("combobox", name="Run", exact=True).click()
    page.get_by_role("option").last.click()
    at_rest(page)
    press(page, "Rename")
    page.get_by_role("textbox", name="Name").fill("Our model")
    for _ in range(enters):
        page.keyboard.press("Enter")
        page.wait_for_timeout(PAUSE)
    page.get_by_role("radio", name="Usefulness").click()
    at_rest(page)
    assert last_selection().run == older.folder.name and older.folder.given_name() == "Our model"
    expect(page.get_by_text("has been deleted")).to_have_count(0, timeout=1)


def test_stop_is_not_lost_to_the_next_click(slow):
    api.store_demo("pd-cardio")
    page = slow("/train")
    press(page, "Use a saved recipe")
    recipe = {
        "name": "r.json",
        "mimeType": "application/json",
        "buffer": ENDLESS.model_dump_json().encode(),
    }
    page.get_by_test_id("stPopoverBody").locator("input[type=file]").set_input_files(recipe)
    expect(page.get_by_text("10,000 candidates")).to_be_attached()
    page.keyboard.press("Escape")
    at_rest(page)
    press(page, "Start training")
    page.get_by_role("button", name="Stop").wait_for()
    expect(page.get_by_role("radio", name="This run")).to_be_focused()
    press(page, "Stop")
    page.get_by_role("radio", name="New run").click()
    page.get_by_role("button", name="Start training").wait_for()
    assert Workspace.default().runs()[0].should_stop()


def test_a_value_and_its_meaning_are_taken_together(slow, tmp_path):
    demo = api.demo("pd-cardio", 300, 12)
    demo.table.insert(0, "Cause", ["GN", "glomerular", "other"] * 100)
    demo.table.to_csv(path := tmp_path / "cohort.csv", index=False)
    page = slow("/cohort")
    page.locator("input[type=file]").set_input_files(path)
    page.get_by_role("button", name="Read it that way").wait_for()
    at_rest(page)
    for label, option in (("A value in it", "GN"), ("Means", "glomerular")):
        pick(page, label, option)
    press(page, "Read it that way")
    at_rest(page)
    reading = Workspace.default().uploads()[0].spec().reading
    assert (reading.same, reading.missing) == ({"Cause": {"GN": "glomerular"}}, {})


def section(page, name):
    page.get_by_role("radio", name=name).click()


def test_a_click_that_crosses_an_answer_does_not_freeze_the_page(slow):
    """A browser's cache would drop the first section's charts just as they are asked for."""
    api.train(api.stored_cohort(api.store_demo("pd-unit"))[0], model="cox", optimizer="none")
    page = slow("/performance")
    for name in ("All measures", "ROC and calibration", "Usefulness"):
        section(page, name)
        at_rest(page)
    page.evaluate("lag = 2500")
    section(page, "All measures")
    page.wait_for_timeout(2000)
    section(page, "ROC and calibration")
    page.wait_for_timeout(3500)
    at_rest(page)
    assert page.get_by_role("dialog").all_inner_texts() == []
    expect(page.get_by_text("Show the score before recalibration too")).to_be_visible()


@pytest.mark.parametrize("before, after", [("Usefulness", None), (None, "Usefulness")])
def test_a_download_is_given_whatever_is_clicked_around_it(
    before, after, slow, binary_run, in_dashboard
):
    in_dashboard(binary_run)
    page = slow("/performance")
    section(page, "All measures")
    button = page.get_by_role("button", name="Download CSV measures")
    button.wait_for()
    at_rest(page)
    page.evaluate("lag = 4000")
    with page.expect_download() as given:
        if before:
            section(page, before)
            page.wait_for_timeout(4 * PAUSE)
        else:  # the server is busy when the next two clicks come
            page.get_by_test_id("stSidebar").get_by_role("link", name="Performance").click()
        button.click()
        if after:
            section(page, after)
            page.wait_for_timeout(4 * PAUSE)
            section(page, "All measures")  # two drawings end before the browser fetches the file
    assert "Brier score" in given.value.path().read_text(encoding="utf-8")


def test_a_choice_is_kept_on_leaving_at_once_and_the_menu_stays(slow, binary_run, in_dashboard):
    run = in_dashboard(binary_run)
    page = slow("/threshold")
    slider, menu = page.get_by_role("slider"), page.get_by_test_id("stSidebar")
    slider.wait_for()
    at_rest(page)
    shown = float(slider.input_value())
    page.evaluate("lag = 2000")
    section(page, "Per 100")
    slider.press("ArrowLeft")
    page.wait_for_timeout(PAUSE)  # a slider waits for the next key
    menu.get_by_role("link", name="Drivers").click()
    menu.get_by_role("link", name="Performance").click(timeout=1500)
    page.get_by_role("heading", name="How good is the model?").wait_for()
    assert run.threshold(run.view()) == pytest.approx((shown - 0.1) / 100)


def test_a_window_that_was_left_behind_does_not_open_on_coming_back(slow, binary_run, in_dashboard):
    in_dashboard(binary_run)
    page = slow("/threshold")
    square = page.locator(".st-key-threshold-half .bars .point").first
    square.wait_for()
    at_rest(page)
    page.evaluate("lag = 2000")
    click_middle(page, square)
    page.wait_for_timeout(PAUSE)
    open_screen(page, "Apply")
    page.evaluate("lag = 0")
    open_screen(page, "Threshold")
    square.wait_for()
    at_rest(page)
    assert page.get_by_test_id("stDialog").count() == 0
    click_middle(page, square)
    expect(page.get_by_role("dialog")).to_contain_text("Who is in this square?")


def test_a_card_chosen_just_before_start_is_the_one_trained(slow):
    api.store_demo("pd-cardio")
    page = slow("/train")
    page.get_by_role("button", name="Start training").wait_for()
    at_rest(page)
    page.evaluate("lag = 2000")
    press(page, "Choose Plain regression")
    press(page, "Start training")
    page.get_by_role("button", name="See its performance").wait_for()
    assert [one.job().recipe.model for one in Workspace.default().runs()] == ["logistic"]


def test_another_runs_threshold_is_not_set_by_the_slider_that_was_shown(
    slow, binary_run, in_dashboard
):
    older, _ = in_dashboard(binary_run), in_dashboard(binary_run)
    api.set_threshold(older, 0.4, "Ours.")
    page = slow("/threshold")
    page.get_by_role("slider").wait_for()
    at_rest(page)
    page.evaluate("lag = 2500")
    page.get_by_role("combobox", name="Run", exact=True).click()
    page.get_by_role("option").last.click()
    page.wait_for_timeout(2000)
    section(page, "Per 100")
    page.wait_for_timeout(3500)
    at_rest(page)
    assert last_selection().run == older.folder.name and older.threshold(older.view()) == 0.4


def test_a_drawing_that_began_before_a_choice_does_not_undo_it(slow, binary_run, in_dashboard):
    api.store_demo("pd-cardio")
    in_dashboard(binary_run)
    page = slow("/train")
    section(page, "New run")
    page.get_by_role("button", name="Start training").wait_for()
    section(page, "This run")
    page.get_by_role("button", name="See its performance").wait_for()
    at_rest(page)
    page.evaluate("lag = 2500")
    page.get_by_test_id("stSidebar").get_by_role("link", name="Train").click()
    page.wait_for_timeout(2000)
    page.evaluate("lag = 4000")
    section(page, "New run")
    page.wait_for_timeout(2500)  # the first answer has come, and the second has not
    assert page.get_by_role("radio", name="New run").is_checked()


def test_an_answer_outlasts_a_glance_at_another_section(slow):
    api.store_demo("pd-cardio")
    page = slow("/cohort")
    section(page, "The question")
    field = page.get_by_role("combobox", name="Outcome", exact=True)
    field.wait_for()
    at_rest(page)
    assert (answer := field.input_value())
    page.evaluate("lag = 3000")
    section(page, "Table 1")
    page.wait_for_timeout(2500)
    section(page, "The question")
    field.wait_for(state="detached")
    field.wait_for()
    at_rest(page)
    assert field.input_value() == answer


def test_the_first_change_to_a_question_is_kept(slow):
    upload = api.store_demo("pd-unit")
    page = slow("/cohort")
    section(page, "The question")
    page.get_by_role("combobox", name="When", exact=True).wait_for()
    at_rest(page)
    pick(page, "When", "At the start")
    press(page, "Confirm")
    page.get_by_role("combobox", name="When", exact=True).wait_for(state="detached")
    assert upload.spec().every is None


def test_a_kind_is_stated_and_taken_back(slow):
    upload = api.store_demo("pd-cardio")
    page = slow("/cohort")
    section(page, "File")
    page.get_by_role("combobox", name="Read as").wait_for()
    for option, kinds in (("category", ["category"]), ("As the file suggests", [])):
        at_rest(page)
        pick(page, "Read as", option)
        at_rest(page)
        press(page, "Read it that way")  # the browser sends the option's label again
        at_rest(page)
        assert list(upload.spec().reading.kinds.values()) == kinds


def test_the_next_patient_opens_just_after_the_last_is_closed(slow):
    api.store_demo("pd-unit")
    page = slow("/clinic")
    grid, window = page.locator(".st-key-clinic-list .dvn-scroller"), page.get_by_role("dialog")
    grid.wait_for()
    at_rest(page)
    for row in range(3):
        patient = (
            page.locator(".st-key-clinic-list tbody tr td:first-child").nth(row).text_content()
        )
        box = grid.bounding_box()
        page.mouse.move(x := box["x"] + 40, y := box["y"] + 53 + 34 * row, steps=3)
        page.wait_for_timeout(PAUSE)
        page.mouse.click(x, y)
        expect(window).to_contain_text(patient)
        at_rest(page)
        window.get_by_role("button", name="Close").click()


def test_a_row_of_the_sorted_list_opens_its_own_patient(slow, binary_run, in_dashboard):
    run = in_dashboard(binary_run)
    page = slow("/patient")
    page.get_by_test_id("stPopoverButton").filter(has_text="patients").click()
    grid = page.get_by_test_id("stPopoverBody").locator(".dvn-scroller")
    grid.wait_for()
    at_rest(page)
    for y in (18, 88):  # the heading, which sorts by identifier, and the second row
        grid.hover(position={"x": 50, "y": y})
        grid.click(position={"x": 50, "y": y})
        at_rest(page)
    labels = run.cohort.patients.label
    assert labels[last_selection().position] == sorted(labels)[1]


CLICKS = 200
# Sections, filters, switches, folds, panels and downloads. None chooses a run, cohort or patient.
LOOKING = """:is(
  [role=radio], [data-testid=stExpander] summary, [data-testid=stCheckbox] label,
  [data-testid=stPopoverButton], [data-testid=stDownloadButton] button
):visible"""
UNASKED = "[data-testid=stException], [data-testid=stDialog]"


def test_looking_around_at_random_changes_nothing(binary_run, in_dashboard, capfd):
    in_dashboard(binary_run)
    upload, rng = api.store_demo("pd-unit"), random.Random(0)
    run = api.train(api.stored_cohort(upload)[0], model="cox", optimizer="none", jobs=1)
    with serving(Workspace.default().root) as (_, address), browsing() as page:
        page.add_init_script(LAGGING)
        page.goto(at(address, "/cohort"))
        page.get_by_text("Are there enough events?").wait_for()
        settle(page)
        before, spec, screens = last_selection(), upload.spec(), list(SCREENS)
        assert before.run == run.folder.name
        for number in range(CLICKS):
            if number % 9 == 0:
                page.mouse.click(1360, 5)  # closes any panel
                open_screen(page, screen := screens[number // 9 % len(screens)])
                if screen == "Clinic":
                    section(page, "Today's list")
                    page.get_by_role("radio", name="All ").click()
                    open_patient(page, page.locator(".st-key-clinic-list td").first.text_content())
                    page.keyboard.press("Escape")
                    expect(page.get_by_role("dialog")).to_have_count(0)
                page.evaluate(f"lag = {rng.choice([0, 0, 200])}")
            # Found and clicked in one step, whether or not the last click has been answered.
            clicked = (
                page.get_by_test_id("stMain")
                .locator(LOOKING)
                .evaluate_all(
                    """(each, share) => {
                    each = each.filter(one => !one.closest('[class*=st-key-usual], [class*=st-key-outcome]'));
                    const one = each[Math.floor(share * each.length)];
                    one?.click();
                    return one?.innerText;
                }""",
                    rng.random(),
                )
            )
            page.wait_for_timeout(rng.choice([20, 80, 250]))
            assert page.locator(UNASKED).all_inner_texts() == [], f"{screen}: {clicked}"
        settle(page)
    assert last_selection() == before and upload.spec() == spec
    assert len(Workspace.default().runs()) == 2
    assert "Traceback" not in capfd.readouterr().err
