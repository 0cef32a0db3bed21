"""The stored form of every record: JSON with fixed keys, and its arrays beside it.

The keys below are the format, and the classes are free to change. When an attribute is renamed,
write `key=attribute` here and no stored file is affected. Adding, dropping or redefining a key
needs a new `VERSION`, and a step in migrations.py.
"""

import io
import json
import zipfile
import zlib
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, TypeVar, Union, get_args, get_origin, get_type_hints

import numpy as np
from safetensors import SafetensorError
from safetensors import numpy as safetensors

from pdrisk.cohort.audit import (
    ConceptMatch,
    Findings,
    FlowStep,
    OneOutcomeLevel,
    Strength,
    TableFlow,
)
from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.patients import Derivation, Patients, Variable
from pdrisk.cohort.schema import Centiles, Schema, VariableSummary
from pdrisk.cohort.survival import FollowUp
from pdrisk.evaluate.predictions import Predictions, RiskCurves
from pdrisk.features.encoder import Encoder, Projection
from pdrisk.findings import CellFinding, Finding
from pdrisk.models.fitted.gaussians import Gaussians
from pdrisk.models.fitted.networks import Layers, Recurrent
from pdrisk.models.fitted.similarity import Kernel, Neighbours
from pdrisk.models.fitted.trees import Trees
from pdrisk.models.objectives import Classes, Hazards
from pdrisk.progress import Epoch, Event, Generation, Reconstruction, Round, Stage
from pdrisk.record.clock import Clock, Horizon, Schedule
from pdrisk.record.spec import CohortSpec
from pdrisk.support.arrays import Arrays
from pdrisk.support.files import write_whole
from pdrisk.support.frozen import Frozen
from pdrisk.tables.source import ReadOptions
from pdrisk.training.calibrator import Calibrator, CutOffs
from pdrisk.training.drift import Drift
from pdrisk.training.recipe import Recipe
from pdrisk.training.reference import Reference
from pdrisk.training.risk_model import Bag, RiskModel

Record = TypeVar("Record")
VERSION = 3
MANIFEST, ARRAYS = "manifest.json", "arrays.safetensors"
# What a damaged file may raise on its way to a record.
DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    SafetensorError,
    EOFError,
    LookupError,
    ValueError,
    TypeError,
    AttributeError,
    RuntimeError,
)

_KEYS: dict[type, str] = {
    # The cohort
    Cohort: "patients outcome classes spec name centre follow_up horizons schedule synthetic "
    "findings statuses source row_name comparators",
    Patients: "variables values row group label time clock",
    FollowUp: "duration event competing horizon ending leaving",
    Horizon: "span length",
    Clock: "dated unit",
    Variable: "name kind levels unit concept demographic target derivation plausible possible  blank_is_no unnamed",
    Derivation: "rule column per plus table baseline",
    Findings: "reasons can_keep kept flow tables patients events copies matches blanked changed unusual "
    "strongest one_outcome_levels notes",
    Finding: "code facts",
    FlowStep: "what rows left_out lines",
    TableFlow: "name rows steps",
    ConceptMatch: "column concept unit basis units",
    CellFinding: "column finding count lines texts table",
    Strength: "column auc",
    OneOutcomeLevel: "column level outcome rows",
    # The model
    RiskModel: "schema recipe encoder bag objective calibrator drift references all_cut_offs has_signal "
    "settings shares selected networks_trained",
    Schema: "variables summaries classes statuses spec schedule synthetic rows clock horizon horizons "
    "usual_follow_up anonymous row_name until open_ended sheet events unused "
    "rules_withheld lacks_rare_endings recalibrations",
    VariableSummary: "missing mean sd low high centiles shares codes",
    Centiles: "low median high",
    Encoder: "fill owner form constant centre spread scaling caps",
    Projection: "weight bias",
    Bag: "members weights projection",
    Layers: "kind weights biases activation skip",
    Recurrent: "kind weight bias head",
    Trees: "kind roots column threshold children value base leaves",
    Gaussians: "kind quadratic linear constant",
    Neighbours: "kind rows scale votes count",
    Kernel: "kind rows scale gamma weight bias",
    Classes: "kind count",
    Hazards: "kind edges baseline trend",
    Calibrator: "slope intercept objective",
    Drift: "days shifts",
    Reference: "rows weight cohort_risk",
    CutOffs: "youden bands chosen",
    # A run
    Predictions: "position outcome risk score weight group fold",
    RiskCurves: "times risk",
    Stage: "fit kind name share",
    Generation: "fit kind evaluations budget losses best_loss best_settings kept",
    Epoch: "fit kind epoch training_loss validation_loss",
    Round: "fit kind round losses",
    Reconstruction: "fit kind layer epoch error",
}
# Users write these as JSON themselves, so docs/reference.md fixes their keys.
_DOCUMENTED = (CohortSpec, ReadOptions, Recipe)


