"""Taking a file for a model, and the answers that it needs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from pathlib import Path
from typing import Any, Self, TypeVar

import pandas as pd
import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from pdrisk import api
from pdrisk.api.runs import JobFolder
from pdrisk.cohort.schema import Schema
from pdrisk.errors import InputError
from pdrisk.findings import Answers, OpenQuestions
from pdrisk.intake.typed import seen_range
from pdrisk.record.clock import Schedule
from pdrisk.record.export import Export
from pdrisk.record.spec import merged
from pdrisk.support.phrases import joined
from pdrisk.support.plain_text import in_label, in_markdown
from pdrisk.tables.lookup import find_names
from pdrisk.tables.source import ReadOptions, Source
from pdrisk.tables.workbook import sheet_names
from pdrisk.ui.apply.chosen import ChosenModel
from pdrisk.ui.caches import Key
from pdrisk.ui.questions import answers_list, questions_card
from pdrisk.ui.reading import reading_options
from pdrisk.ui.widgets import lasting, table

Result = TypeVar("Result")


@dataclass(frozen=True)
class NewFile:
    key: str  # the same for as long as the same files are in the uploaders, for the same model
    export: Export
    reading: ReadOptions
    tables: Answers  # what each of the export's other files is
    purposes: tuple[str, ...] = ()

    def serving(self, purpose: str) -> Self:
        """For a further reading, which has the answers so far and keeps its own to itself."""
        return replace(self, purposes=(*self.purposes, purpose))

    def _key_of(self, depth: int) -> str:
        return "-".join([self.key, *self.purposes[:depth]])

    def _given(self, depth: int) -> list[Answers]:
        """The answers to its questions. They are for these files alone, consent included."""
        return st.session_state.setdefault(f"answers-{self._key_of(depth)}", [])

    def _keep(self, depth: int, given: list[Answers]) -> None:
        st.session_state[f"answers-{self._key_of(depth)}"] = given

    def _add(self, answers: list[Answers]) -> None:
        depth = len(self.purposes)
        self._keep(depth, [*self._given(depth), *answers])

    def _take_back(self, answers: Answers) -> None:
        depth = len(self.purposes)
        self._keep(depth, [one for one in self._given(depth) if one != answers])

    def answers(self, *more: Answers) -> Answers:
        given = [one for depth in range(len(self.purposes) + 1) for one in self._given(depth)]
        return merged([self.reading.model_dump(exclude_defaults=True), self.tables, *given, *more])

    def store(self, run: JobFolder) -> None:
        """Once a run has been made from it, so that deleting the file deletes the run."""
        api.store_cohort(self.export, run, table=list(self.export.files), **dict(self.reading))

    def read(
        self, work: Callable[..., Result], *more: Answers, also: Key = (), listed: bool = True
    ) -> Result | None:
        """`work` is one of `api`'s readers. None while it has a question, which is then on show.

        The answers so far are `listed` beneath it.
        """
        found, depth = self._found(work, more, also), len(self.purposes)
        if isinstance(found, OpenQuestions):
            questions_card(found, self._key_of(depth), self._add)
            found = None
        if listed:
            self.show_answers()
        if isinstance(found, InputError):
            raise found.with_traceback(None)
        return found

    def checked(self, work: Callable[..., Result], also: Key = ()) -> Result | None:
        """As `read`, but silently None where that would ask or refuse."""
        found = self._found(work, (), also)
        return None if isinstance(found, InputError) else found

    def _found(self, work: Callable[..., Any], more: Sequence[Answers], also: Key) -> Any:
        answers = self.answers(*more)
        with st.spinner("Checking the file against the model…"):
            key = repr((self._key_of(len(self.purposes)), answers, also))
            return _checked(key, lambda: work(self.export, **answers))

    def show_answers(self) -> None:
        depth = len(self.purposes)
        if given := self._given(depth):
            scope = f"for {self.purposes[-1]}" if depth else "about this file"
            with st.expander(f"Your answers {scope} ({len(given)})"):
                answers_list(given, self._key_of(depth), self._take_back)


@st.cache_resource(max_entries=8, show_spinner=False)
def _checked(key: str, _work: Callable[[], Any]) -> Any:
    """A refusal is kept too, so that a bad file is not checked again at every click."""
    try:
        return _work()
    except InputError as error:
        return error


def given_files(chosen: ChosenModel, purpose: str) -> NewFile | None:
    """None until there is a file."""
    schema, others = chosen.model.schema, list[UploadedFile]()
    at_episodes = schema.schedule is Schedule.ROWS
    tables, kept = _tables_of(schema), _kept_files().get(f"{purpose}-table", [])
    # A model that learned from a workbook finds its tables on the sheets of the next one.
    sheets = [find_names(tables, sheet_names(_source(one))) for one in kept]
    on_sheets = schema.sheet and tables and all(len(found) == len(tables) for found in sheets)
    cells = st.columns(2 if (at_episodes or tables) and not on_sheets else 1)
    with cells[0]:
        label = "The export, as Excel or CSV" if tables else "Patients, as CSV or Excel"
        main = _lasting_uploader(label, f"{purpose}-table", several=False)
    if len(cells) > 1:
        label = (
            f"{joined([*tables, *['their episodes'] * at_episodes])}, unless on its sheets"
            if tables
            else "Their episodes, unless the first file has them"
        )
        with cells[1]:
            others = _lasting_uploader(in_label(label), f"{purpose}-episodes", several=True)
    if not main:
        label = "Show the columns that the model needs"
        if lasting(st.toggle)(label, key=f"{purpose}-columns"):
            table(_needed(schema), "columns-needed")
        return None
    key = "-".join([chosen.key[0].name, *(file.file_id for file in (*main, *others))])
    source = _source(main[0])
    files = {Path(file.name).stem: _source(file) for file in others}
    episodes = _episodes_among(files, schema) if at_episodes else None
    with st.expander("How the file is written"):
        reading = reading_options(source, ReadOptions(), key, persist_state="session")
    roles = {"episodes": episodes, "table": [name for name in files if name != episodes] or None}
    return NewFile(key, Export(source, files), reading, roles)


def _tables_of(schema: Schema) -> list[str]:
    """Those that the model reads, beside the patients and any episodes that it predicts at."""
    spec = schema.spec
    return [
        name
        for name in spec.tables
        if name in (spec.timeline, spec.next, *schema.tables)
        or spec.options_of(name).rows == "patients"
        if name != spec.episodes
    ]


def _episodes_among(files: dict[str, Source], schema: Schema) -> str | None:
    """Of the files that are not another of the model's tables, the one with the episodes' dates."""
    spec = schema.spec
    columns = {
        name: api.column_names(Export(source), ReadOptions())
        for name, source in files.items()
        if not find_names([name], _tables_of(schema))
    }
    dated = [name for name in columns if find_names([spec.time or ""], columns[name])]
    others = [
        name
        for name in columns
        if not (spec.timeline and find_names([spec.outcome], columns[name]))
    ]
    return next(iter([*dated, *others]), None)


def has_files(schema: Schema, purpose: str) -> bool:
    """Whether there are enough sheets and files for all that the model reads."""
    main, others = (_kept_files().get(f"{purpose}-{part}", []) for part in ("table", "episodes"))
    given = len(others) + sum(len(sheet_names(_source(one))) or 1 for one in main)
    return bool(main) and given > len(_tables_of(schema))


def _kept_files() -> dict[str, list[UploadedFile]]:
    """Streamlit's uploader forgets its files once it is out of sight. This tab's memory keeps them."""
    return st.session_state.setdefault("files_to_apply", {})


def _lasting_uploader(label: str, key: str, several: bool) -> list[UploadedFile]:
    files = _kept_files()

    def keep() -> None:
        given = st.session_state[key]
        files[key] = given if several else [given] if given else []

    in_sight = st.file_uploader(label, key=key, on_change=keep, accept_multiple_files=several)
    if not in_sight and (earlier := files.get(key)):
        with st.container(horizontal=True, vertical_alignment="center"):
            names = in_markdown(joined([one.name for one in earlier]))
            st.markdown(f":material/description: Still using **{names}**")
            st.button(
                "Remove", f"remove-{key}", on_click=lambda: files.update({key: []}), size="small"
            )
    return files.get(key, [])


@st.cache_resource(
    max_entries=4, show_spinner=False, hash_funcs={UploadedFile: attrgetter("file_id")}
)
def _source(file: UploadedFile) -> Source:
    """Kept, since it remembers how it was read."""
    return Source(file.name, file.getvalue())


def _needed(schema: Schema) -> pd.DataFrame:
    derivations = [variable.derivation for variable in schema.variables if variable.derivation]
    rows = []
    if schema.schedule.repeats or _tables_of(schema):
        rows.append((schema.spec.patient, "The patient's identifier", ""))
    if derivations or schema.schedule.repeats:
        starts = dict.fromkeys(o.column for o in derivations if o.rule == "elapsed" and o.column)
        rows += [
            (name, "A date or time, as in training", "")
            for name in dict.fromkeys(filter(None, (schema.spec.time, *starts)))
        ]
    if timeline := schema.spec.timeline:
        rows.append((f"{schema.spec.outcome}, in {timeline}", ", ".join(schema.spec.on_pd), ""))
    dated = []
    for variable, summary in zip(schema.variables, schema.summaries, strict=True):
        seen = ", ".join(variable.levels) or seen_range(variable, summary)
        rule = variable.derivation
        if not variable.derived:
            rows.append((variable.name, seen, variable.unit))
        elif rule and rule.rule == "latest":
            dated.append((f"{rule.column}, in {rule.table}", seen, variable.unit))
    return pd.DataFrame(rows + dated, columns=["Column", "What the model saw", "Unit"])
