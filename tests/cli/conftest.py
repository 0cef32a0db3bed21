import pytest

from pdrisk.cli import main


@pytest.fixture
def pdrisk(capsys, tmp_path, monkeypatch):
    """Runs a command in a scratch folder, checks its exit status, and gives what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        assert ended.value.code == status, printed.err
        return printed.err if status else printed.out

    return run
