from dataclasses import asdict, replace

import numpy as np
import pytest

from pdrisk.errors import InputError
from pdrisk.storage.cohort_file import fingerprint, from_bytes, to_bytes
from pdrisk.storage.job_folder import JobFolder
from tests.cohort.made_up import EPISODES, cohort_of, plain, with_episodes


def test_a_cohort_comes_back_whole():
    for cohort in (cohort_of(plain()[0], centre="kind"), cohort_of(*with_episodes(), **EPISODES)):
        restored = from_bytes(to_bytes(cohort))
        np.testing.assert_equal(asdict(restored), asdict(cohort))
        assert fingerprint(restored) == fingerprint(cohort)


def test_the_fingerprint_follows_the_values_and_not_the_name():
    frame, _ = plain()
    cohort = cohort_of(frame)
    assert fingerprint(replace(cohort, name="other.csv")) == fingerprint(cohort)
    frame.loc[5, "marker"] += 0.01
    assert fingerprint(cohort_of(frame)) != fingerprint(cohort)


@pytest.mark.parametrize("length", [0, 3, 500, -30])
def test_damaged_bytes_are_refused(length, tmp_path):
    (tmp_path / "cohort.zip").write_bytes(to_bytes(cohort_of(plain()[0]))[:length])
    with pytest.raises(InputError, match="damaged"):
        JobFolder(tmp_path).cohort()
