"""What start.py asks of pip, and what it refuses first. CI's own set-up is its real run."""

import subprocess
import sys
import venv

import pytest

from scripts import start


@pytest.fixture
def pip_installs(tmp_path, monkeypatch):
    """The arguments of each `pip install`. None is run."""
    installs = []

    def call(*command):
        if "install" in command:
            installs.append(" ".join(command[command.index("install") + 1 :]))
        return 0

    monkeypatch.setattr(start, "ENVIRONMENT", tmp_path / ".venv")
    monkeypatch.setattr(start, "call", call)
    return installs


@pytest.mark.parametrize("exists", [False, True])
def test_it_installs_once_with_or_without_an_environment(pip_installs, exists):
    if exists:
        venv.create(start.ENVIRONMENT, symlinks=sys.platform != "win32")  # as `python -m venv` does
    start.install("requirements.txt")
    start.install("requirements.txt")
    assert pip_installs.count("-r requirements.txt") == 1
    assert start.ask_python("-c", "import sys; print(sys.prefix)").strip() == str(start.ENVIRONMENT)


def test_the_dashboard_installs_nothing_after_the_tests(pip_installs):
    start.install("tests/requirements.txt")
    pip_installs.clear()
    start.install("requirements.txt")
    assert not pip_installs


def test_an_environment_whose_python_is_gone_is_named_and_left(pip_installs):
    start.ENVIRONMENT.mkdir()
    (start.ENVIRONMENT / "pyvenv.cfg").touch()
    with pytest.raises(SystemExit, match="Delete that folder"):
        start.install("requirements.txt")
    assert not pip_installs and (start.ENVIRONMENT / "pyvenv.cfg").exists()


@pytest.mark.parametrize(
    ("installed", "offered", "asked"),
    [
        (None, "2.14.0, 2.13.0+cpu, 2.13.0", ["--no-deps torch==2.13.0+cpu"]),
        ("2.12.0", "2.13.0", [f"--no-deps torch==2.13.0+cpu --index-url {start.TORCH_CPU_INDEX}"]),
        ("2.13.0+cu130\n", "2.13.0+cpu", []),
    ],
)
def test_torch_comes_from_the_nearest_place(pip_installs, monkeypatch, installed, offered, asked):
    monkeypatch.setattr(
        start, "ask_python", lambda *words: offered if "pip" in words else installed
    )
    start.install_cpu_torch()
    assert pip_installs == asked


@pytest.mark.parametrize(
    ("pretended", "message"),
    [
        ({"scripts.start.OLDEST_PYTHON": (3, 99)}, "needs Python 3.99 to"),
        ({"scripts.start.NEWEST_PYTHON": (3, 0)}, "Install Python 3.0"),
        ({"platform.mac_ver": lambda: ("13.6",), "platform.machine": lambda: "arm64"}, "13.6"),
        ({"platform.mac_ver": lambda: ("15.1",), "platform.machine": lambda: "x86_64"}, "x86_64"),
        ({"platform.mac_ver": lambda: ("",), "sysconfig.get_platform": lambda: "win32"}, "64-bit"),
    ],
)
def test_an_unsupported_python_is_named_first(pip_installs, monkeypatch, pretended, message):
    for name, value in pretended.items():
        monkeypatch.setattr(name, value)
    with pytest.raises(SystemExit, match=message):
        start.install("requirements.txt")
    assert not pip_installs and not start.ENVIRONMENT.exists()


def test_a_path_too_long_for_windows_is_named_first(pip_installs, monkeypatch):
    def move_to_a_path_of(characters):
        monkeypatch.setattr(start, "ROOT", start.Path("x" * characters))
        monkeypatch.setattr(start, "ENVIRONMENT", start.ROOT / ".venv")

    monkeypatch.setattr(start, "paths_are_limited", lambda: True)
    move_to_a_path_of(67)
    start.check_path_length()
    move_to_a_path_of(68)
    with pytest.raises(SystemExit, match="at most 67 characters"):
        start.install("requirements.txt")


@pytest.mark.parametrize(("mypy", "tests", "status"), [(0, 0, 0), (1, 0, 1), (0, 5, 5), (1, 5, 5)])
def test_mypy_beside_the_tests_is_heard_and_either_can_fail(
    monkeypatch, capsys, mypy, tests, status
):
    def begin(program, output):
        pretend = f"print('{program} has spoken'); raise SystemExit({mypy})"
        return subprocess.Popen([sys.executable, "-c", pretend], stdout=output)

    monkeypatch.setattr(start, "install", lambda requirements: None)
    monkeypatch.setattr(start, "call", lambda program, *_: tests if program == "pytest" else 0)
    monkeypatch.setattr(start, "begin", begin)
    with pytest.raises(SystemExit) as ended:
        start.test([])
    assert ended.value.code == status
    assert capsys.readouterr().out == "mypy has spoken\n"
