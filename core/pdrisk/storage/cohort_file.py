"""A cohort as bytes, without pickle, and its fingerprint."""

import hashlib
import io
import json
import zipfile
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import numpy as safetensors

from pdrisk.cohort.cohort import Cohort
from pdrisk.storage.formats import ARRAYS, MANIFEST, VERSION, decode, packed
from pdrisk.storage.migrations import cohort_v1, cohort_v2


def to_bytes(cohort: Cohort) -> bytes:
    return packed("cohort", cohort)


def from_bytes(data: bytes) -> Cohort:
    """Raises one of `DAMAGE` unless they are a cohort's."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if MANIFEST not in archive.namelist():
            version, (content, arrays) = 1, cohort_v1(data)
        else:
            version = json.loads(archive.read(MANIFEST))["version"]
            content = json.loads(archive.read("cohort.json"))
            arrays = safetensors.load(archive.read(ARRAYS))
    return decode(Cohort, content if version == VERSION else cohort_v2(content), arrays)


def fingerprint(cohort: Cohort) -> str:
    """Equal for cohorts that give a model the same rows, whatever their files were called."""
    patients, follow_up = cohort.patients, cohort.follow_up
    arrays: list[NDArray[Any]] = [patients.values, cohort.outcome, patients.row, patients.group]
    if patients.time is not None:
        arrays.append(patients.time)
    if follow_up is not None:
        arrays += [follow_up.duration, follow_up.event, follow_up.competing]
    centres = None if cohort.centre is None else cohort.centre.tolist()
    variables = [(variable.name, variable.levels) for variable in patients.variables]
    return _digest((variables, cohort.classes, cohort.horizon, centres), arrays)


def outcomes_fingerprint(cohort: Cohort) -> str:
    """Equal for cohorts of the same rows and outcomes, whatever their variables."""
    about = cohort.classes, cohort.horizon, cohort.patients.label.tolist()
    durations = [] if cohort.follow_up is None else [cohort.follow_up.duration]
    return _digest(about, [cohort.outcome, *durations])


def _digest(about: object, arrays: list[NDArray[Any]]) -> str:
    digest = hashlib.sha256(repr(about).encode())
    for array in arrays:
        numbers = np.ascontiguousarray(array, "<f8")
        # NaN has many bit patterns, and processors differ in which they produce.
        digest.update(np.where(np.isnan(numbers), np.inf, numbers).data)
    return digest.hexdigest()[:16]
