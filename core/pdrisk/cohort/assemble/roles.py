"""A spec checked against the table that it is for."""

from pdrisk.cohort.spec import CohortSpec
from pdrisk.errors import InputError
from pdrisk.tables.lookup import find_column, find_names
from pdrisk.tables.table import Table

ROLES = ("outcome", "patient", "centre", "time", "follow_up")


def resolve_roles(table: Table, spec: CohortSpec) -> CohortSpec:
    """The spec with the table's own spelling of every column."""

    def spelled(name: str) -> str:
        return find_column(table, name).name

    spec = spec.but(
        **{role: spelled(name) for role in ROLES if (name := getattr(spec, role)) is not None},
        # A derived variable may be excluded too, so unknown names are refused later.
        exclude=tuple(find_names([name], table.columns).get(name, name) for name in spec.exclude),
        keep=tuple(map(spelled, spec.keep)),
        units={spelled(name): unit for name, unit in spec.units.items()},
    )
    _check_follow_up(spec)
    _check_kept(spec)
    return spec


def role_columns(spec: CohortSpec) -> dict[str, str]:
    """Column → its role, as the user reads it."""
    roles: dict[str, str] = {}
    for field in ROLES:
        role = field.replace("_", "-")
        if (name := getattr(spec, field)) is not None and roles.setdefault(name, role) != role:
            raise InputError(
                f"Column {name!r} is given as both the {roles[name]} and the {role}. "
                "Give each role a column of its own."
            )
    return roles


def _check_follow_up(spec: CohortSpec) -> None:
    if spec.follow_up is None:
        if spec.horizon is not None or spec.competing:
            raise InputError(
                "A horizon and competing events need to know when follow-up ended. "
                "Name the follow-up column (--follow-up), or leave them out."
            )
    elif spec.horizon is None or not 0 < spec.horizon < float("inf"):
        raise InputError(
            f"Follow-up in {spec.follow_up!r} needs a horizon above 0: by when should the event "
            "have happened? Give it (--horizon) in that column's unit, or in days for dates."
        )


def _check_kept(spec: CohortSpec) -> None:
    roles = role_columns(spec)
    for name in spec.keep:
        if name in spec.exclude:
            raise InputError(f"Column {name!r} is both kept and excluded. Choose one.")
        if roles.get(name) in ("outcome", "patient", "follow-up"):
            raise InputError(
                f"Column {name!r} is the {roles[name]}, so it cannot be kept as a predictor. "
                "Do not keep it, or give that role to another column."
            )
