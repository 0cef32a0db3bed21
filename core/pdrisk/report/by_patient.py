"""An episode cohort's flags, counted by patient and put into words."""

from dataclasses import dataclass

from pdrisk.charts.threshold import referrals_figure
from pdrisk.cohort.lexicon import words
from pdrisk.report.panels import Panel
from pdrisk.runs.judged import Judged

_NEEDS_A_FISTULA = ("transfer", "haemodial", "hemodial", "hd")


@dataclass(frozen=True)
class Count:
    title: str
    figure: str
    caption: str


@dataclass(frozen=True)
class ByPatient:
    counts: tuple[Count, Count]
    panel: Panel


def by_patient(judged: Judged, threshold: float) -> ByPatient | None:
    if (found := judged.referrals(threshold)) is None:
        return None
    named = words(judged.run.cohort.classes[judged.event])
    fistula = any(word.startswith(_NEEDS_A_FISTULA) for word in named)
    events, action = ("Transfers", "sent for a fistula") if fistula else ("Events", "referred")
    most_unused = found.unused + found.still_open
    unused = f"{found.unused:,}" + f" to {most_unused:,}" * (found.still_open > 0)
    counts = (
        Count(
            f"{events} flagged at least three months ahead",
            f"{found.in_time:,} of {found.events:,}",
            f"No model could reach more than {found.reachable:,}: the others had no episode that "
            "early.",
        ),
        Count(
            "Fistulas that would go unused" if fistula else "Referrals that no event would follow",
            f"{unused} of {found.referred:,}",
            f"{found.unused:,} are certain, since a competing event came first. The other "
            f"{found.still_open:,} had no event when last seen, and may yet have one.",
        ),
    )
    panel = Panel(
        "What becomes of each patient?",
        f"If each is {action} at their first flagged episode.",
        "Plain counts of held-out patients, without weights. Short follow-up hides late events, "
        "which are the easiest to flag in time.",
        referrals_figure(found),
    )
    return ByPatient(counts, panel)
