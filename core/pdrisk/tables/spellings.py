"""What a cell's words mean, whatever their case, spacing or language."""

import re
import unicodedata
from collections.abc import Collection

from pdrisk.tables.table import NO, YES


def either(words: str) -> str:
    """A pattern for any of these space-separated words, in which `_` stands for a space."""
    return "(?:" + "|".join(words.split()).replace("_", " ") + ")"


# Marks of an empty cell, spreadsheet errors in any language, and Stata's .a to .z.
MISSING = (
    r"(?i)^(?:[-–—_.?？/*\s]*|n[./]?a\.?|<na>|nan|null|\(null\)|\\n"
    r"|#+|#\S*[!?]|#n[./]?[abdv]\.?|#yok|#н/д|err:\d+|\.[a-z])$"
)
# Sodium, and not a mark of an empty cell, where tests or columns are named.
SODIUM = r"(?i)^na$"
_NOT_KNOWN_WORDS = either(
    """unknown missing pending no_data
    not_(?:done|known|available|applicable|measured|recorded|reported|tested)
    unbekannt fehlt inconnue? manquant desconocido sin_datos desconhecido ignorado
    sconosciuto onbekend okänd ukendt ukjent brak_danych 未知 不详 未查 未测 未做 缺失"""
)
_NOT_KNOWN_SHORT = either(r"unk n[./]?[dkr] k\.?a n\.?b n\.?v nat [-+]?inf(?:inity)?")
# Missing among numbers, dates or yes and no. Among other labels, "unknown" is a finding.
NOT_KNOWN = rf"(?i)^(?:{_NOT_KNOWN_WORDS}|{_NOT_KNOWN_SHORT})\.?$"
# How code books put it. The short forms are left out, since ND and INF are diagnoses as well.
_NOT_RECORDED_WORDS = either(
    r"""n\.?a un(?:recorded|reported|available|documented|answered)
    not_(?:stated|given|provided|answered|asked|assessed|collected|documented|entered|ascertained)
    no_(?:answer|information|record|result) missing_(?:data|values?) (?:data|value)_missing
    do(?:n'?t|_not|es_not)_know refused (?:refused|declined|prefer_not)_to_(?:answer|say)
    keine_angabe nicht_(?:erfasst|erhoben|bekannt) fehlend non_renseignée? ne_sait_pas no_consta
    no_registrado não_informado non_disponibile 未记录"""
)
_NOT_RECORDED = f"{_NOT_KNOWN_WORDS}|{_NOT_RECORDED_WORDS}"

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
_SIGNS = {"t": YES, "s": YES, "o": YES, "1": YES, "x": YES, "✓": YES, "f": NO, "0": NO}
_PAIRS = ({"t", "f"}, {"s", "n"}, {"o", "n"})

_SEXES = {"man": "male", "men": "male", "boy": "male"}
_SEXES |= {"woman": "female", "women": "female", "girl": "female"}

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


def says_nothing(text: str) -> bool:
    return bool(re.match(MISSING, text) or re.match(NOT_KNOWN, text))


def says_not_recorded(label: str) -> bool:
    """Whether a code's label says only that there is no value, as "9. Unknown/not asked" does."""
    words = re.sub(r"^\W*\d+\W+", "", fold(label).replace("_", " ").replace("n/a", "na"))
    parts = [part.strip() for part in re.split(r"[-/,;:()\[\]]| or ", words) if part.strip()]
    return parts not in ([], ["na"]) and all(re.fullmatch(_NOT_RECORDED, part) for part in parts)


def level_key(text: str) -> str:
    """Like `fold`, but every spelling of yes is `YES` and of no is `NO`."""
    key = fold(text)
    return _ANSWERS.get(key, key)


def meanings(texts: Collection[str]) -> dict[str, str]:
    """For each of a column's labels, a key that the other spellings of that label share."""
    keys = {text: _without_punctuation(fold(text)) for text in texts}
    keys = {text: _SEXES.get(key, key) for text, key in keys.items()}
    distinct = set(keys.values())
    meant = _spelt_answers(distinct) or _initials(distinct)
    return {text: meant.get(key, key) for text, key in keys.items()}


def _without_punctuation(key: str) -> str:
    """Only between letters, as in E. coli and E.coli: 1.5 is not 15, nor A- the same as A."""
    return re.sub(r"(?<=[^\W\d_])[ ._-]+(?=[^\W\d_])", "", key)


def _spelt_answers(keys: set[str]) -> dict[str, str]:
    """Yes and Y are one label, unless the letters are codes: N is not no among M, F and N."""
    other_digits = any(key.isdigit() for key in keys - {"0", "1"})
    known = _ANSWERS if other_digits else _ANSWERS | {"1": YES, "0": NO}
    found = {key: known[key] for key in keys if key in known}
    spelt = any(len(key) > 1 for key in found) and set(found.values()) == {NO, YES}
    return found if spelt and 2 * len(found) >= len(keys) else {}


def _initials(keys: set[str]) -> dict[str, str]:
    """M and F beside Male and Female, if every lone letter starts exactly one of the words."""
    letters = [key for key in keys if len(key) == 1 and key.isascii() and key.isalpha()]
    started = {
        k: [key for key in keys if len(key) > 3 and key.isalpha() and key[0] == k] for k in letters
    }
    if any(len(words) != 1 for words in started.values()) or (len(letters) < 2 and len(keys) > 3):
        return {}
    return {letter: words[0] for letter, words in started.items()}


def match_levels(texts: Collection[str], levels: Collection[str]) -> dict[str, str]:
    """For each text that means one of the levels, that level. Its own spelling wins."""
    by_spelling = {fold(level): level for level in levels}
    keys = meanings([*levels, *texts])
    by_meaning: dict[str, list[str]] = {}
    for level in levels:
        by_meaning.setdefault(keys[level], []).append(level)
    yes_or_no = {level_key(level): level for level in levels}
    found = {}
    for text in texts:
        if fold(text) in by_spelling:
            found[text] = by_spelling[fold(text)]
        elif yes_or_no.keys() <= {NO, YES}:
            answer = _SIGNS.get(fold(text)) or leading_answer(text)
            if answer in yes_or_no:
                found[text] = yes_or_no[answer]
        elif len(meant := by_meaning.get(keys[text], [])) == 1:
            found[text] = meant[0]
    return found


def leading_answer(text: str) -> str:
    """`YES` for "Y" and for "Yes - diet", likewise `NO`, and otherwise nothing."""
    first, *rest = re.split(r" ?[-,;:(]", fold(text), maxsplit=1)
    return "" if rest and len(first) < 2 else _ANSWERS.get(first, "")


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
