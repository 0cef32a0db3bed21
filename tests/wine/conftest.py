"""The zip for Windows, unzipped in a fresh Wine prefix. docs/install.md has the command."""

import os
import shutil
import subprocess
import zipfile
from dataclasses import dataclass
from pathlib import Path

import pytest

# Wine 8 lacks this library of Windows 10, which wheels built with Rust load.
RANDOM_BYTES = """
#include <windows.h>
BOOLEAN NTAPI SystemFunction036(PVOID, ULONG);
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE to, SIZE_T n) { return SystemFunction036(to, n); }
"""
COMPILER = "x86_64-w64-mingw32-gcc"
WINES_GAPS = {
    "KMP_AFFINITY": "disabled",
    "WINEDLLOVERRIDES": "ucrtbase,msvcp140,vcruntime140,vcruntime140_1=n,b;mscoree,mshtml=",
    "WINEDEBUG": "-all",
}


@dataclass
class Computer:
    root: Path
    environment: dict[str, str]

    @property
    def drive(self):
        return self.root / "prefix" / "drive_c"

    @property
    def folder(self):
        return self.drive / "Néphrologie & dialyse (équipe)" / "PD Risk Studio"

    @property
    def home(self):
        [local] = self.drive.glob("users/*/AppData/Local")
        return local / "pdrisk"

    def path(self, path):
        """As Windows writes it."""
        if Path(path).is_relative_to(self.drive):
            return "C:\\" + "\\".join(Path(path).relative_to(self.drive).parts)
        return "Z:" + "\\".join(str(path).split("/"))

    def start(self, program, *arguments, **options):
        """`program` is one of the unzipped folder's."""
        command = ["wine", self.path(self.folder / program), *map(str, arguments)]
        options = {"cwd": self.drive, "stdin": subprocess.DEVNULL} | options
        return subprocess.Popen(
            command,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            **options,
        )

    def run(self, program, *arguments, status=0, **options):
        process = self.start(program, *arguments, **options)
        output = process.communicate()[0]
        assert process.returncode == status, output
        return output


@pytest.fixture(scope="session")
def computer(tmp_path_factory):
    if not (shutil.which("wine") and shutil.which(COMPILER)):
        pytest.exit("On Debian, install wine, wine64 and gcc-mingw-w64-x86-64 first.", 1)
    root = tmp_path_factory.mktemp("windows")
    # The browser that Wine opens only notes what it was given.
    (browser := root / "xdg-open").write_text(f'#!/bin/sh\necho "$1" >> "{root}/opened"\n')
    browser.chmod(0o700)
    # Another Python's settings, which would stop this one if it heeded them.
    (root / "other" / "numpy").mkdir(parents=True)
    (root / "other" / "numpy" / "__init__.py").write_text("raise SystemExit('Another numpy')")
    computer = Computer(root, {"LANG": "C.UTF-8", "HOME": str(root), **WINES_GAPS})
    computer.environment |= {
        "WINEPREFIX": str(root / "prefix"),
        "PATH": f"{root}:{os.environ['PATH']}",
        "PYTHONHOME": computer.path(root / "other"),
        "PYTHONPATH": computer.path(root / "other"),
    }
    quietly = {"env": computer.environment, "stderr": subprocess.DEVNULL, "check": True}
    subprocess.run(["wine", "winecfg", "-v", "win10"], **quietly)
    library = computer.drive / "windows" / "system32" / "bcryptprimitives.dll"
    compiling = [COMPILER, "-shared", "-xc", "-", "-o", library, "-ladvapi32"]
    subprocess.run(compiling, input=RANDOM_BYTES, text=True, check=True)
    with zipfile.ZipFile(os.environ["PDRISK_ZIP"]) as archive:
        archive.extractall(computer.folder.parent)
    subprocess.run(["chmod", "-R", "a-w", computer.folder], check=True)
    yield computer
    subprocess.run(["wineserver", "--kill"], env=computer.environment)  # this prefix's alone
    subprocess.run(["chmod", "-R", "u+w", computer.folder], check=True)
