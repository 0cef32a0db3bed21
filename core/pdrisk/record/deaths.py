"""A date of death among the patients' columns, which ends any spell that it falls in."""

from dataclasses import replace

import numpy as np

from pdrisk.errors import InputError
from pdrisk.findings import finding
from pdrisk.record.join import Joined
from pdrisk.record.outcomes import find_level, has_no_end
from pdrisk.record.spec import DEATH, END, LAST_SEEN, STILL_FOLLOWED, CohortSpec
from pdrisk.support.arrays import Bools, Floats
from pdrisk.tables.lookup import find_column, find_names, levels_of
from pdrisk.tables.table import Column, Table


def death_dates(table: Table, spec: CohortSpec) -> tuple[Floats, Bools]:
    """And who has died, by a date that cannot be read."""
    column = find_column(table, spec.death).settled() if spec.death else None
    if column is None or column.missing.all():
        return np.full(len(table), np.nan), np.zeros(len(table), bool)
    if column.kind != "date":
        raise InputError(
            f"{column.name!r} should hold dates of death, but holds {column.kind}s such as "
            f"{column.texts[0]!r}. Choose another column, or give its type.",
            "death",
        )
    return np.floor(column.values), column.missing & ~has_no_end(column)


def with_deaths(joined: Joined) -> Joined:
    """With the outcome and the end as a death leaves them. It may be all that the file has of either."""
    table, spec = joined.table, joined.spec
    died, undated = death_dates(table, spec)
    alone = bool(find_names([spec.outcome], [str(spec.death)]))
    end = Column.of_dates(END, np.full(len(table), np.nan))
    if (
        spec.follow_up not in (None, END)
        and find_column(table, str(spec.follow_up)).name != spec.death
    ):
        end = find_column(table, str(spec.follow_up)).settled()
    if end.kind != "date" and not end.missing.all():
        raise InputError(
            f"Beside a date of death, {end.name!r} must hold dates too. Choose another column.",
            "follow_up",
        )
    no_end, stop = has_no_end(end), np.floor(end.values)
    if alone:
        labels = np.where(no_end, STILL_FOLLOWED, LAST_SEEN).astype(object)
        outcome = Column.of_labels(str(spec.death), labels)
    else:
        outcome = find_column(table, spec.outcome).settled()
    codes, levels = levels_of(outcome)
    kind = np.array([*map(spec.kind_of, levels), None])[codes]
    has_left = np.isin(kind, ("transfer", "transplant", "recovered", "moved", "other"))
    is_open = (no_end & ~has_left) | (kind == "still")
    cut_short = (died < stop) | (is_open & (undated | ~np.isnan(died)))
    soon_after = (died < stop + max(spec.temporary_days, 1)) & (
        alone | (codes < 0) | (kind == "transfer")
    )
    deaths = Column.of_labels("", np.full(len(table), word_for_death(levels, spec), object))
    outcome = outcome.with_cells_of(deaths, (cut_short | soon_after) & (kind != "death"))
    end = end.with_cells_of(Column.of_dates("", died), cut_short)
    notes = table.notes
    if (
        contradicted := (died < stop) | (cut_short & (codes >= 0) & (kind != "death") & (not alone))
    ).any():
        lines = table.lines[contradicted][:8].tolist()
        notes += (
            finding("outlasts_death", table=table.name, count=int(contradicted.sum()), lines=lines),
        )
    return replace(
        joined,
        spec=spec.but(outcome=outcome.name, follow_up=end.name),
        table=replace(
            table, columns=table.columns | {outcome.name: outcome, end.name: end}, notes=notes
        ),
    )


def word_for_death(levels: tuple[str, ...], spec: CohortSpec) -> str:
    """The file's own, if it has just one."""
    own = [level for level in levels if spec.kind_of(level) == "death"]
    return own[0] if len(own) == 1 and find_level(tuple(spec.endings), DEATH) < 0 else DEATH
