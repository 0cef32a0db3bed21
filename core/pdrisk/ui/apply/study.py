"""A study of several units: training the lead's question here, and pooling the units' models."""

from functools import partial

import streamlit as st

from pdrisk import api
from pdrisk.charts.units import units_figure
from pdrisk.storage.model_file import model_bytes
from pdrisk.support.phrases import counted
from pdrisk.support.plain_text import in_markdown
from pdrisk.tables.source import Source
from pdrisk.training.risk_model import RiskModel
from pdrisk.ui.apply.chosen import ChosenModel
from pdrisk.ui.apply.new_file import given_files
from pdrisk.ui.apply.validate import counts_line, role_fields
from pdrisk.ui.caches import held
from pdrisk.ui.downloads import download
from pdrisk.ui.selection import select
from pdrisk.ui.together import chosen_models
from pdrisk.ui.train.sections import watch
from pdrisk.ui.widgets import card, chart, lasting, whole_table
from pdrisk.wording import together as words
from pdrisk.wording.sample_size import sample_size_advice_for

_POOLED = "pooled.pdrisk"


def like_section(chosen: ChosenModel) -> None:
    with card(
        "Would you like the same model of your own patients?",
        "Give your own export. It is read with this model's question and variables, and this model "
        "is tested on it too.",
    ):
        if (given := given_files(chosen, "like")) is None:
            return
        roles = role_fields(given, chosen.model.schema)
    if (cohort := given.read(partial(api.cohort_like, chosen.whole, asks=True), roles)) is None:
        return
    with card("Is this the cohort that you meant?"):
        counts_line(cohort, chosen)
        st.caption(sample_size_advice_for(cohort))
        if st.button("Train on my patients", type="primary", icon=":material/play_arrow:"):
            folder = api.start_training(cohort, api.method_of(chosen.model), like=chosen.whole)
            given.store(folder)
            watch(folder)
        st.caption("The file is then stored on this computer, and the result becomes a run.")


def pool_section(chosen: ChosenModel | None) -> None:
    with card(
        "One model from several units' models",
        "For a unit with no history of its own. A unit that has one does better with “Learn with "
        "other units' models” on Train.",
    ):
        models = chosen_models("pool")
        run = chosen and chosen.run
        if run and lasting(st.checkbox)(
            f"**This unit** · {in_markdown(chosen.title if chosen else '')}", key="pool-own"
        ):
            models = {"This unit": run.at(0).model} | models
    if len(models) < 2:
        return
    key = tuple(
        (name, model.schema.rows, model.calibrator.intercept.tobytes())
        for name, model in models.items()
    )
    pooled = held(("pooled", key), partial(api.pool, models))
    about = f"{words.POOLED} {in_markdown(words.unmatched(pooled))}"
    with (
        card(f"The mean of {counted(len(models), 'model')}", about),
        st.container(horizontal=True),
    ):
        download("Download the pooled model", partial(model_bytes, pooled), _POOLED)
        download(
            "Download these figures", partial(api.study_page, models, pooled), "pooled-units.html"
        )
        st.button("Keep it on this computer", on_click=_keep, args=(pooled,))
    for forest in words.forests(models):
        with card(forest.title, help=words.SUMMARIES):
            for column, name in zip(st.columns([5, 3, 3]), words.FIGURES, strict=True):
                figure = units_figure(forest, name).update_yaxes(showticklabels=name == "auc")
                with column:
                    chart(figure, f"{forest.title}-{name}")
            whole_table(forest.table, f"units-{forest.title}")


def _keep(pooled: RiskModel) -> None:
    select(model=api.import_model(Source(_POOLED, model_bytes(pooled))).key)
    st.toast("It is now among the imported models, on Apply, Patient and Clinic.")
