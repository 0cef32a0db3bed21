"""The stored form of every record: JSON, and its arrays beside it.

A record's keys are the names of its fields. So adding, dropping, renaming or redefining a field of
a stored record needs a new `VERSION`, and a step in migrations.py.
"""

import io
import json
import zipfile
import zlib
from dataclasses import is_dataclass
from datetime import datetime
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, TypeVar, Union, cast, get_args, get_origin, get_type_hints

import numpy as np
from safetensors import SafetensorError
from safetensors import numpy as safetensors

from pdrisk.cohort.cohort import Cohort
from pdrisk.progress import Event
from pdrisk.record.clock import Schedule
from pdrisk.record.spec import CohortSpec
from pdrisk.support.arrays import Arrays
from pdrisk.support.files import write_whole
from pdrisk.support.frozen import Frozen
from pdrisk.tables.source import ReadOptions
from pdrisk.training.recipe import Recipe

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

# Users write these as JSON themselves, so docs/reference.md fixes their keys.
_DOCUMENTED = (CohortSpec, ReadOptions, Recipe)


@cache
def stored_fields(record: Any) -> dict[str, Any]:
    """The type of each. Empty for what is no record, or has keys of its own."""
    if not isinstance(record, type) or issubclass(record, _DOCUMENTED):
        return {}
    if issubclass(record, Frozen):
        return {name: field.annotation for name, field in record.model_fields.items()}
    hints = get_type_hints(record) if is_dataclass(record) else {}
    if record is Cohort:
        del hints["owner"]  # its job holds it
    return hints


def encode(value: Any, arrays: Arrays | None = None) -> Any:
    """As JSON's own types. An array of numbers goes into `arrays`, and leaves its name."""
    if names := stored_fields(value.__class__):
        return {name: encode(getattr(value, name), arrays) for name in names}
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
    hints = stored_fields(cast(type, record)).items()
    return record(**{name: _decoded(hint, content[name], arrays or {}) for name, hint in hints})


def decode_event(content: Any) -> Event:
    return _decoded(Event, content, {})


def _decoded(hint: Any, content: Any, arrays: Arrays) -> Any:
    origin, parts = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return _decoded(parts[0], content, arrays)
    if origin in (Union, UnionType):
        if content is None and type(None) in parts:
            return None
        # Of several records, the one of that `kind`.
        kinds = [part for part in parts if "kind" in stored_fields(part)]
        named = [part for part in kinds if content["kind"] in get_args(stored_fields(part)["kind"])]
        return _decoded(named[0] if kinds else parts[0], content, arrays)
    if stored_fields(hint):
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
