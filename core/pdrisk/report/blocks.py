"""What a document is made of. All text is plain, and `[@key]` in a paragraph cites a reference."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import pandas as pd
import plotly.graph_objects as go

from pdrisk.report.panels import Panel


class Heading(NamedTuple):
    text: str
    items: str = ""  # of TRIPOD+AI
    level: int = 2  # 1 is a chapter's


class Paragraph(NamedTuple):
    text: str
    lead: str = ""  # in bold, before the text
    style: Literal["", "caution"] = ""


class AuthorNote(NamedTuple):
    """Marks what only the author can supply."""

    text: str
    items: str = ""


class Table(NamedTuple):
    name: str  # of its file
    rows: pd.DataFrame
    caption: str = ""


class Panels(NamedTuple):
    """Interactive charts, which only the report shows."""

    panels: Sequence[Panel]
    per_row: int = 2


class PrintFigure(NamedTuple):
    """A chart as a picture, which the report does not show."""

    name: str  # of its file
    caption: str
    chart: go.Figure
    width: int = 720  # pixels


Block = Heading | Paragraph | AuthorNote | Table | Panels | PrintFigure
