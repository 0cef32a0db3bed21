"""What was noticed and what must be asked, as data."""

from collections.abc import Iterable
from itertools import islice
from typing import Any, Self

from pydantic import Field

from pdrisk.errors import InputError
from pdrisk.findings.choices import in_python
from pdrisk.findings.sentences import sentence
from pdrisk.support.arrays import Ints
from pdrisk.support.frozen import Frozen

LINES_LISTED = 200
# Keywords of `api.read_cohort` or `api.predict`, such as {"missing": {"Died": ["9"]}}.
Answers = dict[str, Any]


class Finding(Frozen):
    code: str
    facts: dict[str, Any] = Field(default_factory=dict)

    def __str__(self) -> str:
        return sentence(self)


def finding(code: str, /, **facts: Any) -> Finding:
    return Finding(code=code, facts=facts)


class CellFinding(Frozen):
    """Something about single cells of one column. It quotes them, so no report holds it."""

    column: str
    finding: Finding
    count: int
    lines: tuple[int, ...]  # the first `LINES_LISTED`
    texts: tuple[str, ...]  # as written
    table: str = ""  # a dated table's name, if they are in one

    @property
    def place(self) -> str:
        return f"{self.column} in {self.table}" if self.table else self.column

    @classmethod
    def of(cls, column: str, what: Finding, lines: Ints, texts: Iterable[str]) -> Self:
        return cls(
            column=column,
            finding=what,
            count=len(lines),
            lines=lines[:LINES_LISTED].tolist(),
            texts=tuple(islice(texts, LINES_LISTED)),
        )


class Question(Frozen):
    finding: Finding
    choices: tuple[Answers, ...]
    supported: bool = True  # the file's values speak for the first choice

    @property
    def likely(self) -> Answers | None:
        """People accept a likely answer, so a mere guess is not offered as one."""
        return self.choices[0] if self.supported else None


def question(about: Finding, *choices: Answers, supported: bool = True) -> Question:
    return Question(finding=about, choices=choices, supported=supported)


class OpenQuestions(InputError):
    """The result depends on something that only the user knows."""

    def __init__(self, *questions: Question, calendar: Any = None) -> None:
        super().__init__()
        self.args = self.questions = questions
        self.calendar = calendar  # of the export, if a question points to a place on it
        # Under the likely answers: the result, or why there is none.
        self.provisional: Any = None
        self.refusal: InputError | None = None

    def __str__(self) -> str:
        return "\n".join(map(in_python, self.questions))


def ask(about: Finding, *choices: Answers, supported: bool = True) -> OpenQuestions:
    return OpenQuestions(question(about, *choices, supported=supported))
