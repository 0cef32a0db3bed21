"""The base of every record that is stored as JSON."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", ser_json_inf_nan="constants")

    def but(self, **changes: Any) -> Self:
        """A copy with some fields changed. Unlike `model_copy`, it validates them."""
        return type(self)(**{**dict(self), **changes})
