"""The base of records that are checked as they are made, and never changed."""

import json
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, PlainValidator, ValidationError

from pdrisk.errors import InputError, unreadable


class Frozen(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", ser_json_inf_nan="constants", coerce_numbers_to_str=True
    )

    def but(self, **changes: Any) -> Self:
        """A copy with some fields changed. Unlike `model_copy`, it validates them."""
        return type(self)(
            **{name: getattr(self, name) for name in type(self).model_fields} | changes
        )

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


Array = Annotated[NDArray[Any], PlainValidator(np.asarray)]
