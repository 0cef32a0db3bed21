"""Set up a private environment in .venv, then open the dashboard or run the tests.

python scripts/start.py [--port N]
python scripts/start.py test [pytest options]
python scripts/start.py wine ZIP [pytest options]
"""

from __future__ import annotations  # an old Python must get far enough to be told that it is old

import hashlib
import os
import platform
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import venv
from pathlib import Path
from typing import IO

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = "Scripts" if os.name == "nt" else "bin"

# Where every package in requirements.txt has a wheel.
OLDEST_PYTHON, NEWEST_PYTHON = (3, 11), (3, 14)
OLDEST_MACOS = 14
PLATFORMS = ("win-amd64", "linux-x86_64", "linux-aarch64")

LONGEST_WINDOWS_PATH = 259
LONGEST_PATH_IN_TORCH = 167  # a licence file, in the wheel of torch 2.13.0
TORCH_CPU_INDEX = "https://download.pytorch.org/whl/cpu"
# It prints only errors.
PIP_INSTALL = ("python", "-m", "pip", "-qq", "--disable-pip-version-check", "install")

# Three for two cores, since the browser tests often wait. The files are handed out in the order
# that tests/conftest.py gives them.
SIDE_BY_SIDE = ("--numprocesses=3", "--dist=loadfile", "--no-loadscope-reorder")


def call(program: str, *arguments: str) -> int:
    return subprocess.call([str(ENVIRONMENT / PROGRAMS / program), *arguments], cwd=ROOT)


def begin(program: str, output: IO[str]) -> subprocess.Popen[bytes]:
    """In the background, on the time that other programs leave idle."""
    command = [str(ENVIRONMENT / PROGRAMS / program)]
    process = subprocess.Popen(command, cwd=ROOT, stdout=output, stderr=output)
    if sys.platform != "win32":
        os.setpriority(os.PRIO_PROCESS, process.pid, 19)
    return process


def run(program: str, *arguments: str) -> None:
    status = call(program, *arguments)
    if status:
        sys.exit(status)


def ask_python(*arguments: str) -> str | None:
    """What the environment's Python prints, or None if it fails."""
    command = [str(ENVIRONMENT / PROGRAMS / "python"), *arguments]
    try:
        return subprocess.check_output(command, stderr=subprocess.DEVNULL).decode(errors="replace")
    except (OSError, subprocess.CalledProcessError):
        return None


def check_python() -> None:
    if not OLDEST_PYTHON <= sys.version_info[:2] <= NEWEST_PYTHON:
        oldest, newest = (".".join(map(str, one)) for one in (OLDEST_PYTHON, NEWEST_PYTHON))
        sys.exit(
            f"PD Risk Studio needs Python {oldest} to {newest}, and this is "
            f"{platform.python_version()}. Install Python {newest}, and run this again with it."
        )
    macos = platform.mac_ver()[0]
    if macos:
        if platform.machine() != "arm64" or int(macos.split(".")[0]) < OLDEST_MACOS:
            sys.exit(
                f"PyTorch needs macOS {OLDEST_MACOS} or newer, and a Python for Apple silicon. "
                f"This is macOS {macos}, with a Python for {platform.machine()}."
            )
    elif sysconfig.get_platform() not in PLATFORMS:
        sys.exit(
            f"PD Risk Studio's libraries are not built for this Python ({sysconfig.get_platform()}). "
            "On Windows, install the 64-bit (x64) Python."
        )


def paths_are_limited() -> bool:
    if sys.platform == "win32":
        import winreg

        settings = r"SYSTEM\CurrentControlSet\Control\FileSystem"
        try:
            with winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, settings) as key:
                return not winreg.QueryValueEx(key, "LongPathsEnabled")[0]
        except OSError:
            return True
    return False


