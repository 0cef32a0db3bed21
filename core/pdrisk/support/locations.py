"""Where the app's own files and the user's data live."""

import os
from pathlib import Path

import platformdirs

_PACKAGE = Path(__file__).parent.parent
# A wheel carries the dashboard inside the package; a checkout has it at the top level.
APP = _PACKAGE / "_app" if (_PACKAGE / "_app").is_dir() else _PACKAGE.parent.parent
ASSETS = APP / "assets"


def home() -> Path:
    """The folder of stored cohorts and runs."""
    return Path(os.environ.get("PDRISK_HOME") or platformdirs.user_data_dir("pdrisk", False))
