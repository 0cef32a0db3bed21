"""`pdrisk` on its own."""

from contextlib import suppress
from typing import Annotated

import typer

from pdrisk.support.locations import APP

# Flags outrank environment variables and any other config.toml.
PRIVATE = ("--server.address=127.0.0.1", "--browser.gatherUsageStats=false")


def dashboard(
    context: typer.Context,
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="The dashboard's port.")
    ] = None,
) -> None:
    """PD Risk Studio. With no command, opens the dashboard on this machine."""
    if context.invoked_subcommand:
        return
    from pdrisk.support.running import is_first, open_browser, other_dashboard

    if not is_first() and not port and (address := other_dashboard()):
        typer.echo(f"PD Risk Studio is already running, at {address}")
        open_browser(address)
        return
    from streamlit.web import cli

    arguments = ["run", str(APP / "app.py"), *PRIVATE, *[f"--server.port={port}"] * bool(port)]
    with suppress(KeyboardInterrupt), cli.main.make_context("streamlit", arguments) as run:
        cli.main.invoke(run)
