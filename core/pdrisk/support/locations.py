"""Where the app's own files are, and where the user's."""

import os
import sys
from pathlib import Path

import platformdirs

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the dashboard inside the package; a checkout has it at the top level.
APP = _PACKAGE / "_app" if (_PACKAGE / "_app").is_dir() else _PACKAGE.parent.parent
ASSETS = APP / "assets"

_ON_WINDOWS = sys.platform == "win32"
_STORE_PYTHON = "PythonSoftwareFoundation.Python."  # as its package's name begins


def home_folder() -> Path:
    """On Windows it is in AppData's Local, which a roaming profile does not copy to a server.

    The Microsoft Store's Python redirects that into its own package, which uninstalling deletes.
    So it makes a folder outside AppData, and every Python then uses that one.
    """
    if named := os.environ.get("PDRISK_HOME"):
        return Path(named)
    outside = Path.home() / ".pdrisk"
    moved = _ON_WINDOWS and (_STORE_PYTHON in sys.base_prefix or outside.is_dir())
    return outside if moved else _usual_home()


def former_homes() -> list[Path]:
    """Where a Python on this computer may have left work that belongs in the home folder."""
    if os.environ.get("PDRISK_HOME"):
        return []
    usual = _usual_home()
    redirected = usual.parent.glob(f"Packages/{_STORE_PYTHON}*/LocalCache/Local/{usual.name}")
    return [one for one in (*redirected, usual) if one != home_folder() and one.is_dir()]


def _usual_home() -> Path:
    return platformdirs.user_data_path("pdrisk", False)
