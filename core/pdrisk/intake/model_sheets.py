"""Which of a new export's sheets and files is each of a model's tables."""

from collections.abc import Collection, Mapping
from contextlib import suppress

from pdrisk.cohort.schema import Schema
from pdrisk.errors import InputError
from pdrisk.findings import Answers, ask, finding
from pdrisk.record.clock import Schedule
from pdrisk.record.export import Export, reading_table
from pdrisk.record.rules import Rule
from pdrisk.record.spec import CohortSpec
from pdrisk.tables.lookup import find_names
from pdrisk.tables.read import read_body
from pdrisk.tables.source import Source


def with_model_tables(
    export: Export, schema: Schema, spec: CohortSpec
) -> tuple[Export, CohortSpec]:
    """Each of the model's tables is the file or the sheet of that name, or else with its columns."""
    if spec.episodes and (schema.schedule is not Schedule.ROWS):
        raise InputError(
            "This model makes no predictions at episodes. Leave the episode table out, or give "
            "it as a dated table.",
            "table",
        )
    episodes = (
        spec.episodes
        if spec.episodes in export.files or find_names([spec.episodes or ""], export.sheets)
        else None
    )
    timeline = schema.spec.timeline or spec.timeline
    absent = find_names(spec.absent, {*spec.tables, *schema.spec.tables}).values()
    wanted = [
        name
        for name in dict.fromkeys([timeline, *schema.tables, spec.next])
        if name and name not in (*absent, episodes)
    ]
    main = spec.reading.sheet or _sheet_of_patients(export, schema, spec)
    on_offer = {name: export.main.on_sheet(name) for name in export.sheets if name != main} | dict(
        export.files
    )
    on_offer.pop(episodes or "", None)
    named = find_names(wanted, on_offer) | {
        name: sheet for name in wanted if (sheet := spec.options_of(name).sheet) in on_offer
    }
    if timeline and spec.timeline in on_offer:
        named[timeline] = str(spec.timeline)
    files, options = (
        {name: file for name, file in export.files.items() if name == episodes},
        dict(spec.table_options),
    )
    for name in wanted:
        spare = {key: source for key, source in on_offer.items() if key not in named.values()}
        key = named[name] = named.get(name) or _table_with_its_columns(name, schema, spec, spare)
        own = (
            options.get(name, {})
            | {"sheet": None if key in export.files else key}
            | options.get(key, {})
        )
        files |= {name: export.files[key]} if key in export.files else {}
        options[name] = own
    found = _tables_of_patients(
        schema, spec, [key for key in on_offer if key not in named.values()]
    )
    files |= {key: export.files[key] for key in found if key in export.files}
    options |= {key: options.get(key, {}) | {"rows": "patients"} for key in found}
    export = Export(export.main, files)
    spec = spec.but(
        table=[name for name in (*wanted, *found) if name != timeline],
        episodes=episodes,
        timeline=timeline if timeline in wanted else None,
        next=spec.next if spec.next in (*wanted, episodes) else None,
        table_options=options,
    )
    for name in wanted:
        with reading_table(name):
            written = read_body(*export.dated(name, spec)).columns
        options[name] = _layout_that_fits(options[name], written, _columns_of(name, schema))
    spec = spec.but(table_options=options, reading=spec.reading.but(sheet=main))
    return export, spec.but(reading=export.patient_reading(spec))


def _sheet_of_patients(export: Export, schema: Schema, spec: CohortSpec) -> str | None:
    """By its name, or else the one with most of the model's own columns."""
    if named := find_names([schema.sheet or ""], export.sheets):
        return next(iter(named.values()))
    columns = [one.name for one in schema.used if not one.derived]
    sheets = {name: export.main.on_sheet(name) for name in export.sheets if export.sheets[1:]}
    shared = _shared_columns(columns, sheets, spec)
    best = [name for name in shared if shared[name] == max(shared.values()) > 0]
    return best[0] if len(best) == 1 else None


def _shared_columns(
    columns: Collection[str], sources: Mapping[str, Source], spec: CohortSpec
) -> dict[str, int]:
    shared = dict.fromkeys(sources, 0)
    for key, source in sources.items():
        with suppress(InputError):
            written = read_body(source, spec.reading.but(sheet=None)).columns
            shared[key] = len(find_names(columns, written))
    return shared


def _tables_of_patients(schema: Schema, spec: CohortSpec, spare: list[str]) -> list[str]:
    """By name, or else those that were given. None is asked for, since its columns may be in the first."""
    own = [name for name in schema.spec.table if schema.spec.options_of(name).rows == "patients"]
    given = [name for name in spec.table if name in spare]
    return list(dict.fromkeys([*find_names(own, spare).values(), *given]))[: len(own)]


def _layout_that_fits(layout: Answers, written: Collection[str], tests: list[str]) -> Answers:
    """The model's layout holds only as far as this table has those columns."""
    columns = {
        role: layout.get(role)
        for role in ("patient", "time", "test", "value", "unit", "until", "organism")
    }
    columns["relapse"] = layout.get("relapse") and Rule.parsed(layout["relapse"]).column
    lacks = [role for role, name in columns.items() if name and not find_names([name], written)]
    if layout.get("test") == "" and not find_names(tests, written):
        lacks.append("test")
    return {role: one for role, one in layout.items() if role not in lacks}


def _columns_of(table: str, schema: Schema) -> list[str]:
    return [
        one.derivation.column
        for one in schema.used
        if one.derivation and one.table == table and one.derivation.column
    ]


def _table_with_its_columns(
    name: str, schema: Schema, spec: CohortSpec, spare: Mapping[str, Source]
) -> str:
    layout = schema.spec.options_of(name)
    columns = {
        *([layout.test, layout.value, layout.until] if layout.test else _columns_of(name, schema)),
        layout.time,
    } - {None, ""}
    if name == schema.spec.timeline:
        columns = {spec.outcome, spec.time, spec.follow_up}
    shared = _shared_columns(list(filter(None, columns)), spare, spec)
    ranked = sorted(shared, key=lambda key: -shared[key])
    counts = [*(shared[key] for key in ranked), 0, 0]
    if counts[0] > max(counts[1], len(columns) / 2) or (
        len(schema.tables) == len(spec.table) == 1 and spec.table[0] in spare
    ):
        return ranked[0] if counts[0] > counts[1] else spec.table[0]
    if name == schema.spec.timeline and not max(counts):
        raise InputError(
            f"The model learned from the timeline {name!r}. Give its file too or, if the patients' "
            "table has its own start and end, say that it is absent.",
            "timeline",
        )
    choices: list[Answers] = [{"table_options": {name: {"sheet": key}}} for key in ranked]
    raise ask(
        finding("ask_table", table=name),
        *choices,
        {"absent": [name]},
        supported=counts[0] > counts[1],
    )
