import pytest

from pdrisk import api
from tests.intake.units import cohort_of, export, lives


@pytest.fixture(scope="session")
def other_unit_run(tmp_path_factory):
    out = tmp_path_factory.mktemp("other-unit") / "run"
    return api.train(cohort_of(*export(*lives(99))), out, model="cox", optimizer="none", jobs=1)
