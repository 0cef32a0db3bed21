import io
import json
import pickle
import re
import shutil
import zipfile

import numpy as np
import pytest
from safetensors import numpy as safetensors

from pdrisk import api
from pdrisk.errors import InputError
from pdrisk.storage.formats import ARRAYS, MANIFEST, VERSION
from pdrisk.storage.model_file import load_model, model_bytes, read_model, save_model
from pdrisk.training.fit import fit
from tests.cohort.made_up import ward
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
    assert set(entries) <= {MANIFEST, "model.json", ARRAYS}
    assert not any(label.encode() in b"".join(entries.values()) for label in cohort.patients.label)
    if fitted.recipe.family.exportable:
        arrays = safetensors.load(entries[ARRAYS])
        assert not holds_a_row(arrays, few.values)
        assert not holds_a_row(arrays, fitted.ensemble.inputs(few))
    else:
        assert ARRAYS not in entries
        assert holds_a_row(
            safetensors.load_file(tmp_path / "model.rows"), fitted.ensemble.inputs(few)
        )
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
    name = json.loads(entries["model.json"])["bag"]["members"][0][0]["children"]
    arrays[name] = arrays[name][::-1].copy()
    with pytest.raises(InputError, match="damaged"):
        read_model(zipped(entries | {ARRAYS: safetensors.save(arrays)}), "x.pdrisk")


def test_a_newer_format_is_named(entries):
    newer = json.dumps({"format": "pdrisk-model", "version": VERSION + 1})
    with pytest.raises(InputError, match="newer PD Risk Studio"):
        read_model(zipped(entries | {MANIFEST: newer}), "x.pdrisk")


@pytest.mark.parametrize("scaling", ["robust", "minmax"])
def test_a_model_file_holds_nothing_that_only_a_few_patients_have(scaling):
    table, rng = ward()
    table = table.assign(
        Note=rng.choice(["stable", "frail"], 400),
        Card=rng.integers(4 * 10**9, 8 * 10**9, 400),
        Dose=0.0,
        Status=table.pop("Died").map({0: "alive", 1: "dead"}),
    )
    table.loc[0, ["Note", "Age", "Dose", "Status"]] = (
        "lives at the lighthouse",
        101.37,
        737.3,
        "emigrated to Tuvalu",
    )
    table.loc[1:9, "Dose"] = np.arange(9) + 0.5
    table.loc[10:13, "Note"] = "twin of a nurse"
    cohort = api.read_cohort(table, outcome="Status", event="dead")
    with zipfile.ZipFile(
        io.BytesIO(model_bytes(fit(cohort, tiny(optimizer="none", scaling=scaling))))
    ) as file:
        text, arrays = file.read("model.json").decode(), safetensors.load(file.read(ARRAYS))
    assert not re.search(r"lighthouse|nurse|Tuvalu|101\.37|737\.3|\b\d{10}\b(?<!\.\d{10})", text)
    encoder = {
        name: arrays[key] for name, key in json.loads(text)["encoder"].items() if key in arrays
    }
    for extreme in (101.37, 737.3, table["Albumin"].min(), table["Albumin"].max()):
        assert not np.isclose(
            [encoder["centre"], encoder["centre"] + encoder["spread"]], extreme
        ).any()


def test_the_users_threshold_and_bands_go_with_the_model(binary_run, in_dashboard, tmp_path):
    run, new = in_dashboard(binary_run), api.demo("pd-cardio", 200, 12, seed=1).table
    api.set_threshold(run, 0.61, "Ours.")
    api.set_bands(run, (0.05, 0.7))
    api.export_model(run, tmp_path / "sent.pdrisk")
    for model in (run, run.folder.path / "model.pdrisk", tmp_path / "sent.pdrisk"):
        risks = api.predict(model, api.read_patients(model, new))
        assert risks["flagged"].tolist() == (risks["risk"] >= 0.61).tolist()
        assert (risks["band"] == "High").tolist() == (risks["risk"] >= 0.7).tolist()
    for recalibrate in (False, True):
        validated = api.validate(tmp_path / "sent.pdrisk", new, recalibrate=recalibrate)
        assert validated.decision_rule(validated.view()) == run.decision_rule(run.view())
