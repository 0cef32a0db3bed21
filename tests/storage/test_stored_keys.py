"""A record's stored keys are its fields' names, so renaming a field would change the format."""

import json
from pathlib import Path
from typing import get_args

from pydantic import BaseModel

from pdrisk.clinic.meetings import Meeting, Review
from pdrisk.cohort.cohort import Cohort
from pdrisk.compare.cell import Cell
from pdrisk.compare.comparison import _Stored
from pdrisk.evaluate.predictions import Predictions, RiskCurves
from pdrisk.progress import Event
from pdrisk.storage.formats import VERSION, stored_fields
from pdrisk.storage.job_folder import End, Job
from pdrisk.storage.run import View
from pdrisk.storage.workspace import UploadRecord
from pdrisk.training.risk_model import RiskModel

STORED = (
    RiskModel,
    Cohort,
    Job,
    End,
    Event,
    View,
    Predictions,
    RiskCurves,
    UploadRecord,
    _Stored,
    Cell,
    Meeting,
    Review,
)


def keys_within(hints):
    """Of these records and of every record inside them."""
    keys, seen, waiting = {}, set(), list(hints)
    while waiting:
        hint = waiting.pop()
        waiting += get_args(hint)
        if not isinstance(hint, type) or hint in seen:
            continue
        seen.add(hint)
        fields = stored_fields(hint)
        if not fields and issubclass(hint, BaseModel):
            fields = {one.alias or name: one.annotation for name, one in hint.model_fields.items()}
        if fields:
            assert hint.__name__ not in keys
            keys[hint.__name__] = " ".join(sorted(fields))
            waiting += fields.values()
    return keys


def test_the_stored_keys_are_those_of_this_version():
    """Once a version is released, a change needs a new one, with a migration and its own list."""
    pinned = Path(__file__).with_name(f"keys-{VERSION}.json")
    assert keys_within(STORED) == json.loads(pinned.read_text())
