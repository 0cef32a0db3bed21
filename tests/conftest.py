from pathlib import Path

import pytest

PUBLIC_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def public_data():
    """The folder of real public cohorts, which is not part of the repository."""
    if not PUBLIC_DATA.is_dir():
        pytest.skip("the public cohorts are not beside this checkout")
    return PUBLIC_DATA


@pytest.fixture(autouse=True)
def private_home(tmp_path, monkeypatch):
    monkeypatch.setenv("PDRISK_HOME", str(tmp_path / "home"))
