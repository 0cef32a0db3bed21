"""The base of every record that is stored as JSON."""

import json
from pathlib import Path
from typing import Annotated, Any, Self, cast

import numpy as np
from numpy.typing import NDArray
from pydantic import (
    BaseModel,
    ConfigDict,
    PlainSerializer,
    PlainValidator,
    SerializationInfo,
    ValidationError,
    ValidationInfo,
)

from pdrisk.errors import InputError, unreadable
from pdrisk.support.arrays import Arrays


class Frozen(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", ser_json_inf_nan="constants", coerce_numbers_to_str=True
    )

    def but(self, **changes: Any) -> Self:
        """A copy with some fields changed. Unlike `model_copy`, it validates them."""
        return type(self)(**{**dict(self), **changes})

    @classmethod
    def checked(cls, answers: Any, source: str = "these options") -> Self:
        """From a user's answers."""
        try:
            return cls.model_validate(answers)
        except ValidationError as error:
            first = error.errors()[0]
            name = ".".join(map(str, first["loc"])) or "the content"
            raise InputError(
                f"In {source}, {name} is not accepted: {first['msg']}. Correct it."
            ) from error

    @classmethod
    def from_json(cls, data: bytes, source: str) -> Self:
        try:
            return cls.checked(json.loads(data), source)
        except ValueError as error:
            raise InputError(
                f"{source} is not valid JSON ({error}). Correct it, or download it again."
            ) from error

    @classmethod
    def from_file(cls, path: Path) -> Self:
        try:
            return cls.from_json(path.read_bytes(), path.name)
        except OSError as error:
            raise unreadable(path, error) from error


def _store(array: NDArray[Any], info: SerializationInfo) -> str:
    arrays = cast(Arrays, info.context)
    name = str(len(arrays))
    arrays[name] = np.ascontiguousarray(array)
    return name


def _fetch(value: Any, info: ValidationInfo) -> NDArray[Any]:
    return np.asarray(value) if info.context is None else info.context[value]


# An array field. JSON holds its name, and the array itself goes in the dict given as `context`.
Array = Annotated[NDArray[Any], PlainValidator(_fetch), PlainSerializer(_store)]
