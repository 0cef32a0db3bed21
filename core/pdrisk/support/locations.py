"""Where the app's own files are."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the dashboard inside the package; a checkout has it at the top level.
APP = _PACKAGE / "_app" if (_PACKAGE / "_app").is_dir() else _PACKAGE.parent.parent
ASSETS = APP / "assets"
