"""Build the zip that runs on a Windows computer with no Python, on any system that has micromamba.

python scripts/bundle.py --out DIR
"""

import argparse
import hashlib
import json
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
NAME = "PD Risk Studio"
PYTHON = "3.11"  # the one that CI tests
MOST_BYTES = 400_000_000
LONGEST_PATH = 150  # of Windows's 260 characters, the rest are for the folder that holds it

# What only compiling, testing or a notebook needs.
UNUSED = """
    Library Scripts Tools bin conda-meta etc include libs share **/*.pdb **/*.lib **/__pycache__
    tcl*.dll tk*.dll DLLs/_tkinter.pyd DLLs/_test*.pyd
    Lib/test Lib/idlelib Lib/tkinter Lib/turtledemo Lib/ensurepip Lib/lib2to3
    Lib/site-packages/**/tests Lib/site-packages/*/include Lib/site-packages/*.dist-info/licenses
    Lib/site-packages/bin Lib/site-packages/share Lib/site-packages/etc
    Lib/site-packages/torch/bin/protoc.exe Lib/site-packages/streamlit/.agents
    Lib/site-packages/pyarrow/*flight*
    Lib/site-packages/pydeck/nbextension Lib/site-packages/plotly/labextension
    Lib/site-packages/pdrisk-*/direct_url.json Lib/site-packages/pdrisk-*/uv_*.json
"""
# These stay, but without bytecode, for which there is no room.
SELDOM_RUN = (
    r"site-packages.(sympy|mpmath|networkx|sqlalchemy|alembic|altair|setuptools|pygments|fontTools"
    r"|torch.(_inductor|_dynamo|testing|onnx))"
)
LICENCE_FILE = re.compile(r"^(licen[cs]e|copying|notice)(?!.*\.py$)|^third.?party", re.IGNORECASE)


def run(*command: str | Path) -> None:
    if subprocess.call(command, cwd=ROOT):
        sys.exit(f"Nothing was built, since this failed: {' '.join(map(str, command))}")


def install(python: Path, tools: Path) -> None:
    """conda-forge's Python runs where it lies, and comes with Microsoft's C runtime."""
    create = (
        "micromamba",
        "create",
        "--quiet",
        "--yes",
        "--override-channels",
        "-c",
        "conda-forge",
    )
    run(*create, "-p", tools, f"python={PYTHON}", "uv")
    run(*create, "-p", python, f"python={PYTHON}", "--platform=win-64", "--always-copy")
    for library in python.glob("Library/bin/*.dll"):
        library.replace(python / library.name)  # where Windows looks first
    for folder in python.glob("lib/python3*"):  # pip, as another system would lay it out
        shutil.rmtree(folder)
    # With this file, Python heeds no environment variable, registry key or other installation.
    (python / f"python{PYTHON.replace('.', '')}._pth").write_text("Lib\nDLLs\nLib\\site-packages\n")
    # pip would choose the requirements of the system that it runs on.
    run(
        *("micromamba", "run", "-p", tools, "uv", "pip", "install", "--quiet", "--system-certs"),
        *("--python-platform=windows", "--link-mode=copy", "--no-editable", "--reinstall-package"),
        *("pdrisk", "--target", python / "Lib" / "site-packages", "-r", "requirements.txt"),
    )


def licences(python: Path) -> dict[str, str]:
    """The whole text for each package."""
    found = {}
    for record in python.glob("conda-meta/*.json"):
        package = json.loads(record.read_bytes())
        folder = Path(package["extracted_package_dir"], "info", "licenses")
        found[f"{package['name']}-{package['version']}"] = _text(
            package["license"], folder.rglob("*")
        )
    for wheel in metadata.distributions(path=[str(python / "Lib" / "site-packages")]):
        files = [
            Path(one.locate())
            for one in wheel.files or ()
            if LICENCE_FILE.search(one.name) or one.parts[1:2] == ("licenses",)
        ]
        declared = wheel.metadata.get_all("License-Expression") or wheel.metadata.get_all("License")
        if wheel.name == "pdrisk":
            continue
        if not files and declared != ["Apache-2.0"]:
            sys.exit(f"{wheel.name} comes without its licence. Give it one in {__file__}.")
        apache = python.glob("Lib/site-packages/requests-*/licenses/LICENSE")  # the plain text
        found[f"{wheel.name}-{wheel.version}"] = _text("".join(declared or ()), files or apache)
    return found


def _text(declared: str, files: Iterable[Path]) -> str:
    parts = [
        f"==== {file.parent.name}/{file.name}\n\n{file.read_text('utf-8', 'replace')}"
        for file in sorted(files)
        if file.is_file()
    ]
    return "\n\n".join([declared, *parts])


def remove_unused(python: Path) -> None:
    for pattern in UNUSED.split():
        for path in sorted(python.glob(pattern), reverse=True):
            shutil.rmtree(path) if path.is_dir() else path.unlink()


def build(out: Path, work: Path) -> Path:
    folder, tools = work / NAME, work / "tools"
    python = folder / "python"
    shutil.copytree(ROOT / "scripts" / "windows", folder)
    install(python, tools)
    (folder / "licences").mkdir()
    for package, text in licences(python).items():
        (folder / "licences" / f"{package}.txt").write_text(text, "utf-8")
    remove_unused(python)
    # A read-only folder could keep no bytecode, and unzipping changes the files' times.
    run(
        *("micromamba", "run", "-p", tools, "python", "-Wignore", "-m", "compileall", "-q", "-j0"),
        *("--invalidation-mode=unchecked-hash", "-s", python, "-x", SELDOM_RUN, python / "Lib"),
    )
    for compiled in list(python.rglob("*.pyc")):
        if len(str(compiled.relative_to(work))) > LONGEST_PATH:
            compiled.unlink()
    longest = max((str(path.relative_to(work)) for path in folder.rglob("*")), key=len)
    if len(longest) > LONGEST_PATH:
        sys.exit(f"A path has over {LONGEST_PATH} characters: {longest}")
    version = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    archive = Path(shutil.make_archive(str(work / f"pdrisk-{version}-windows"), "zip", work, NAME))
    if archive.stat().st_size > MOST_BYTES:
        sys.exit(f"The zip has {archive.stat().st_size:,} bytes, and may have {MOST_BYTES:,}.")
    print(f"Its longest path has {len(longest)} characters.")
    return archive.replace(out / archive.name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    out = parser.parse_args().out.resolve()
    if not shutil.which("micromamba"):
        sys.exit("This needs micromamba, a single program, on the PATH. See docs/install.md.")
    print("Building the zip for Windows. This takes a few minutes.", flush=True)
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out) as work:
        archive = build(out, Path(work))
    with archive.open("rb") as file:
        checksum = hashlib.file_digest(file, "sha256").hexdigest()
    print(f"Wrote {archive}, of {archive.stat().st_size / 1e6:.0f} MB.\nSHA-256: {checksum}")


if __name__ == "__main__":
    main()
