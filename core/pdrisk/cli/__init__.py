"""The command line. Commands import what they need when they run, so that `--help` is instant."""

import atexit
import gc
import io
import os
import sys

import typer

from pdrisk.cli import backup, cohorts, compare, dashboard, models
from pdrisk.cli.terminal import refusal
from pdrisk.errors import InputError
from pdrisk.support.processes import dismiss_helpers

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.callback(invoke_without_command=True)(dashboard.dashboard)
for command in (
    cohorts.demo,
    cohorts.check,
    cohorts.audit,
    models.train,
    models.predict,
    models.explain,
    models.clinic,
    models.validate,
    compare.compare,
    models.report,
    models.formula,
    models.export,
    models.pool,
    models.governance,
    backup.backup,
    backup.restore,
):
    app.command()(command)


def main(arguments: list[str] | None = None) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a Windows pipe's own encoding lacks most letters
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # In a read-only installation on Windows, numba would go on trying to write beside our code.
    os.environ.setdefault("NUMBA_CACHE_LOCATOR_CLASSES", "UserWideCacheLocator")
    atexit.register(gc.freeze)  # or the last sweep of torch's objects takes a second
    try:
        app(arguments, prog_name="pdrisk")
    except InputError as error:
        typer.echo(refusal(error), err=True)
        sys.exit(2)
    finally:
        dismiss_helpers()
