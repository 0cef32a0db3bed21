"""What a clinician does with the zip, and the tests whose subjects differ on Windows."""

import re
import shlex
import subprocess
import sys
import zipfile
from contextlib import contextmanager, suppress

import numpy as np
import pandas as pd
import psutil
import pytest
from playwright.sync_api import expect

from pdrisk import api
from pdrisk.support.locations import APP
from pdrisk.ui.tour import STEPS
from tests.browser.dashboard import browsing, open_screen, press, settle
from tests.jobs.test_worker import wait_for
from tests.test_docs import examples

DOUBLE_CLICK = "PD Risk Studio.cmd"
ON_WINDOWS_TOO = ["tests/storage", "tests/jobs", "tests/support"]
TEST_TOOLS = ("pytest", "hypothesis", "psutil", "openpyxl")


def processes(computer):
    """The Pythons of this prefix."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            prefix = process.environ().get("WINEPREFIX")
            if process.name() == "python.exe" and prefix == computer.environment["WINEPREFIX"]:
                found.append(process)
    return found


def opened(computer):
    file = computer.root / "opened"
    return file.read_text().splitlines() if file.exists() else []


@contextmanager
def dashboard(computer):
    """Gives a page, as the double-click leaves it. Its server is then ended without warning."""
    before = len(opened(computer))
    window = computer.start(DOUBLE_CLICK)
    assert window.stdout.readline().startswith("Starting PD Risk Studio")
    wait_for(lambda: len(opened(computer)) > before)
    [server] = processes(computer)
    try:
        with browsing() as page:
            page.goto(opened(computer)[-1])
            page.get_by_role("button", name="Start the tour").wait_for()
            yield page
    finally:
        server.kill()
    wait_for(lambda: not processes(computer))
    window.communicate()


def test_the_zip_has_licences_and_no_long_path(computer):
    licences = {file.name.rpartition("-")[0] for file in (computer.folder / "licences").iterdir()}
    assert {"python", "ucrt", "vc14_runtime", "openssl", "torch", "streamlit"} <= licences
    assert len(licences) > len(list(computer.folder.glob("python/Lib/site-packages/*.dist-info")))
    names = [path.relative_to(computer.folder.parent) for path in computer.folder.rglob("*")]
    assert max(len(str(name)) for name in names) <= 150


def test_the_command_lines_examples(computer):
    (folder := computer.drive / "Mes données").mkdir()
    blocks = [code for kind, code in examples(APP / "docs" / "reference.md") if kind == "sh"]
    lines = [line for code in blocks for line in code.replace("\\\n", " ").splitlines() if line]
    assert lines
    for line in lines:
        computer.run("pdrisk.cmd", *shlex.split(line, comments=True)[1:], cwd=folder)
    assert "Could not read" in computer.run("pdrisk.cmd", "restore", "none.zip", status=2)


def test_a_model_file_gives_the_risks_that_it_gives_here(computer, tmp_path):
    computer.run("pdrisk.cmd", "demo", "pd-cardio", "--out", ".", cwd=tmp_path)
    [spec], file = tmp_path.glob("*-spec.json"), tmp_path / "pd-cardio.csv"
    training = "train", file.name, "--cohort-spec", spec.name, "--effort", "quick", "--out", "run"
    computer.run("pdrisk.cmd", *training, cwd=tmp_path)
    computer.run("pdrisk.cmd", "predict", "run", file.name, "--out", "risks.csv", cwd=tmp_path)
    here = api.predict(tmp_path / "run" / "model.pdrisk", file)["risk"]
    np.testing.assert_allclose(pd.read_csv(tmp_path / "risks.csv")["risk"], here, atol=1e-5)


def test_the_tour_a_second_double_click_and_a_backup(computer):
    with dashboard(computer) as page:
        press(page, "Start the tour")
        expect(page.get_by_role("radio", name="Newly flagged")).to_be_visible()
        for number, step in enumerate(STEPS[1:], 2):
            settle(page)
            page.get_by_test_id("stBottom").get_by_text(re.compile("^Next: ")).click()
            expect(page.get_by_text(f"Tour {number} of")).to_be_visible()
            expect(page).to_have_title(re.compile(f"^{step.screen}"))
        expect(page.get_by_role("button", name="See its performance")).to_be_visible()

        before = len(opened(computer))
        address = computer.run(DOUBLE_CLICK).split()[-1]
        wait_for(lambda: len(opened(computer)) > before)
        assert page.url.startswith(address.partition("?")[0])

        open_screen(page, "Home")
        with page.expect_download() as backup:
            press(page, "Back up")
        with zipfile.ZipFile(backup.value.path()) as archive:
            runs = {name.split("/")[1] for name in archive.namelist() if name.startswith("runs/")}
        assert len(runs) == 2 and runs == {run.name for run in computer.home.glob("runs/*")}
        assert len(processes(computer)) > 1  # which all end with the server


@pytest.fixture(scope="session")
def tools(computer):
    pins = (APP / "tests" / "requirements.txt").read_text().split()
    wanted = [pin for pin in pins if pin.partition("==")[0] in TEST_TOOLS]
    for_windows = ["--platform=win_amd64", "--python-version=3.11", "--only-binary=:all:"]
    pip = [sys.executable, "-m", "pip", "-qq", "install", "--target", computer.drive / "tools"]
    subprocess.run([*pip, *for_windows, *wanted], check=True)
    return computer.path(computer.drive / "tools")


@pytest.mark.parametrize("tests", ON_WINDOWS_TOO)
def test_storage_jobs_locks_and_helpers(computer, tools, tests):
    start = f"import sys; sys.path.append({tools!r}); import pytest; sys.exit(pytest.main())"
    options = "-q", "--tb=short", "-p", "no:cacheprovider"
    print(computer.run("python/python.exe", "-B", "-c", start, *options, tests, cwd=APP))
