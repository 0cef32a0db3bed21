"""Quoting a file in notes and questions."""

from collections.abc import Iterable
from itertools import islice

_EXAMPLES = 3
_LONGEST_QUOTE = 40


def quoted(text: str) -> str:
    return repr(text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "…")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some(examples: Iterable[str], total: int) -> str:
    more = f" and {total - _EXAMPLES:,} more" if total > _EXAMPLES else ""
    return ", ".join(islice(examples, _EXAMPLES)) + more
