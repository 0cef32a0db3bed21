"""Set up a private environment in .venv, then open the dashboard or run the tests.

python scripts/start.py [--port N]
python scripts/start.py test [pytest options]
"""

import hashlib
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")


def run(program: str, *arguments: str) -> None:
    try:
        status = subprocess.call([str(PROGRAMS / program), *arguments], cwd=ROOT)
    except KeyboardInterrupt:
        status = 130
    if status:
        sys.exit(status)


def install(requirements: str) -> None:
    """Install once, and again only when a file that lists dependencies changes."""
    listed = ("pyproject.toml", "requirements.txt", requirements)
    digest = hashlib.sha256(b"".join((ROOT / name).read_bytes() for name in listed))
    stamp = ENVIRONMENT / f"installed-{digest.hexdigest()[:16]}"
    if not stamp.exists():
        print("Installing into .venv. This takes a few minutes, the first time only.", flush=True)
        venv.create(ENVIRONMENT, with_pip=True)
        run("python", "-m", "pip", "install", "--quiet", "-r", requirements)
        stamp.touch()


def test(options: list[str]) -> None:
    install("tests/requirements.txt")
    if not shutil.which("chromium"):
        run("playwright", "install", "chromium")
    run("ruff", "check", ".")
    run("ruff", "format", "--check", ".")
    run("mypy")
    run("lint-imports")
    run("pytest", "--numprocesses=2", "--dist=loadfile", *options)


def main(arguments: list[str]) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036 - this script runs before anything is installed
        sys.exit("PD Risk Studio needs Python 3.11 or newer.")
    if arguments[:1] == ["test"]:
        test(arguments[1:])
    else:
        install("requirements.txt")
        run("pdrisk", *arguments)


if __name__ == "__main__":
    main(sys.argv[1:])
