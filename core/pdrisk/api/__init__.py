"""What a user can do. The command line and the dashboard call this; docs/reference.md has examples."""

# ruff: noqa: F401
# mypy: implicit-reexport

from pdrisk.api.backup import back_up, restore
from pdrisk.api.documents import export_model, formula, governance, governance_page, report
from pdrisk.api.inputs import column_names, demo, load_model, open_run
from pdrisk.api.patients import FileWarning, clinic, explain, predict, read_clinic, read_patients
from pdrisk.api.runs import (
    change_view,
    compare,
    delete_run,
    launcher,
    rename_run,
    set_bands,
    set_threshold,
    start_comparison,
    start_training,
    stop_run,
    train,
)
from pdrisk.api.stored import (
    answer,
    change_question,
    change_reading,
    choose_question,
    choose_sheets,
    delete_cohort,
    delete_model,
    import_model,
    questions,
    remove_table,
    replace_export,
    save_spec,
    store_cohort,
    store_demo,
    store_table,
    stored_cohort,
    stored_export,
    stored_tables,
    take_back,
)
from pdrisk.api.together import cohort_like, lenders_for, method_of, pool, read_cohort, study_page
from pdrisk.api.unit import (
    audit,
    choose,
    confirm_unit,
    delete_review,
    keep_export,
    keep_model_answers,
    keep_unit,
    meetings,
    model_answers,
    next_export,
    read_unit,
    review,
    save_meeting,
    settled_spec,
    unit_of,
    unit_tables,
)
from pdrisk.api.validation import check_model, cohort_to_retrain, read_validation_cohort, validate
