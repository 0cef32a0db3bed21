"""Taking a file for a model, and the answers that it needs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import pandas as pd
import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from pdrisk.cohort.schema import Schema
from pdrisk.cohort.spec import merged
from pdrisk.findings import Answers, OpenQuestions
from pdrisk.scoring.typed import seen_range
from pdrisk.support.plain_text import in_markdown
from pdrisk.tables.source import ReadOptions, Source
from pdrisk.ui.apply.chosen import ChosenModel
from pdrisk.ui.caches import Key, checked_once
from pdrisk.ui.questions import answers_list, questions_card
from pdrisk.ui.reading import reading_options
from pdrisk.ui.widgets import table

Result = TypeVar("Result")


@dataclass(frozen=True)
class NewFile:
    key: str  # the same for as long as the same files are in the uploaders, for the same model
    table: Source
    episodes: Source | None
    reading: ReadOptions

    @property
    def given(self) -> list[Answers]:
        """The answers to its questions. They are for these files alone, consent included."""
        return st.session_state.setdefault(f"answers-{self.key}", [])

    def answers(self, *more: Answers) -> Answers:
        return merged([self.reading.model_dump(exclude_defaults=True), *self.given, *more])

    def read(self, work: Callable[..., Result], *more: Answers, also: Key = ()) -> Result | None:
        """`work` is one of `api`'s readers. None while it has a question, which is then on show."""
        answers = self.answers(*more)
        try:
            return checked_once(
                (self.key, answers, also),
                "Checking the file against the model…",
                lambda: work(self.table, episodes=self.episodes, **answers),
            )
        except OpenQuestions as error:
            questions_card(error.questions, self.key, self.given.extend)
            return None
        finally:
            if self.given:
                with st.expander(f"Your answers about this file ({len(self.given)})"):
                    answers_list(self.given, self.key, self.given.remove)


def given_files(chosen: ChosenModel, purpose: str) -> NewFile | None:
    """None until there is a file."""
    schema = chosen.model.schema
    cells = st.columns(2 if schema.episodic else 1)
    with cells[0]:
        file = _lasting_uploader("Patients, as CSV or Excel", f"{purpose}-table")
    episodes = None
    if schema.episodic:
        label = "Their episodes, unless the first file has a row for each"
        with cells[1]:
            episodes = _lasting_uploader(label, f"{purpose}-episodes")
    if file is None:
        if st.toggle(
            "Show the columns that the model needs",
            key=f"{purpose}-columns",
            persist_state="session",
        ):
            table(_needed(schema), "columns-needed")
        return None
    key = f"{chosen.path.name}-{file.file_id}-{episodes.file_id if episodes else ''}"
    source = _source(file, file.file_id)
    with st.expander("How the file is written"):
        reading = reading_options(source, ReadOptions(), key, persist_state="session")
    return NewFile(key, source, _source(episodes, episodes.file_id) if episodes else None, reading)


def _lasting_uploader(label: str, key: str) -> UploadedFile | None:
    """Streamlit's own forgets its file once it is out of sight. This tab's memory keeps it."""
    files: dict[str, UploadedFile | None] = st.session_state.setdefault("files_to_apply", {})
    in_sight = st.file_uploader(
        label, key=key, on_change=lambda: files.update({key: st.session_state[key]})
    )
    if in_sight is None and (earlier := files.get(key)):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f":material/description: Still using **{in_markdown(earlier.name)}**")
            st.button(
                "Remove", f"remove-{key}", on_click=lambda: files.update({key: None}), size="small"
            )
    return files.get(key)


@st.cache_resource(max_entries=4, show_spinner=False)
def _source(_file: Any, file_id: str) -> Source:
    """Kept, since it remembers how it was read."""
    return Source(_file.name, _file.getvalue())


def _needed(schema: Schema) -> pd.DataFrame:
    derivations = [variable.derivation for variable in schema.variables if variable.derivation]
    rows = [(schema.spec.patient, "The patient's identifier", "")] if schema.episodic else []
    if derivations or schema.episodic:
        starts = dict.fromkeys(o.column for o in derivations if o.rule == "elapsed" and o.column)
        rows += [
            (name, "A date or time, as in training", "") for name in (schema.spec.time, *starts)
        ]
    rows += [
        (v.name, ", ".join(v.levels) or seen_range(v, summary), v.unit)
        for v, summary in zip(schema.variables, schema.summaries, strict=True)
        if not v.derived
    ]
    return pd.DataFrame(rows, columns=["Column", "What the model saw", "Unit"])
