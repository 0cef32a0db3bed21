"""A cohort as bytes, without pickle, and its fingerprint."""

import hashlib
import io
import zipfile

import numpy as np

from pdrisk.cohort.cohort import Cohort, FollowUp
from pdrisk.cohort.findings import Findings
from pdrisk.cohort.patients import Patients, Variable
from pdrisk.cohort.spec import CohortSpec
from pdrisk.errors import InputError
from pdrisk.support.arrays import Arrays
from pdrisk.support.frozen import Frozen

_PLAIN = (
    "classes",
    "spec",
    "name",
    "episodic",
    "synthetic",
    "findings",
    "dated",
    "statuses",
    "source",
)


class _Header(Frozen):
    variables: tuple[Variable, ...]
    label: list[str]
    centre: list[str] | None
    horizon: float | None
    classes: tuple[str, ...]
    spec: CohortSpec
    name: str
    episodic: bool
    synthetic: bool
    findings: Findings
    dated: bool
    statuses: tuple[str, ...]
    source: str = ""


def _arrays(cohort: Cohort) -> Arrays:
    patients, follow_up = cohort.patients, cohort.follow_up
    arrays: Arrays = {"values": patients.values, "outcome": cohort.outcome}
    arrays |= {"row": patients.row, "group": patients.group}
    if patients.time is not None:
        arrays["time"] = patients.time
    if follow_up is not None:
        arrays |= {part: getattr(follow_up, part) for part in ("duration", "event", "competing")}
    return arrays


def to_bytes(cohort: Cohort) -> bytes:
    header = _Header(
        variables=cohort.patients.variables,
        label=cohort.patients.label.tolist(),
        centre=None if cohort.centre is None else cohort.centre.tolist(),
        horizon=None if cohort.follow_up is None else cohort.follow_up.horizon,
        **{field: getattr(cohort, field) for field in _PLAIN},
    )
    file = io.BytesIO()
    text = np.frombuffer(header.model_dump_json().encode(), np.uint8)
    np.savez(file, allow_pickle=False, header=text, **_arrays(cohort))
    return file.getvalue()


def from_bytes(data: bytes) -> Cohort:
    try:
        with np.load(io.BytesIO(data), allow_pickle=False) as file:
            return _cohort(_Header.model_validate_json(file["header"].tobytes()), dict(file))
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(
            "The stored cohort is damaged, or is from another version. Open its file again."
        ) from error


def _cohort(header: _Header, arrays: Arrays) -> Cohort:
    label, time = np.array(header.label, object), arrays.get("time")
    follow_up = None
    if header.horizon is not None:
        follow_up = FollowUp(
            arrays["duration"], arrays["event"], arrays["competing"], header.horizon
        )
    return Cohort(
        Patients(header.variables, arrays["values"], arrays["row"], arrays["group"], label, time),
        arrays["outcome"],
        centre=None if header.centre is None else np.array(header.centre, object),
        follow_up=follow_up,
        **{field: getattr(header, field) for field in _PLAIN},
    )


def fingerprint(cohort: Cohort) -> str:
    """Equal for cohorts that give a model the same rows, whatever their files were called."""
    centres = None if cohort.centre is None else cohort.centre.tolist()
    variables = [(variable.name, variable.levels) for variable in cohort.patients.variables]
    digest = hashlib.sha256(
        repr((variables, cohort.classes, cohort.spec.horizon, centres)).encode()
    )
    for array in _arrays(cohort).values():
        numbers = np.ascontiguousarray(array, "<f8")
        # NaN has many bit patterns, and processors differ in which they produce.
        digest.update(np.where(np.isnan(numbers), np.inf, numbers).data)
    return digest.hexdigest()[:16]
