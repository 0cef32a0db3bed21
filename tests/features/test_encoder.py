from dataclasses import replace

import numpy as np
import pytest
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from pdrisk.cohort.patients import Variable
from pdrisk.errors import InputError
from pdrisk.features.encoder import Encoder, Projection
from tests.made_up import cohort_of


def patients(values, *variables):
    made = cohort_of(np.array(values, float), np.arange(len(values)) % 2).patients
    return replace(made, variables=variables) if variables else made


def test_numbers_are_imputed_and_scaled_as_scikit_learn_does():
    values = np.random.default_rng(0).lognormal(size=(103, 3))
    values[:2] = np.nan
    expected = make_pipeline(SimpleImputer(strategy="median"), StandardScaler()).fit_transform(
        values
    )
    np.testing.assert_allclose(
        Encoder.fit(patients(values), "standard")(values), expected, atol=1e-12
    )


def test_robust_scaling_bounds_a_wild_value():
    encoder = Encoder.fit(patients(np.arange(50)[:, None]), "robust")
    assert encoder(np.array([[24.5], [1e9], [-1e9]]))[:, 0] == pytest.approx([0, 3, -3])


def test_minmax_scaling_is_by_round_limits_that_are_no_patients_value():
    encoder = Encoder.fit(patients(np.linspace(23.4, 103.7, 50)[:, None]), "minmax")
    assert encoder(np.array([[20.0], [105.0]]))[:, 0] == pytest.approx([0, 1])


def test_global_inputs_are_the_distances_outside_the_target():
    potassium = Variable(name="K", kind="number", target=(3.5, 5.5))
    encoder = Encoder.fit(
        patients(np.linspace(2.5, 7.5, 51)[:, None], potassium), "minmax", "global"
    )
    # Scaled by round limits just past the largest distances seen: 1 below and 2 above.
    np.testing.assert_allclose(
        encoder(np.array([[3.0], [4.5], [6.0]])), [[0.5 / 1.1, 0], [0, 0], [0, 0.5 / 2.2]]
    )


def test_global_inputs_need_a_measurement():
    with pytest.raises(InputError, match="local inputs"):
        Encoder.fit(patients([[0], [1]] * 10), "robust", "global")


def test_a_blank_category_takes_the_commonest_level():
    mode = Variable(name="mode", kind="category", levels=("a", "b", "c"))
    encoder = Encoder.fit(patients([[0]] * 6 + [[1]] * 9 + [[2]] * 6, mode), "minmax")
    assert encoder(np.array([[2], [np.nan]])).tolist() == [[0, 0, 1], [0, 1, 0]]


def test_a_variable_that_never_varied_cannot_move_a_new_patient():
    encoder = Encoder.fit(patients([[1, row] for row in range(20)]), "standard")
    np.testing.assert_array_equal(encoder(np.array([[1.0, 3]])), encoder(np.array([[99.0, 3]])))


def test_components_drop_only_what_is_redundant():
    free = np.random.default_rng(0).normal(size=(200, 3))
    columns = np.hstack([free, free @ np.ones((3, 2))])
    components = Projection.fit(columns, to_unit_range=True)(columns)
    np.testing.assert_allclose(np.corrcoef(components.T), np.eye(3), atol=1e-9)
    np.testing.assert_allclose(
        [components.min(axis=0), components.max(axis=0)], [[0] * 3, [1] * 3], atol=1e-9
    )
