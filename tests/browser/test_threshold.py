"""One threshold, moved by hand, holds on every screen and in the report."""

import re

from playwright.sync_api import expect

from pdrisk.report.documents import render_report
from pdrisk.storage.workspace import Workspace
from pdrisk.support.phrases import percent
from tests.browser.dashboard import at, browsing, open_screen, serving, settle


def caption(run):
    """Counted here from the held-out risks, at the threshold on disk."""
    risks, threshold = run.predictions.of(1), run.threshold(run.view())
    flagged = risks.risk >= threshold
    missed = risks.event & ~flagged
    return f"At a threshold of {percent(threshold)}: {flagged.sum()} flagged, {missed.sum()} missed"


def click_middle(page, place):
    """Plotly takes clicks on a sheet that lies over its marks."""
    place.scroll_into_view_if_needed()
    box = place.bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, delay=50)


def image_of(page, chart):
    chart.hover()
    with page.expect_download() as image:
        chart.get_by_role("button", name="Download plot").click()
    return image.value.path().read_bytes()


def test_a_moved_threshold_holds_everywhere(binary_run, in_dashboard, tmp_path):
    run = in_dashboard(binary_run)
    with serving(Workspace.default().root) as (_, address), browsing(1024) as page:
        page.goto(at(address, "/threshold"))
        line = page.get_by_text(re.compile("^At a threshold of")).first
        expect(line).to_contain_text(at_youden := caption(run))

        expect(page.get_by_text("Trade-off")).to_be_in_viewport(ratio=1)
        card = page.locator(".st-key-threshold-half")
        squares, room = (
            one.bounding_box()
            for one in (card.locator(".bars"), card.get_by_test_id("stPlotlyChart"))
        )
        assert 200 < squares["width"] <= room["x"] + room["width"] - squares["x"]
        page.set_viewport_size({"width": 1366, "height": 768})

        assert image_of(page, page.get_by_test_id("stPlotlyChart").first).startswith(b"\x89PNG")

        page.get_by_text("On the ROC curve").click()
        roc = page.locator("[class*=st-key-roc] .scatterlayer .trace:has(.point)").first
        click_middle(page, roc.locator(".point").nth(70))
        expect(line).not_to_contain_text(at_youden)
        expect(line).to_contain_text(from_roc := caption(run))
        assert run.view().own_reason == {1: "Picked on the ROC curve."}

        settle(page)
        page.get_by_role("slider").press("PageUp")
        expect(line).not_to_contain_text(from_roc)
        moved = caption(run)
        assert moved != at_youden
        for name in ("Performance", "Patient", "Threshold"):
            open_screen(page, name)
            expect(line).to_contain_text(moved)
            page.reload()
            expect(line).to_contain_text(moved)

        risks = run.predictions.of(1)
        missed = risks.event & (risks.risk < run.threshold(run.view()))
        nearest_miss = run.predictions.position[(risks.risk * missed).argmax()]
        settle(page)
        click_middle(page, page.locator(".st-key-threshold-own .bars .point").nth(1))
        listed = page.get_by_role("dialog")
        expect(listed).to_contain_text(f"{missed.sum()} patients")
        expect(listed.get_by_test_id("data-grid-canvas")).to_be_attached()
        listed.get_by_test_id("stDataFrame").click(position={"x": 60, "y": 50}, delay=100)
        page.wait_for_function("document.title.startsWith('Patient')")
        assert f'"position":{nearest_miss}' in (
            Workspace.default().root / "selection.json"
        ).read_text("utf-8")

        (report := tmp_path / "report.html").write_text(render_report(run), encoding="utf-8")
        page.context.set_offline(True)
        page.goto(report.as_uri())
        expect(line).to_contain_text(moved)
        figures = page.locator("[data-figure]").count()
        expect(page.locator("[data-figure] .plot-container")).to_have_count(figures)
        assert image_of(page, page.locator("[data-figure]").first).startswith(b"\x89PNG")
