"""Keeping a file's text as text in Markdown, chart labels and spreadsheets."""

import html
import re

import pandas as pd

_PUNCTUATION = re.compile(r"([!-/:-@\[-`{-~])")
_MARKUP = re.compile(
    r"""[*`~$\\@] | (?<![^\W_])_ | _(?![^\W_])  # emphasis, code, formulas and addresses
    | \][(:] | \[[\^ x]\]? | :\S | www\. | &\S*; | <[^\s\d] | -> | -- | >= | ~=  # links, tags, symbols
    | ^[#>+-] | ^\d+[.)]  # headings, quotations and lists
    """,
    re.VERBOSE | re.IGNORECASE,
)


def in_markdown(text: object) -> str:
    return _PUNCTUATION.sub(r"\\\1", str(text))


def in_label(text: str) -> str:
    """For a field's label. A screen reader is given its Markdown as written, backslashes and all."""
    text = " ".join(text.split())
    if not _MARKUP.search(text):
        return text
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}"


def in_chart(text: object) -> str:
    return html.escape(str(text), quote=False)


def csv_bytes(table: pd.DataFrame) -> bytes:
    """A CSV in which no spreadsheet finds a formula: such text gets a leading apostrophe."""
    safe = table.copy(deep=False)
    for position, dtype in enumerate(table.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            safe.isetitem(position, _defused(table.iloc[:, position].astype("str")))
    safe.columns = _defused(table.columns.to_series().astype("str"))
    # Without the byte-order mark, Excel garbles µmol/L.
    return safe.to_csv(index=False, lineterminator="\n").encode("utf-8-sig")


def _defused(texts: pd.Series) -> pd.Series:
    formula = texts.str.match(r"\s*[=+\-@]|[\t\r]") & pd.to_numeric(texts, errors="coerce").isna()
    return texts.mask(formula, "'" + texts)
