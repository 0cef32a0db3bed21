"""The docs' examples run, and their links lead somewhere."""

import re
import shlex
import textwrap

import pytest

from pdrisk.cli import main
from pdrisk.support.locations import APP

PAGES = [APP / "README.md", *sorted((APP / "docs").glob("*.md"))]
# Blocks marked `text` are patterns, or need another machine.
EXAMPLE = re.compile(r"^ *```(sh|python)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)


def examples(page):
    found = EXAMPLE.findall(page.read_text(encoding="utf-8"))
    return [
        (language, code)
        for language, code in found
        if language == "python" or code.startswith("pdrisk ")
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [page for page in PAGES if examples(page)], ids=lambda page: page.name
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in examples(page):
        if language == "python":
            exec(textwrap.dedent(code), names)
            continue
        for line in filter(None, code.replace("\\\n", " ").splitlines()):
            with pytest.raises(SystemExit) as ended:
                main(shlex.split(line, comments=True)[1:])
            assert ended.value.code == 0, line


@pytest.mark.parametrize("page", [*PAGES, APP / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
