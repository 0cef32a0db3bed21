import io
import json
import pickle
import shutil
import zipfile

import numpy as np
import pytest
from safetensors import numpy as safetensors

from pdrisk import api
from pdrisk.errors import InputError
from pdrisk.storage.model_file import (
    ARRAYS,
    DESCRIPTION,
    MANIFEST,
    load_model,
    read_model,
    save_model,
)
from pdrisk.training.fit import fit
from tests.made_up import demo_cohort, tiny


def entries_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(entries):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return packed.getvalue()


@pytest.fixture(scope="module")
def cohort():
    return demo_cohort(api.demo("pd-cardio", 300, 12))


def holds_a_row(arrays, rows):
    """Whether any row's values stand side by side in any array, as a row or as a column."""
    for array in arrays.values():
        for flat in (array.ravel(), array.T.ravel()):
            if len(flat) >= rows.shape[1]:
                windows = np.lib.stride_tricks.sliding_window_view(flat, rows.shape[1])
                if any(np.isclose(windows, row, atol=1e-4).all(axis=1).any() for row in rows):
                    return True
    return False


@pytest.mark.parametrize("model", ["blend", "forest", "bayes", "knn", "svm"])
def test_a_model_file_holds_no_identifier_and_no_row(model, cohort, tmp_path):
    fitted = fit(cohort, tiny(model=model, optimizer="none"))
    save_model(fitted, tmp_path / "model.pdrisk")
    entries, few = entries_of(tmp_path / "model.pdrisk"), cohort.patients.take(np.arange(15))
    assert set(entries) <= {MANIFEST, DESCRIPTION, ARRAYS}
    assert not any(label.encode() in b"".join(entries.values()) for label in cohort.patients.label)
    if fitted.recipe.family.exportable:
        arrays = safetensors.load(entries[ARRAYS])
        assert not holds_a_row(arrays, few.values)
        assert not holds_a_row(arrays, fitted.inputs(few))
    else:
        assert ARRAYS not in entries
        assert holds_a_row(safetensors.load_file(tmp_path / "model.rows"), fitted.inputs(few))
        with pytest.raises(InputError, match="only inside its own run"):
            load_model(shutil.copy(tmp_path / "model.pdrisk", tmp_path / "shared.pdrisk"))


@pytest.fixture(scope="module")
def entries(cohort, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.pdrisk"
    save_model(fit(cohort, tiny(model="tree", optimizer="none")), path)
    return entries_of(path)


def test_foreign_and_cut_off_files_are_refused(entries):
    whole = zipped(entries)
    flipped = whole[:400] + bytes(byte ^ 255 for byte in whole[400:420]) + whole[420:]
    for data in (
        b"",
        pickle.dumps({}),
        zipped({"a.txt": b""}),
        zipped(entries | {MANIFEST: b"[]"}),
        whole[:-50],
        flipped,
    ):
        with pytest.raises(InputError, match="damaged, or is not"):
            read_model(data, "x.pdrisk")


def test_any_array_of_the_wrong_shape_is_refused(entries):
    arrays = safetensors.load(entries[ARRAYS])
    for name, array in arrays.items():
        longer = arrays | {name: np.concatenate([array, array + array.dtype.type(100), array])}
        with pytest.raises(InputError, match="damaged"):
            read_model(zipped(entries | {ARRAYS: safetensors.save(longer)}), "x.pdrisk")
            pytest.fail(f"array {name} of shape {array.shape} was accepted at three times its size")


def test_a_tree_that_loops_is_refused(entries):
    arrays = safetensors.load(entries[ARRAYS])
    name = json.loads(entries[DESCRIPTION])["bag"]["members"][0][0]["children"]
    arrays[name] = arrays[name][::-1].copy()
    with pytest.raises(InputError, match="damaged"):
        read_model(zipped(entries | {ARRAYS: safetensors.save(arrays)}), "x.pdrisk")


def test_a_newer_format_is_named(entries):
    newer = json.dumps({"format": "pdrisk-model", "version": 2})
    with pytest.raises(InputError, match="newer PD Risk Studio"):
        read_model(zipped(entries | {MANIFEST: newer}), "x.pdrisk")
