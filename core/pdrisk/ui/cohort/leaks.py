"""What was set aside, and what else might give the outcome away."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import streamlit as st

from pdrisk.cohort.findings import Findings
from pdrisk.plain_text import in_markdown
from pdrisk.ui.cohort.shown import Shown, without
from pdrisk.ui.widgets import card

_PAGE = 6
_MOST_LEVELS = 2


def set_aside_card(shown: Shown) -> None:
    found = shown.cohort.findings
    none = "Nothing: every column but the outcome is a predictor."
    with card("What was set aside?", "" if found.set_aside or found.kept else none):
        with _paged([*found.kept, *found.set_aside], "aside") as page:
            for name in page:
                _set_aside_row(shown, name)
        with st.container(horizontal=True, vertical_alignment="bottom"):
            names = st.multiselect(
                "Exclude predictors",
                [variable.name for variable in shown.cohort.patients.variables],
                placeholder="Choose any",
            )
            if st.button("Exclude these", disabled=not names):
                shown.exclude(names)


def _set_aside_row(shown: Shown, name: str) -> None:
    found, spec = shown.cohort.findings, shown.cohort.spec
    reason = in_markdown((found.set_aside | found.kept)[name])
    if name in found.kept:
        if _row(name, f":orange-badge[:material/warning: Brought back] {reason}", "Set aside"):
            shown.revise(keep=without(spec.keep, [name]))
    elif name in spec.exclude:
        if _row(name, reason, "Bring back"):
            shown.revise(exclude=without(spec.exclude, [name]))
    elif _row(name, reason, "Bring back" if name in found.can_keep else ""):
        shown.revise(keep=[*spec.keep, name])


def known_card(shown: Shown) -> None:
    with card(
        "Was this known when you would predict?",
        "These say most about the outcome on their own. Exclude any that was recorded afterwards: "
        "it would flatter the model, and no check finds them all.",
        help="AUC is how well the column alone tells the outcomes apart: 0.5 is chance and 1 is "
        "perfect.",
    ):
        suspects = _suspects(shown.cohort.findings)
        with _paged(list(suspects), "known") as page:
            for name in page:
                if _row(name, in_markdown(" ".join(suspects[name])), "Exclude"):
                    shown.exclude([name])


def _suspects(found: Findings) -> dict[str, list[str]]:
    """The strongest columns, then any others that have a level with one outcome."""
    remarks = {one.column: [f"AUC {one.auc:.2f} on its own."] for one in found.strongest}
    for one in found.one_outcome_levels:
        if len(said := remarks.setdefault(one.column, [])) <= _MOST_LEVELS:
            said.append(f"All {one.rows:,} rows where it is “{one.level}” are “{one.outcome}”.")
    return remarks


@contextmanager
def _paged(names: Sequence[str], key: str) -> Iterator[Sequence[str]]:
    """One page of the names. What is drawn for each goes above the page numbers."""
    rows, pages = st.container(), -(-len(names) // _PAGE)
    page = st.pagination(pages, key=f"{key}-page-{pages}") if pages > 1 else 1
    with rows:
        yield names[(page - 1) * _PAGE : page * _PAGE]


def _row(name: str, remark: str, action: str) -> bool:
    """Whether its button, if it has one, was clicked. `remark` is Markdown."""
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        with st.container(gap=None):
            st.markdown(f"**{in_markdown(name)}**")
            st.caption(remark)
        return bool(action) and st.button(action, key=f"{action}-{name}")
