"""Settings and durations in plain words."""

from pdrisk.models.families.family import Family
from pdrisk.search.space import Settings

_MINUTES_FROM, _HOURS_FROM = 90, 90 * 60  # seconds
# Name → its words, and how its value is written.
_SETTINGS = {
    "width": ("Neurons in the first layer", ".0f"),
    "learning_rate": ("Learning speed", ".2g"),
    "penalty": ("Penalty on complexity", ".3g"),
    "sparsity": ("Pressure to ignore weak variables", ".2g"),
    "dropout": ("Neurons rested at each step", ".0%"),
    "skip": ("Direct path from variables to risk", ""),
    "batch": ("Patients in each step", ".0f"),
    "local_weight": ("Weight of own values against clinical limits", ".0%"),
    "units": ("Memory cells", ".0f"),
    "dense_units": ("Neurons after the memory", ".0f"),
    "first_layer": ("Neurons in the first layer", ".0f"),
    "second_layer": ("Neurons in the second layer", ".0f"),
    "third_layer": ("Neurons in the third layer", ".0f"),
    "leaf_size": ("Fewest patients in a leaf", ".0f"),
    "leaf_weight": ("Least evidence in a leaf", ".3g"),
    "breadth": ("Breadth of choice at each question", ".2f"),
    "column_share": ("Variables that each tree sees", ".0%"),
    "row_share": ("Patients that each tree sees", ".0%"),
    "cost": ("Cost of a mistake", ".3g"),
    "sharpness": ("Sharpness of the boundary", ".2g"),
    "neighbours": ("Similar patients consulted", ".0f"),
}


def in_words(settings: Settings, family: Family) -> dict[str, str]:
    known = _SETTINGS | {"depth": ("Layers" if family.neural else "Questions in a row", ".0f")}
    words = {}
    for name, value in settings.items():
        label, style = known.get(name, (name.replace("_", " ").capitalize(), ".3g"))
        words[label] = format(value, style) if style else ("Yes" if value else "No")
    return words


def duration(seconds: float) -> str:
    if seconds < _MINUTES_FROM:
        return f"{max(2, round(seconds))} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < _HOURS_FROM else f"{seconds / 3600:.1f} hours"
