"""The HTML templates in assets/. Whatever they are given is escaped."""

from collections.abc import Callable
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from pdrisk.locations import ASSETS
from pdrisk.phrases import percent


def template(name: str, **filters: Callable[[Any], str]) -> Template:
    environment = Environment(
        loader=FileSystemLoader(ASSETS),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": percent, **filters}
    return environment.get_template(name)