def check_path_length() -> None:
    longest = len(str(ENVIRONMENT / "Lib" / "site-packages")) + 1 + LONGEST_PATH_IN_TORCH
    excess = longest - LONGEST_WINDOWS_PATH
    if excess > 0 and paths_are_limited():
        sys.exit(
            f"The path {ROOT} is too long for Windows to install PyTorch in it. Move this folder "
            f"to a path of at most {len(str(ROOT)) - excess} characters, such as C:\\pdrisk, "
            "and run this again."
        )


def make_environment() -> None:
    """One that exists is used as it is, whichever Python made it."""
    check = "import runpy, sys; runpy.run_path(sys.argv[1])['check_python']()"
    if not (ENVIRONMENT / "pyvenv.cfg").exists():
        check_python()
        venv.create(ENVIRONMENT, symlinks=os.name != "nt")
    elif ask_python("-c", check, __file__) is None:
        sys.exit(
            f"{ENVIRONMENT} was made by a Python that is gone or is not supported. "
            "Delete that folder, which holds none of your cohorts, and run this again."
        )


def install_pip() -> None:
    missing = ask_python("-c", "import pip") is None
    if missing and ask_python("-m", "ensurepip", "--default-pip") is None:
        sys.exit("This Python comes without pip. On Debian and Ubuntu, install python3-venv.")


def install_cpu_torch() -> None:
    """On Linux, PyPI's torch brings gigabytes of GPU libraries that are never used here."""
    pins = (ROOT / "requirements.txt").read_text(encoding="utf-8").split()
    [version] = [pin.partition("==")[2] for pin in pins if pin.startswith("torch==")]
    installed = ask_python("-c", "from importlib.metadata import version; print(version('torch'))")
    if installed and installed.strip().partition("+")[0] == version:
        return
    offered = f"{version}+cpu" in (ask_python("-m", "pip", "index", "versions", "torch") or "")
    source = [] if offered else ["--index-url", TORCH_CPU_INDEX]
    if call(*PIP_INSTALL, "--no-deps", f"torch=={version}+cpu", *source):
        print("No CPU build of torch was found. The usual one is gigabytes larger.", flush=True)


def install(requirements: str) -> None:
    """Install once, and again only when a file that lists dependencies changes."""
    check_path_length()
    make_environment()
    if not stamp(requirements).exists():
        print("Installing into .venv. This takes a few minutes, the first time only.", flush=True)
        install_pip()
        if sys.platform == "linux":
            install_cpu_torch()
        run(*PIP_INSTALL, "-r", requirements)
        for done in ("requirements.txt", requirements):  # the tests' list includes the other
            stamp(done).touch()


def stamp(requirements: str) -> Path:
    listed = ("pyproject.toml", "requirements.txt", requirements)
    digest = hashlib.sha256(b"".join((ROOT / name).read_bytes() for name in listed))
    return ENVIRONMENT / f"installed-{digest.hexdigest()[:16]}"


def install_for_tests() -> None:
    install("tests/requirements.txt")
    if not shutil.which("chromium"):
        run("playwright", "install", "chromium")


def test(options: list[str]) -> None:
    install_for_tests()
    run("ruff", "check", ".")
    run("ruff", "format", "--check", ".")
    run("lint-imports")
    # The tests often wait, and mypy runs meanwhile. Its report follows theirs.
    with tempfile.TemporaryFile("w+", errors="replace") as report:
        with begin("mypy", output=report) as mypy:
            status = call("pytest", *SIDE_BY_SIDE, *options)
        report.seek(0)
        print(report.read(), end="")
    sys.exit(status or mypy.returncode)


def main(arguments: list[str]) -> None:
    if arguments[:1] == ["test"]:
        test(arguments[1:])
    elif arguments[:1] == ["wine"]:
        if len(arguments) < 2 or not Path(arguments[1]).is_file():
            sys.exit("After `wine`, name the zip that scripts/bundle.py has built.")
        install_for_tests()
        os.environ["PDRISK_ZIP"] = str(Path(arguments[1]).resolve())
        run("pytest", "--verbose", "tests/wine", *arguments[2:])
    else:
        install("requirements.txt")
        run("pdrisk", *arguments)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
