"""What a cell's words mean, whatever their case, spacing or language."""

import unicodedata

from pdrisk.cohort.reading.table import NO, YES

MISSING = ("", "?", "??", "na", "--")


def fold(text: str) -> str:
    """The key under which names and categories that differ in case or spaces are equal."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def level_key(text: str) -> str:
    """Like `fold`, but every spelling of yes is `YES` and of no is `NO`."""
    key = fold(text)
    return {"ja": YES, "true": YES, "nein": NO, "false": NO}.get(key, key)
