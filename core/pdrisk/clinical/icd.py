"""ICD-9 and ICD-10 codes, and their groups in assets/icd_groups.toml."""

import re
import tomllib
from functools import cache

from pdrisk.support.frozen import Frozen
from pdrisk.support.locations import ASSETS

# Each may be followed by its description.
_WITH_LETTER = re.compile(r"([A-Z]\d\d)\.?([\dX][\dA-Z]{0,3})?(?![\w.])")
_IN_DIGITS = re.compile(r"(\d{1,3})\.(\d{1,2})(?!\w)|(\d{1,5})()(?![\w.])")


class Group(Frozen):
    weight: int  # in Charlson's index
    codes: str
    family: str = ""

    def holds(self, code: str) -> bool:
        ranges = (one.split("-") for one in self.codes.split())
        return any(
            len(code) >= len(ends[0]) and ends[0] <= code[: len(ends[0])] <= ends[-1]
            for ends in ranges
        )


@cache
def groups() -> dict[str, Group]:
    listed = tomllib.loads((ASSETS / "icd_groups.toml").read_text(encoding="utf-8"))
    return {name: Group(**one) for name, one in listed.items()}


def icd_code(text: str) -> str:
    """Without its dot, and with any leading zeros that a spreadsheet dropped. Empty for other text."""
    if found := _WITH_LETTER.match(text.upper()):
        return found[1] + (found[2] or "")
    found = _IN_DIGITS.match(text)
    return (found[1] or found[3]).zfill(3) + (found[2] or "") if found else ""
