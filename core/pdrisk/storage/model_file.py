"""The model file: a zip of JSON and safetensors, with no pickle and no patient's row."""

import io
import json
import zipfile
import zlib
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors import numpy as safetensors

from pdrisk.cohort.patients import Patients
from pdrisk.errors import InputError, unreadable
from pdrisk.support.arrays import Arrays
from pdrisk.support.files import write_whole
from pdrisk.training.risk_model import RiskModel

FORMAT = "pdrisk-model"
VERSION = 1
MOST_BYTES = 200 * 1024**2
MOST_JSON_BYTES = 20 * 1024**2
MANIFEST, DESCRIPTION, ARRAYS = "manifest.json", "model.json", "arrays.safetensors"
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    SafetensorError,
    EOFError,
    LookupError,
    ValueError,
    TypeError,
    RuntimeError,
)


def save_model(model: RiskModel, path: Path) -> None:
    """A model made of patients' rows leaves its arrays in a file beside it, which is never shared."""
    arrays: Arrays = {}
    entries = {
        MANIFEST: json.dumps({"format": FORMAT, "version": VERSION}).encode(),
        DESCRIPTION: model.model_dump_json(context=arrays).encode(),
    }
    if model.recipe.family.exportable:
        entries[ARRAYS] = safetensors.save(arrays)
    else:
        write_whole(_rows_beside(path), safetensors.save(arrays))
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in entries.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 1)
    write_whole(path, packed.getvalue())


def load_model(path: Path) -> RiskModel:
    try:
        with path.open("rb") as file:
            return read_model(file.read(MOST_BYTES + 1), path.name, _rows_beside(path))
    except OSError as error:
        raise unreadable(path, error) from error


def read_model(data: bytes, name: str, rows: Path | None = None) -> RiskModel:
    if len(data) > MOST_BYTES:
        raise _too_large(name)
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            _check_container(archive, name)
            arrays = safetensors.load(_arrays(archive, name, rows))
            model = RiskModel.model_validate_json(_entry(archive, DESCRIPTION), context=arrays)
        _check_arithmetic(model)
    except _DAMAGE as error:
        raise InputError(
            f"{name} is damaged, or is not a PD Risk Studio model. Export the model again, "
            "and use the file that ends in .pdrisk."
        ) from error
    return model


def _entry(archive: zipfile.ZipFile, name: str) -> bytes:
    """Unpacks no more than the size that was checked, whatever the entry really holds."""
    with archive.open(name) as entry:
        return entry.read(archive.getinfo(name).file_size + 1)


def _rows_beside(path: Path) -> Path:
    return path.with_suffix(".rows")


def _too_large(name: str) -> InputError:
    return InputError(
        f"{name} is past the limit of 200 MB, packed or unpacked. Export the model again."
    )


def _check_container(archive: zipfile.ZipFile, name: str) -> None:
    sizes = {entry.filename: entry.file_size for entry in archive.infolist()}
    if (
        sum(sizes.values()) > MOST_BYTES
        or sum(sizes.values()) - sizes.get(ARRAYS, 0) > MOST_JSON_BYTES
    ):
        raise _too_large(name)
    manifest = json.loads(_entry(archive, MANIFEST))
    if manifest["format"] != FORMAT:
        raise ValueError("another program's format")
    if manifest["version"] > VERSION:
        raise InputError(
            f"{name} was made by a newer PD Risk Studio (model format {manifest['version']}; this "
            f"one reads up to {VERSION}). Upgrade PD Risk Studio to open it."
        )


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
    risk = model.predict(blank).risk
    expected = [
        (risk, (1, classes)),
        (model.encoder.fill, (len(variables),)),
        (model.cut_offs.youden, (classes,)),
        (model.cut_offs.bands, (classes, 2)),
        (model.reference.cohort_risk, (classes,)),
    ]
    is_finite = np.isfinite(risk.sum() + model.reference_risk(0))
    if not is_finite or any(array.shape != shape for array, shape in expected):
        raise ValueError("the arrays do not fit together")
