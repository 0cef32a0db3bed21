import numpy as np
import pytest

from pdrisk.clinical.dictionary import dictionary, look_up
from pdrisk.errors import InputError
from tests.cohort.made_up import cohort_of, plain, variable


def with_column(name, median, first=(), spread=0.12, **roles):
    frame, random = plain()
    values = (median * random.lognormal(0, spread, len(frame))).round(2)
    values[: len(first)] = first
    cohort = cohort_of(frame.assign(**{name: values}), **roles)
    return cohort, variable(cohort, name), values


@pytest.mark.parametrize(
    ("name", "median", "unit", "target"),
    [
        ("albumin_g_l", 36, "g/L", (35, None)),
        ("Albumin (g/L)", 36, "g/L", (35, None)),
        ("serum albumin", 3.6, "g/dL", (3.5, None)),
        ("白蛋白", 36, "g/L", (35, None)),
        ("Hb [g/dl]", 9, "g/dL", (10, 11.5)),
        ("Hémoglobine", 108, "g/L", (100, 115)),
        ("phosphorus", 5, "mg/dL", (3.5, 5.5)),
        ("Phosphate", 1.6, "mmol/L", (1.13, 1.78)),
        ("Creatinine µmol/L", 800, "µmol/L", (None, None)),
        ("haemoglobin", 9, "", (None, None)),
        ("CRP", 6, "", (None, None)),
    ],
)
def test_a_variable_gets_its_unit_and_its_target_in_that_unit(name, median, unit, target):
    _, found, _ = with_column(name, median)
    assert found.concept
    assert (found.unit, found.target) == (unit, target)


@pytest.mark.parametrize(
    ("name", "median"),
    [
        ("urine albumin", 36),
        ("albumin_grade", 3),
        ("prealbumin", 30),
        ("Albumin (mg/L)", 36),
        ("albumin", 400),
        ("albumin_g_l", 3.6),
        ("dialysate sodium", 132),
        ("k", 4.5),
        ("creatinine clearance", 70),
    ],
)
def test_a_half_recognised_column_is_not_touched(name, median):
    cohort, found, values = with_column(name, median, first=[0, 9000])
    assert (found.concept, found.target) == ("", (None, None))
    assert cohort.patients.frame()[name].tolist() == values.tolist()


def test_grades_and_rescaled_values_under_a_laboratory_name_are_not_touched():
    frame, random = plain()
    scaled = np.append([0, 1], random.random(298))
    frame = frame.assign(albumin=random.integers(0, 6, 300), creatinine=scaled)
    frame["potassium"] = random.normal(size=300)
    assert not np.isnan(cohort_of(frame).patients.values).any()


def test_the_impossible_is_blanked_and_the_unusual_only_flagged():
    cohort, _, _ = with_column("potassium", 4.4, first=[47, 0, 9.1])
    assert cohort.patients.frame()["potassium"][:3].fillna(-1).tolist() == [-1, -1, 9.1]
    (blanked,), (unusual,) = cohort.findings.blanked, cohort.findings.unusual
    assert (blanked.lines, blanked.texts) == ((2, 3), ("47.0", "0.0"))
    assert (unusual.lines, unusual.texts) == ((4,), ("9.1",))


@pytest.mark.parametrize(
    ("name", "median", "real"),
    [("urine volume", 600, 0), ("creatinine", 1, 0.4), ("cholesterol", 210, 1775)],
)
def test_extreme_but_real_values_stay(name, median, real):
    cohort, found, _ = with_column(name, median, first=[real])
    assert found.concept
    assert cohort.patients.frame()[name][0] == real


def test_the_user_can_state_or_refuse_a_unit():
    assert with_column("CRP", 6, units={"crp": "mg/dl"})[1].target == (None, 0.5)
    assert with_column("K", 4.4, units={"K": "mEq/L"})[1].concept == "Potassium"
    cohort, refused, _ = with_column("potassium", 4.4, first=[47], units={"potassium": "none"})
    assert (refused.concept, cohort.findings.blanked) == ("", ())
    with pytest.raises(InputError, match="do not fit albumin"):
        with_column("albumin", 36, units={"albumin": "g/dL"})


def test_every_entry_has_nested_ranges_and_names_of_its_own():
    for title, concept in dictionary().concepts.items():
        ranges = concept.possible, concept.plausible, concept.typical
        ends = [low for low, _ in ranges] + [high for _, high in reversed(ranges)]
        assert ends == sorted(ends), title
        assert {look_up(name, has_unit=True)[0] for name in concept.names} == {title}
