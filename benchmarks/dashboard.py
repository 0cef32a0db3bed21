"""The dashboard in Chromium at 7,539 x 139, against a click on an empty Streamlit page."""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from unittest.mock import patch

import psutil

from benchmarks.timing import memory_watch, synthetic, timed
from pdrisk import api
from pdrisk.storage.workspace import Workspace
from tests.browser.dashboard import browsing, open_screen, press, serving, settle

EMPTY = 'import streamlit as st, time\nst.button("Go")\nst.caption(time.time())\n'
# From the user's release of a button or key until the next frame after every element has changed.
STOPWATCH = """selectors => {
  const read = () => selectors.map(selector => document.querySelector(selector))
    .map(one => one?.width || one?.textContent);  // a list is drawn on a canvas
  const before = read();
  window.seconds = new Promise(done => ["pointerup", "keydown"].forEach(event =>
    document.addEventListener(event, () => {
      const start = performance.now();
      const look = () => requestAnimationFrame(
        read().every((text, place) => text && text !== before[place])
          ? () => done((performance.now() - start) / 1000) : look);
      look();
      setTimeout(() => done(NaN), 20000);
    }, {once: true, capture: true})));
}"""
# For each screen, something that is drawn last among what a user sees first.
DRAWN = {
    "Performance": ".legend2",
    "Threshold": ".st-key-threshold-youden .barlayer",
    "Drivers": ".st-key-importance .ytick",
    "Patient": ".st-key-waterfall .ytick",
    "Apply": "[data-testid=stFileUploader]",
}
OWN_MATRIX = ".st-key-threshold-own .barlayer"
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def reaction(page, act, *selectors: str) -> float:
    page.evaluate(STOPWATCH, selectors)
    act()
    seconds = page.evaluate("seconds")
    settle(page)
    page.wait_for_timeout(300)
    return seconds


def say(what: str, seconds: list[float], unit: float) -> None:
    median = statistics.median(seconds)
    print(f"{what:44} {median:6.3f} s  {median / unit:4.1f}x", flush=True)


def empty_click() -> float:
    script = Path(Workspace.default().root, "empty.py")
    script.write_text(EMPTY, encoding="utf-8")
    private = ["--server.address=127.0.0.1", "--browser.gatherUsageStats=false"]
    command = [sys.executable, "-m", "streamlit", "run", script, *private]
    with (
        serving(Workspace.default().root, command, "--server.port", **QUIET) as (_, address),
        browsing() as page,
    ):
        page.goto(address)
        page.get_by_test_id("stCaptionContainer").wait_for()
        clicks = [
            reaction(page, lambda: press(page, "Go"), "[data-testid=stCaptionContainer]")
            for _ in range(11)
        ]
    return statistics.median(clicks)


def demos() -> None:
    """Each on a new server, clicked once the visitor has had ten seconds to read Home."""
    torch, _ = timed(lambda: subprocess.run([sys.executable, "-c", "import torch"], check=True), 3)
    print(f"A bare `import torch`: {torch:.2f} s")
    for place, name in enumerate(("pd-unit", "pd-cardio", "pd-peritonitis")):
        with (
            serving(Workspace.default().root / name, **QUIET) as (server, address),
            browsing() as page,
        ):
            page.goto(address)
            button = page.get_by_role("button", name="Train this demo").nth(place)
            button.wait_for()
            page.wait_for_timeout(10_000)
            with memory_watch(psutil.Process(server.pid)) as peak:
                started = time.perf_counter()
                button.click()
                page.locator("[class*=st-key-live] .point").first.wait_for(state="attached")
                say(
                    f"{name}: click to the first curve point",
                    [time.perf_counter() - started],
                    torch,
                )
                page.get_by_role("button", name="See its performance").wait_for()
                print(f"{name}: finished in {time.perf_counter() - started:.1f} s, {peak():.1f} GB")


def screens(empty: float) -> None:
    api.train(synthetic(7539, 139)[0], effort="quick")
    with serving(Workspace.default().root, **QUIET) as (server, address), browsing() as page:
        page.goto(address)
        times: dict[str, list[float]] = {name: [] for name in DRAWN}
        for _ in range(6):
            for name, drawn in DRAWN.items():
                link = page.get_by_test_id("stSidebar").get_by_role("link", name=name)
                times[name].append(reaction(page, link.click, "h1", drawn))
        for name, seconds in times.items():
            say(f"{name}, opened again", seconds[1:], empty)

        open_screen(page, "Threshold")
        box = page.get_by_test_id("stSlider").bounding_box()
        spots = [
            (box["x"] + box["width"] * (0.1 + 0.05 * k), box["y"] + box["height"] - 22)
            for k in (6, 0, 7, 1, 8, 2, 9)
        ]
        moves = [
            reaction(page, lambda spot=spot: page.mouse.click(*spot), OWN_MATRIX) for spot in spots
        ]
        say("A threshold move", moves, empty)

        open_screen(page, "Patient")
        field, changes = page.get_by_role("textbox", name="Potassium"), []
        for value in ("4.1", "5.9", "3.2", "4.6", "6.2", "3.5", "5.2"):
            field.fill(value)
            changes.append(reaction(page, lambda: field.press("Enter"), ".st-key-what-if-result"))
        say("A what-if", changes, empty)

        sizes = []
        for _ in range(4):  # at one every ten seconds, an hour's worth in all
            for name in [*DRAWN, "Home"] * 15:
                open_screen(page, name)
            sizes.append(f"{psutil.Process(server.pid).memory_info().rss / 1e6:.0f}")
        print(f"The server's megabytes after each 90 changes of screen: {', '.join(sizes)}")


def clinic(empty: float) -> None:
    """A stored unit of about 600 current patients, without a model and then with one."""
    demo, home = api.demo("pd-unit", 2000, seed=15), Workspace.default().root / "clinic"
    with patch.dict(os.environ, PDRISK_HOME=str(home)):
        (upload := api.store_cohort(demo.export())).save(demo.spec)
        for what in ("alerts alone", "with a model"):
            if what == "with a model":
                api.train(api.stored_cohort(upload)[0], effort="quick")
            with serving(home, **QUIET) as (_, address), browsing() as page:
                page.goto(address)
                page.wait_for_timeout(10_000)
                link, times = (
                    page.get_by_test_id("stSidebar").get_by_role("link", name="Clinic"),
                    [],
                )
                for _ in range(8):
                    times.append(reaction(page, link.click, "h1", ".st-key-clinic-list canvas"))
                    open_screen(page, "Home")
            say(f"Clinic, {what}, after a restart", times[:1], empty)
            say(f"Clinic, {what}, opened again", times[1:], empty)


def main() -> None:
    empty = empty_click()
    print(f"A click on an empty page: {empty:.3f} s")
    clinic(empty)
    demos()
    screens(empty)