def declare(keys: str) -> Callable[[type[Record]], type[Record]]:
    """Gives the stored keys of a record that is defined beside the file that holds it."""

    def declared(record: type[Record]) -> type[Record]:
        _KEYS[record] = keys
        return record

    return declared


def stored_keys(record: type) -> dict[str, str]:
    """Key → attribute."""
    return {key.split("=")[0]: key.split("=")[-1] for key in _KEYS[record].split()}


def encode(value: Any, arrays: Arrays | None = None) -> Any:
    """As JSON's own types. An array of numbers goes into `arrays`, and leaves its name."""
    if type(value) in _KEYS:
        keys = stored_keys(type(value))
        return {key: encode(getattr(value, name), arrays) for key, name in keys.items()}
    if isinstance(value, _DOCUMENTED):
        return value.model_dump(mode="json")
    if isinstance(value, np.ndarray) and value.dtype != object and arrays is not None:
        arrays[name := str(len(arrays))] = np.ascontiguousarray(value)
        return name
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, dict):
        return {key: encode(one, arrays) for key, one in value.items()}
    if isinstance(value, list | tuple):
        return [encode(one, arrays) for one in value]
    return value.isoformat() if isinstance(value, datetime) else value


def decode(record: type[Record], content: Any, arrays: Arrays | None = None) -> Record:
    """Raises one of `DAMAGE` unless the content is such a record."""
    hints = _hints(record)
    return record(
        **{
            name: _decoded(hints[name], content[key], arrays or {})
            for key, name in stored_keys(record).items()
        }
    )


def decode_event(content: Any) -> Event:
    return _decoded(Event, content, {})


def _hints(record: type) -> dict[str, Any]:
    if issubclass(record, Frozen):
        return {name: field.annotation for name, field in record.model_fields.items()}
    return get_type_hints(record)


def _decoded(hint: Any, content: Any, arrays: Arrays) -> Any:
    origin, parts = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return _decoded(parts[0], content, arrays)
    if origin in (Union, UnionType):
        if content is None and type(None) in parts:
            return None
        # Of several records, the one of that `kind`.
        kinds = [part for part in parts if part in _KEYS and "kind" in stored_keys(part)]
        named = [part for part in kinds if content["kind"] in get_args(_hints(part)["kind"])]
        return _decoded(named[0] if kinds else parts[0], content, arrays)
    if hint in _KEYS:
        return decode(hint, content, arrays)
    if hint in _DOCUMENTED:
        return hint.model_validate(content)
    if origin is np.ndarray:
        return arrays[content] if isinstance(content, str) else np.array(content, object)
    if origin is dict:
        return {key: _decoded(parts[1], one, arrays) for key, one in content.items()}
    if origin in (tuple, list):
        return origin(_decoded(parts[0], one, arrays) for one in content)
    return hint(content) if hint is Schedule else content


def as_json(record: Any) -> str:
    return json.dumps(encode(record), indent=2)


def packed(kind: str, record: Any, arrays_to: Path | None = None) -> bytes:
    """A zip of a manifest, `kind`.json and, unless they go to a file, the arrays. It has no pickle."""
    arrays: Arrays = {}
    entries = {
        MANIFEST: json.dumps({"format": f"pdrisk-{kind}", "version": VERSION}).encode(),
        f"{kind}.json": json.dumps(encode(record, arrays)).encode(),
    }
    if arrays_to:
        write_whole(arrays_to, safetensors.save(arrays))
    else:
        entries[ARRAYS] = safetensors.save(arrays)
    # A model is sent to others, but a cohort is large and is read at once.
    method = zipfile.ZIP_DEFLATED if kind == "model" else zipfile.ZIP_STORED
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in entries.items():
            archive.writestr(zipfile.ZipInfo(name), data, method, 1)
    return file.getvalue()
