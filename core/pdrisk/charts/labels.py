"""The user's names on an axis, escaped and cut to fit."""

import textwrap

from pdrisk.phrases import shortened
from pdrisk.plain_text import in_chart


def label(name: str, most: int = 44) -> str:
    return in_chart(shortened(name, most))


def wrapped(name: str, width: int, lines: int = 2) -> str:
    return "<br>".join(map(in_chart, textwrap.wrap(name, width, max_lines=lines, placeholder="…")))
