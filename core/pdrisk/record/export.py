"""A unit's export: a table of patients, and dated tables about them as sheets or as files."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from pdrisk.errors import InputError
from pdrisk.findings import Answers, OpenQuestions, Question
from pdrisk.record.spec import FileSpec, Spec
from pdrisk.support.phrases import listed
from pdrisk.tables.lookup import find_names
from pdrisk.tables.source import ReadOptions, Source, digest
from pdrisk.tables.table import Column
from pdrisk.tables.workbook import sheet_names

_OF_ONE_TABLE = {"sheet", "encoding", "day_first", "year_first", "decimal"}


@dataclass(frozen=True, eq=False)
class Export:
    main: Source  # holds the patients
    files: Mapping[str, Source] = field(default_factory=dict)  # by the name of the table in each
    owner: str = ""  # the key of the stored cohort that these files are, if they are one

    def __post_init__(self) -> None:
        dated = {name: file.as_dated() for name, file in self.files.items()}
        object.__setattr__(self, "files", dated)

    @property
    def digest(self) -> str:
        return digest(self.main, *self.files.values())

    @property
    def sheets(self) -> tuple[str, ...]:
        return sheet_names(self.main)

    def patient_reading(self, spec: FileSpec) -> ReadOptions:
        """The one sheet that is no dated table holds the patients."""
        dated = [
            spec.options_of(name).sheet or name for name in spec.tables if name not in self.files
        ]
        others = set(self.sheets) - set(find_names(dated, self.sheets).values())
        if spec.reading.sheet is None and dated and len(others) == 1:
            return spec.reading.but(sheet=others.pop())
        return spec.reading

    def dated(self, name: str, spec: FileSpec) -> tuple[Source, ReadOptions]:
        """Where a dated table is, and how it is read."""
        options = spec.options_of(name)
        own = {key: one for key, one in options if key in _OF_ONE_TABLE and one is not None}
        reading = spec.reading.but(**{"sheet": None} | own)
        if name in self.files:
            return self.files[name], reading
        sheet = options.sheet or name
        if found := find_names([sheet], self.sheets):
            return self.main.on_sheet(found[sheet]), reading
        among = f" The sheets of {self.main.name} are {listed(self.sheets, 30)}." * bool(
            self.sheets
        )
        raise InputError(
            f"There is no table {sheet!r}.{among} Give its sheet or its file.", "table"
        )


def with_answers(export: Export, spec: Spec, answers: Answers) -> Spec:
    """Those about a table go under that table's own name. One that names none would be ignored."""
    by_table = {key: answers.get(key) or {} for key in ("table_options", "where")}
    spec = spec.answered(answers | dict.fromkeys(by_table))
    tables = list(dict.fromkeys([*spec.tables, *export.files]))
    for key, given in by_table.items():
        for name, answer in given.items() if isinstance(given, Mapping) else given:
            known = find_names([name], tables) or find_names([Path(name).stem], tables)
            if not (known := known or find_names([name], export.sheets)):
                names = listed(dict.fromkeys([*tables, *export.sheets]), 30)
                advice = f"The tables are {names}." if names else "No dated table was given."
                raise InputError(f"There is no table {name!r}. {advice}", key)
            own = [answer] if isinstance(answer, str) else answer
            spec = spec.answered({key: dict.fromkeys(known.values(), own)})
    return spec


def about_table(name: str, asked: Question) -> Question:
    """With answers on how to read it that hold for this table alone."""
    return asked.but(
        choices=[
            {"table_options": {name: one}} if one.keys() <= _OF_ONE_TABLE else one
            for one in asked.choices
        ]
    )


def about_column(table: str, column: Column) -> Column:
    return replace(column, question=column.question and about_table(table, column.question))


@contextmanager
def reading_table(name: str) -> Iterator[None]:
    try:
        yield
    except OpenQuestions as error:
        raise OpenQuestions(*(about_table(name, one) for one in error.questions)) from None
