"""What the checks found on the way from a file to a cohort."""

from pydantic import Field

from pdrisk.frozen import Frozen


class Findings(Frozen):
    set_aside: dict[str, str] = Field(default_factory=dict)  # column → reason
