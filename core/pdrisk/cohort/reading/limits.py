"""How large a file may be."""

from pdrisk.errors import InputError

MAX_MEGABYTES = 200
MAX_BYTES = MAX_MEGABYTES * 2**20
MAX_ROWS = 1_000_000
MAX_COLUMNS = 2_000
# The header is looked for in this many rows from the top.
HEAD_ROWS = 100


def check_size(subject: str, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{subject} is larger than the limit of {MAX_MEGABYTES} MB. "
            "Remove the rows and columns that you do not need."
        )


def check_shape(subject: str, rows: int = 0, columns: int = 0) -> None:
    for count, limit, what in ((rows, MAX_ROWS, "rows"), (columns, MAX_COLUMNS, "columns")):
        if count > limit:
            raise InputError(
                f"{subject} has more than the limit of {limit:,} {what}. "
                f"Delete the {what} that you do not need, and any stray cell beyond the table."
            )
