import io

import numpy as np
import pandas as pd
import pytest

from pdrisk import api
from pdrisk.demo import DEMOS
from pdrisk.errors import InputError
from pdrisk.training.fit import fit
from pdrisk.training.recipe import Recipe
from tests.made_up import demo_cohort


@pytest.fixture(params=DEMOS)
def make(request):
    return DEMOS[request.param].make


def tables(demo):
    return [table for table in (demo.table, demo.episodes) if table is not None]


def test_the_seed_alone_decides_the_patients(make):
    first, again, other = (make(100, seed=seed) for seed in (1, 1, 2))
    assert first.export().digest == again.export().digest
    assert np.array_equal(first.true_risk, again.true_risk)
    assert first.export().digest != other.export().digest


@pytest.mark.parametrize("name", ["pd-cardio", "pd-peritonitis"])
def test_files_hold_the_tables_labelled_synthetic_and_no_true_risk(name):
    demo = DEMOS[name].make(300)
    for table, source in zip(
        tables(demo), [demo.export().main, *demo.export().files.values()], strict=True
    ):
        read = pd.read_csv(io.BytesIO(source.data))
        pd.testing.assert_frame_equal(read, table, check_dtype=False)
        assert set(read["synthetic"]) == {"yes"}
        assert not read.columns.str.contains("risk", case=False).any()


def test_roles_and_drivers_name_real_columns(make):
    demo = make(100)
    spec = demo.spec
    named = {spec.outcome, spec.patient, spec.centre, spec.time, spec.follow_up, *demo.drivers}
    assert named - {None} <= {
        name for table in (*tables(demo), *demo.tables.values()) for name in table
    }
    assert demo.table[spec.patient].is_unique
    if not spec.timeline:
        rows = len(demo_cohort(demo)) if demo.tables else len(tables(demo)[-1])
        assert len(demo.true_risk) == rows


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({"patients": 0}, "0 patients"),
        ({"patients": -5}, "-5 patients"),
        ({"patients": 10**9}, "1,000,000,000 patients"),
        ({"variables": 0}, "variables"),
        ({"variables": 10**9}, "variables"),
        ({"patients": 10**6, "variables": 2_000}, "75,000|fixed set"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_sizes_are_refused(make, asked, cause):
    with pytest.raises(InputError, match=cause):
        make(**asked)


def test_the_peritonitis_demo_has_no_drift_for_a_model_to_find():
    cohort = demo_cohort(api.demo("pd-peritonitis"))
    assert fit(cohort, Recipe(model="cox", optimizer="none")).drift is None
