"""What was set aside, and what else might give the outcome away."""

from collections.abc import Sequence

import streamlit as st

from pdrisk.cohort.findings import Findings
from pdrisk.plain_text import in_markdown
from pdrisk.ui.cohort.shown import Shown, without
from pdrisk.ui.widgets import card

_PAGE = 6
_MOST_LEVELS = 2


def set_aside_card(shown: Shown) -> None:
    found, spec = shown.cohort.findings, shown.cohort.spec
    none = "Nothing: every column but the outcome is a predictor."
    with card("What was set aside?", "" if found.set_aside or found.kept else none):
        for name in _paged([*found.kept, *found.set_aside], "aside"):
            if name in found.kept:
                warning = f":orange-badge[:material/warning: Brought back] {in_markdown(found.kept[name])}"
                if _row(name, warning, "Set aside again"):
                    shown.revise(keep=without(spec.keep, [name]))
            elif name in spec.exclude:
                if _row(name, in_markdown(found.set_aside[name]), "Bring back"):
                    shown.revise(exclude=without(spec.exclude, [name]))
            elif _row(
                name, in_markdown(found.set_aside[name]), "Bring back" * (name in found.can_keep)
            ):
                shown.revise(keep=[*spec.keep, name])
        with st.container(horizontal=True, vertical_alignment="bottom"):
            names = st.multiselect(
                "Exclude predictors",
                [variable.name for variable in shown.cohort.patients.variables],
                placeholder="Choose any",
            )
            if st.button("Exclude these", disabled=not names):
                shown.exclude(names)


def known_card(shown: Shown) -> None:
    with card(
        "Was this known when you would predict?",
        "These say most about the outcome on their own. Exclude any that was recorded afterwards: "
        "it would flatter the model, and no check finds them all.",
        help="AUC is how well the column alone tells the outcomes apart: 0.5 is chance and 1 is "
        "perfect.",
    ):
        suspects = _suspects(shown.cohort.findings)
        for name in _paged(list(suspects), "known"):
            if _row(name, in_markdown(" ".join(suspects[name])), "Exclude"):
                shown.exclude([name])


def _suspects(found: Findings) -> dict[str, list[str]]:
    """The strongest columns, then any others that have a level with one outcome."""
    remarks = {one.column: [f"AUC {one.auc:.2f} on its own."] for one in found.strongest}
    for one in found.one_outcome_levels:
        if len(said := remarks.setdefault(one.column, [])) <= _MOST_LEVELS:
            said.append(f"All {one.rows:,} rows where it is “{one.level}” are “{one.outcome}”.")
    return remarks


def _paged(names: Sequence[str], key: str) -> Sequence[str]:
    pages = -(-len(names) // _PAGE)
    page = st.pagination(pages, key=f"{key}-page-{pages}") if pages > 1 else 1
    return names[(page - 1) * _PAGE : page * _PAGE]


def _row(name: str, remark: str, action: str) -> bool:
    """Whether its button, if it has one, was clicked. `remark` is Markdown."""
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        with st.container(gap=None):
            st.markdown(f"**{in_markdown(name)}**")
            st.caption(remark)
        return bool(action) and st.button(action, key=f"{action}-{name}")
