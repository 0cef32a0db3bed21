import numpy as np
import pytest

from pdrisk.search.space import Choice, Mask, Real, Space


@pytest.mark.parametrize(("at", "plain", "log"), [(0, 1, 1), (0.5, 50.5, 10), (1, 100, 100)])
def test_a_real_spans_its_range(at, plain, log):
    assert Real(1, 100, 5).decode(np.array([at])) == pytest.approx(plain)
    assert Real(1, 100, 5, log=True).decode(np.array([at])) == pytest.approx(log)


def test_options_get_equal_shares_and_the_edge_belongs_to_the_last():
    choice = Choice(("a", "b", "c", "d"), "a")
    decoded = [choice.decode(np.array([at])) for at in (0, 0.24, 0.25, 0.5, 0.74, 0.75, 1)]
    assert "".join(decoded) == "aabccdd"


def test_a_mask_keeps_what_is_above_a_half_and_never_nothing():
    assert Mask(3).decode(np.array([0.9, 0.5, 0.51])) == (True, False, True)
    assert Mask(3).decode(np.array([0.1, 0.3, 0.2])) == (False, True, False)


def test_each_dimension_reads_its_own_coordinates():
    space = Space({"rate": Real(0, 10, 1), "kept": Mask(2), "width": Choice((8, 16), 8)})
    assert space.size == 4
    assert space.defaults == {"rate": 1, "kept": (True, True), "width": 8}
    decoded = space.decode(np.array([0.25, 0.1, 0.9, 0.6]))
    assert decoded == {"rate": 2.5, "kept": (False, True), "width": 16}


def test_an_empty_space_decodes_to_no_settings():
    assert Space({}).decode(np.empty(0)) == {}
