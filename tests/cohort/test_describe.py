import numpy as np
import pandas as pd
import pytest

from pdrisk.cohort.describe import (
    DIFFERENCE,
    case_mix,
    correlations,
    missingness,
    outliers,
    table_one,
)
from pdrisk.cohort.schema import Schema
from pdrisk.intake.matching import match_patients
from pdrisk.record.export import Export
from tests import made_up
from tests.cohort.made_up import as_file, cohort_of, plain


def test_table_one_worked_by_hand():
    block = pd.DataFrame({"x": [1, 3, 2, 4], "f": ["no", "yes", "yes", "yes"], "y": [0, 0, 1, 1]})
    table = table_one(cohort_of(pd.concat([block] * 10), keep=("x",))).set_index("Variable")
    assert table.loc["x", "All":"Outcome: y"].tolist() == [
        "2.50 (1.13)",
        "2.00 (1.03)",
        "3.00 (1.03)",
    ]
    assert table.loc["f", "Level":"Outcome: y"].tolist() == [
        "yes",
        "30 (75.0%)",
        "10 (50.0%)",
        "20 (100.0%)",
    ]
    assert table[DIFFERENCE][1:].tolist() == pytest.approx([1, 0.5 / np.sqrt(0.125)])


def test_figures_by_outcome_are_weighted_for_censoring():
    # Half of those at risk on day 2 are lost, so the event on day 3 counts twice.
    block = pd.DataFrame(
        {"x": [0, 6, 0, 3, 3], "m": [None, 1, 2, 1, 2], "t": [1, 2, 2, 3, 6], "y": [1, 0, 0, 1, 0]}
    )
    cohort = cohort_of(pd.concat([block] * 20), follow_up="t", horizon=5, keep=("x", "m"))
    assert table_one(cohort).iloc[0, 2:5].tolist() == [
        "100",
        "60",
        "40",
    ]  # plain, so that they add up
    assert missingness(cohort).iloc[0].tolist() == ["m", 0.2, 0, pytest.approx(1 / 3)]


def test_correlations_are_spearmans():
    frame, random = plain()
    frame["other"] = np.exp(frame["marker"] / 3 + random.normal(size=300))
    expected = frame[["marker", "other"]].corr("spearman")
    pd.testing.assert_frame_equal(correlations(cohort_of(frame)), expected)


def test_case_mix_shows_a_shift_in_standard_deviations():
    frame, _ = plain()
    schema = Schema.of(cohort_of(frame))
    shifted = frame.assign(marker=frame["marker"] + frame["marker"].std(ddof=0) / 2)
    table = case_mix(schema, match_patients(Export(as_file(shifted)), schema, schema.spec).patients)
    assert table[DIFFERENCE].tolist() == pytest.approx([0.5, 0, 0, 0])


def test_outliers_are_counted_by_tukeys_fences():
    values = np.column_stack([[*range(1, 9), 16], np.arange(9), np.arange(9) == 0]).astype(float)
    found = outliers(made_up.cohort_of(values, np.arange(9) % 2))
    assert found.to_numpy().tolist() == [["x0", 0, 1, 1, 5, 16]]
