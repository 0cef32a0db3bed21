"""The model file: a zip of JSON and safetensors, with no pickle and no patient's row."""

import io
import json
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from safetensors import numpy as safetensors

from pdrisk.cohort.patients import Patients
from pdrisk.errors import InputError, unreadable
from pdrisk.storage.formats import ARRAYS, DAMAGE, MANIFEST, VERSION, decode, packed
from pdrisk.storage.migrations import migrated_model
from pdrisk.support.files import write_whole
from pdrisk.training.risk_model import RiskModel

MOST_BYTES = 200 * 1024**2
MOST_JSON_BYTES = 20 * 1024**2
_ROWS = ".rows"  # the ending of the file beside a model that is made of patients' rows


def model_bytes(model: RiskModel, rows: Path | None = None) -> bytes:
    return packed("model", replace(model, schema=model.schema.shared()), rows)


def check_exportable(model: RiskModel, harm: str) -> None:
    if not model.recipe.family.exportable:
        raise InputError(
            f"This model ({model.recipe.family.title.lower()}) is made of its patients' rows, so {harm}. "
            "Train another kind of model."
        )


def save_model(model: RiskModel, path: Path) -> None:
    """A model made of patients' rows leaves its arrays in a file beside it, which is never shared."""
    rows = None if model.recipe.family.exportable else path.with_suffix(_ROWS)
    write_whole(path, model_bytes(model, rows))


def load_model(path: Path) -> RiskModel:
    try:
        with path.open("rb") as file:
            return read_model(file.read(MOST_BYTES + 1), path.name, path.with_suffix(_ROWS))
    except OSError as error:
        raise unreadable(path, error) from error


def read_model(data: bytes, name: str, rows: Path | None = None) -> RiskModel:
    if len(data) > MOST_BYTES:
        raise _too_large(name)
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            version = _checked_version(archive, name)
            arrays = safetensors.load(_arrays(archive, name, rows))
            content = json.loads(_entry(archive, "model.json"))
        model = decode(RiskModel, migrated_model(content, arrays, version), arrays)
        _check_arithmetic(model)
    except DAMAGE as error:
        raise InputError(
            f"{name} is damaged, or is not a PD Risk Studio model. Export the model again, "
            "and use the file that ends in .pdrisk."
        ) from error
    return model


def _entry(archive: zipfile.ZipFile, name: str) -> bytes:
    """Unpacks no more than the size that was checked, whatever the entry really holds."""
    with archive.open(name) as entry:
        return entry.read(archive.getinfo(name).file_size + 1)


def _too_large(name: str) -> InputError:
    return InputError(
        f"{name} is past the limit of 200 MB, packed or unpacked. Export the model again."
    )


def _checked_version(archive: zipfile.ZipFile, name: str) -> int:
    sizes = {entry.filename: entry.file_size for entry in archive.infolist()}
    total = sum(sizes.values())
    if total > MOST_BYTES or total - sizes.get(ARRAYS, 0) > MOST_JSON_BYTES:
        raise _too_large(name)
    manifest = json.loads(_entry(archive, MANIFEST))
    if manifest["format"] != "pdrisk-model":
        raise ValueError("another program's format")
    if manifest["version"] > VERSION:
        raise InputError(
            f"{name} was made by a newer PD Risk Studio (model format {manifest['version']}; this "
            f"one reads up to {VERSION}). Upgrade PD Risk Studio to open it."
        )
    return int(manifest["version"])


def _arrays(archive: zipfile.ZipFile, name: str, rows: Path | None) -> bytes:
    if ARRAYS in archive.namelist():
        return _entry(archive, ARRAYS)
    if rows is None or not rows.exists():
        raise InputError(
            f"{name} is incomplete. A nearest-neighbour or support vector model is made of "
            "patients' rows, so it works only inside its own run folder. Use it there."
        )
    return rows.read_bytes()


def _check_arithmetic(model: RiskModel) -> None:
    """Score one blank patient, which fails if any array has the wrong shape."""
    variables, classes, one = model.schema.variables, len(model.schema.classes), np.zeros(1, int)
    blank = Patients(variables, np.full((1, len(variables)), np.nan), one, one, one.astype(object))
    risk, encoder = model.predict(blank).risk, model.encoder
    by_column = encoder.form, encoder.constant, encoder.centre, encoder.spread
    expected = [
        (risk, (1, classes)),
        (encoder.fill, (len(variables),)),
        *((one, encoder.owner.shape) for one in by_column),
        (model.cut_offs.youden, (classes,)),
        (model.cut_offs.bands, (classes, 2)),
        (model.reference.cohort_risk, (classes,)),
    ]
    model.interval(blank, risk[:, -1], classes - 1)
    parts = list(model.part_risks(blank, risk[:, -1]).values())
    is_finite = np.isfinite(risk.sum() + np.sum(parts) + model.reference_risk(0))
    counts = {len(model.references), len(model.all_cut_offs), len(model.schema.horizons) or 1}
    if not is_finite or len(counts) > 1 or any(array.shape != shape for array, shape in expected):
        raise ValueError("the arrays do not fit together")
