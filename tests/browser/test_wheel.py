"""A wheel, in a new environment outside the checkout, opens the dashboard and trains the demo."""

import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from playwright.sync_api import expect

from pdrisk.support.locations import APP
from tests.browser.dashboard import browsing, open_screen, press, serving


def test_an_installed_wheel_trains_the_demo(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    pip, environment = [sys.executable, "-m", "pip", "--quiet"], tmp_path / "environment"
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, APP], check=True)
    venv.create(environment)
    paths = sysconfig.get_paths("venv", {"base": environment, "platbase": environment})
    python = Path(paths["scripts"], "python.exe" if os.name == "nt" else "python")
    subprocess.run(
        [*pip, "--python", python, "install", "--no-deps", *tmp_path.glob("*.whl")], check=True
    )
    # The dependencies are borrowed, to spare minutes of installing. The checkout is not among them.
    Path(paths["purelib"], "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    where = subprocess.check_output(
        [python, "-c", "import pdrisk.support.locations as l; print(l.APP)"],
        cwd=tmp_path,
        text=True,
    )
    assert Path(where.strip()).is_relative_to(environment)

    command = [Path(paths["scripts"], "pdrisk")]
    with serving(tmp_path / "home", command, cwd=tmp_path) as (_, address), browsing() as page:
        page.goto(address)
        press(page, "Start the tour")
        expect(page.get_by_role("radio", name="Newly flagged")).to_be_visible()
        open_screen(page, "Patient")
        expect(page.locator(".st-key-waterfall")).to_contain_text("This patient")
