"""Taking a file for a model, and the answers that it needs."""

from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import Any, TypeVar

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

    @property
    def given(self) -> list[Answers]:
        """The answers to its questions. They are for these files alone, consent included."""
        return st.session_state.setdefault(f"answers-{self.key}", [])

    def answers(self, *more: Answers) -> Answers:
        return merged(
            [self.reading.model_dump(exclude_defaults=True), self.tables, *self.given, *more]
        )

    def store(self, run: JobFolder) -> None:
        """Once a run has been made from it, so that deleting the file deletes the run."""
        api.store_cohort(self.export, run, table=list(self.export.files), **dict(self.reading))

    def read(
        self, work: Callable[..., Result], *more: Answers, also: Key = (), purpose: str = ""
    ) -> Result | None:
        """`work` is one of `api`'s readers. None while it has a question, which is then on show.

        A second reading on the same page gives its `purpose`.
        """
        answers = self.answers(*more)
        with st.spinner("Checking the file against the model…"):
            key = repr((self.key, answers, also, purpose))
            found = _checked(key, lambda: work(self.export, **answers))
        if isinstance(found, OpenQuestions):
            questions_card(found.questions, self.key, self.given.extend)
            found = None
        if self.given and not purpose:
            with st.expander(f"Your answers about this file ({len(self.given)})"):
                answers_list(self.given, self.key, self.given.remove)
        if isinstance(found, InputError):
            raise found.with_traceback(None)
        return found


@st.cache_resource(max_entries=4, show_spinner=False)
def _checked(key: str, _work: Callable[[], Any]) -> Any:
    """A refusal is kept too, so that a bad file is not checked again at every click."""
    try:
        return _work()
    except InputError as error:
        return error


def given_files(chosen: ChosenModel, purpose: str, instead: Source | None = None) -> NewFile | None:
    """None until there is a file, unless there is one to use `instead`."""
    schema, others = chosen.model.schema, list[UploadedFile]()
    at_episodes = schema.schedule is Schedule.ROWS
    # A model that learned from a workbook finds its tables on the sheets of the next one.
    kept = _kept_files().get(f"{purpose}-table", [])
    enough_sheets = all(len(sheet_names(_source(one))) > len(schema.tables) for one in kept)
    on_sheets = schema.sheet and schema.tables and enough_sheets
    cells = st.columns(2 if (at_episodes or schema.tables) and not on_sheets else 1)
    with cells[0]:
        label = "The export, as Excel or CSV" if schema.tables else "Patients, as CSV or Excel"
        main = _lasting_uploader(label, f"{purpose}-table", several=False)
    if len(cells) > 1:
        label = (
            f"{joined(schema.tables)}, unless on its sheets"
            if schema.tables
            else "Their episodes, unless the first file has them"
        )
        with cells[1]:
            others = _lasting_uploader(in_label(label), f"{purpose}-episodes", several=True)
    if not main and instead is None:
        label = "Show the columns that the model needs"
        if lasting(st.toggle)(label, key=f"{purpose}-columns"):
            table(_needed(schema), "columns-needed")
        return None
    key = "-".join([chosen.key[0].name, *(file.file_id for file in (*main, *others))])
    source = _source(main[0]) if main else instead
    assert source is not None
    files = {Path(file.name).stem: _source(file) for file in others}
    episodes = next(
        (name for name in files if at_episodes and not find_names([name], schema.tables)), None
    )
    with st.expander("How the file is written"):
        reading = reading_options(source, ReadOptions(), key, persist_state="session")
    tables = {"episodes": episodes, "table": [name for name in files if name != episodes] or None}
    return NewFile(key, Export(source, files), reading, tables)


def has_file(purpose: str) -> bool:
    return bool(_kept_files().get(f"{purpose}-table"))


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
    if schema.schedule.repeats or schema.tables:
        rows.append((schema.spec.patient, "The patient's identifier", ""))
    if derivations or schema.schedule.repeats:
        starts = dict.fromkeys(o.column for o in derivations if o.rule == "elapsed" and o.column)
        rows += [
            (name, "A date or time, as in training", "")
            for name in dict.fromkeys(filter(None, (schema.spec.time, *starts)))
        ]
    dated = []
    for variable, summary in zip(schema.variables, schema.summaries, strict=True):
        seen = ", ".join(variable.levels) or seen_range(variable, summary)
        rule = variable.derivation
        if not variable.derived:
            rows.append((variable.name, seen, variable.unit))
        elif rule and rule.rule == "latest":
            dated.append((f"{rule.column}, in {rule.table}", seen, variable.unit))
    return pd.DataFrame(rows + dated, columns=["Column", "What the model saw", "Unit"])
