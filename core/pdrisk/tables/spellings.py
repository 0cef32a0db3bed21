"""What a cell's words mean, whatever their case, spacing or language."""

import re
import unicodedata
from collections.abc import Collection, Iterable

from pdrisk.tables.table import NO, YES


def either(words: str) -> str:
    """A pattern for any of these space-separated words, in which `_` stands for a space."""
    return "(?:" + "|".join(words.split()).replace("_", " ") + ")"


# Marks of an empty cell, and spreadsheet errors in any language.
MISSING = (
    r"(?i)^(?:[-–—_.?？/*\s]*|n[./]?a\.?|<na>|nan|null|\(null\)|\\n"
    r"|#+|#\S*[!?]|#n[./]?[abdv]\.?|#yok|#н/д|err:\d+)$"
)
# Missing among numbers, dates or yes and no. Among other labels, "unknown" is a finding.
NOT_KNOWN = "(?i)^{}\\.?$".format(
    either(
        r"""unknown unk missing pending n[./]?[dkr] k\.?a n\.?b n\.?v nat [-+]?inf(?:inity)?
        not_(?:done|known|available|applicable|measured|recorded|reported|tested) no_data
        unbekannt fehlt inconnue? manquant desconocido sin_datos desconhecido ignorado
        sconosciuto onbekend okänd ukendt ukjent brak_danych 未知 不详 未查 未测 未做 缺失"""
    )
)

_ANSWERS = {
    word: answer
    for answer, words in {
        YES: "yes y true ja j wahr waar oui vrai si sí sì verdadero vero sim verdadeiro tak prawda"
        " ano áno da igen kyllä evet ναι да так 是 有",
        NO: "no n false nein falsch nee onwaar nej nei non faux falso não nao nie fałsz ne nu nem"
        " ei hayır hayir όχι οχι нет не ні 否 无 無 没有 不是",
    }.items()
    for word in words.split()
}
# Alone, or beside other labels, these mean something else: F is also female.
_SIGNS = {"t": YES, "s": YES, "o": YES, "1": YES, "f": NO, "0": NO}
_PAIRS = ({"t", "f"}, {"s", "n"}, {"o", "n"})

_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1b\x7f\xad\u200b\u200e\u200f\ufeff]")
_TYPOGRAPHY = str.maketrans("‘’“”‐‑–—−", "''\"\"-----")


def clean(text: str) -> str:
    """The text without stray spaces, invisible characters or Excel's `="0001"` wrapping."""
    text = re.sub(r'^\s*="(.*)"\s*$', r"\1", _INVISIBLE.sub("", text))
    return " ".join(unicodedata.normalize("NFC", text).split())


def fold(text: str) -> str:
    """The key under which names and categories that differ in case or spaces are equal."""
    key = unicodedata.normalize("NFKC", clean(text)).translate(_TYPOGRAPHY).casefold()
    return key.removesuffix(".").rstrip() or key


def level_key(text: str) -> str:
    """Like `fold`, but every spelling of yes is `YES` and of no is `NO`."""
    key = fold(text)
    return _ANSWERS.get(key, key)


def match_level(text: str, levels: Iterable[str]) -> str | None:
    """The level that `text` means. Its own spelling wins, so N stays N among M, F and N."""
    by_key = {fold(level): level for level in levels}
    key = fold(text)
    if key in by_key:
        return by_key[key]
    if by_key.keys() <= {NO, YES}:
        key = _SIGNS.get(key, key)
    meant = [level for level in by_key.values() if level_key(level) == level_key(key)]
    return meant[0] if len(meant) == 1 else None


def answers(keys: Collection[str]) -> dict[str, str] | None:
    """`NO` or `YES` for each of a column's folded texts, if it holds nothing else."""
    words = set(keys) - {"0", "1"}
    if not words or not (words <= _ANSWERS.keys() or words in _PAIRS):
        return None
    found = {key: (_SIGNS | _ANSWERS)[key] for key in keys}
    # Opposite a Czech or Polish word for no, "no" is a casual yes.
    if NO in words and words & {"ne", "nie"} and YES not in found.values():
        return None
    return found
