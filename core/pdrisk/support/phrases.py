"""Counts, lists, shares and long names as they are written in a sentence. All of it is plain text."""

from collections.abc import Iterable, Sequence
from itertools import islice

PRODUCT = "PD Risk Studio"
NOT_A_DEVICE = "This is a research tool, not a medical device."


def plural(count: int, noun: str) -> str:
    return noun if count == 1 else f"{noun}s"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {plural(count, noun)}"


def percent(risk: float) -> str:
    """Such as 50%, 22.6% or 0.04%. Only a certainty is 100%."""
    if 0.999 < risk < 1:
        return f"{min(100 * risk, 99.99):.4g}%"
    return f"{100 * risk:.3g}%" if risk >= 0.01 else f"{round(100 * risk, 3):g}%"


def whole_percent(risk: float) -> str:
    """For one patient's risk, which is never known to a decimal."""
    return "<1%" if risk < 0.005 else ">99%" if risk >= 0.995 else f"{risk:.0%}"


def shortened(text: str, most: int = 44) -> str:
    """The middle goes, since long names often differ only at one end."""
    half = most // 2
    return text if len(text) <= most else f"{text[:half]}…{text[1 - half :]}"


def quoted(text: str) -> str:
    return repr(shortened(text))


def some(examples: Iterable[object], total: int, most: int = 3) -> str:
    """Such as "a, b, c and 4 more". No more examples are made than are shown."""
    shown = list(map(str, islice(examples, most)))
    more = f" and {total - len(shown):,} more" if total > len(shown) else ""
    return ", ".join(shown) + more


def listed(names: Iterable[str], most: int = 8) -> str:
    """The user's own names, each in quotes."""
    each = list(map(repr, names))
    return some(each, len(each), most)


def on_lines(lines: Iterable[int], total: int) -> str:
    return f"{plural(total, 'line')} {some(lines, total, 8)}"


def joined(names: Sequence[str]) -> str:
    """Such as "a, b and c", with semicolons if a name holds a comma."""
    comma = "; " if any("," in name for name in names) else ", "
    return " and ".join(filter(None, (comma.join(names[:-1]), names[-1])))
