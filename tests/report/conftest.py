import io

import pytest
from PIL import Image

from tests.report import published


@pytest.fixture(scope="session")
def cox_run(tmp_path_factory):
    """A Cox regression on `published.patients()`. Tests must leave it unchanged."""
    return published.trained(tmp_path_factory.mktemp("cox"), "cox")


@pytest.fixture
def low_resolution(monkeypatch):
    """For tests that read only a manuscript's text. Its figures are still drawn."""
    monkeypatch.setattr("pdrisk.charts.print.DPI", 30)


@pytest.fixture
def blank_figures(monkeypatch):
    """The same, where another test draws figures of this kind. Drawing is most of the time."""
    file = io.BytesIO()
    Image.new("L", (8, 8)).save(file, "png")
    monkeypatch.setattr("pdrisk.report.manuscript.image", lambda *_: file.getvalue())
