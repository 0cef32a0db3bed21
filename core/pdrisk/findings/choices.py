"""A question's choices, in plain words and in each interface's own."""

import shlex
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from pdrisk.support.phrases import joined, listed, plural
from pdrisk.support.time_units import length_of_time, parse_span

if TYPE_CHECKING:
    from pdrisk.findings import Answers, Question


_MOST_CHOICES = 5  # that are printed


SAME_UNIT = "as in training"  # for a variable whose unit the model does not know
ENDING_KINDS = {
    "death": "that they died",
    "transfer": "a transfer to haemodialysis",
    "transplant": "a transplant",
    "recovered": "that their kidneys recovered",
    "moved": "that they moved away",
    "other": "that they stopped PD in some other way",
    "still": "that they are still on PD",
}


def meaning(answers: "Answers") -> str:
    """A choice in plain words."""
    said = "; ".join(
        part for name, answer in answers.items() for part in _meaning(name, answer, answers)
    )
    return said[:1].upper() + said[1:]


def _meaning(name: str, answer: Any, beside: "Answers") -> list[str]:
    if isinstance(answer, dict):
        return [_about_column(name, column, one) for column, one in answer.items()]
    if name == "horizon":
        spans = answer if isinstance(answer, list | tuple) else [answer]
        return [f"predict within {joined([length_of_time(*parse_span(span)) for span in spans])}"]
    if name in ("event", "competing") and isinstance(answer, list | tuple):
        # The others in the list had this meaning already.
        return [f"{answer[-1]!r} is {'the event' if name == 'event' else 'a competing event'}"]
    if name == "only":
        return [f"only those with {answer[-1]} are eligible"]
    if name == "on_pd":
        return [f"{joined(list(map(repr, answer)))} {'is' if len(answer) == 1 else 'are'} PD"]
    if isinstance(answer, list | tuple):
        words = {
            "censored": "{!r} is censored: they have left, and the event could still have come",
            "still_on": "{!r} means that they are still on PD",
            "people": "{!r} names people",
            "exclude": "leave {!r} out",
            "keep": "{!r} was known then, and is a predictor",
            "absent": "go without {!r}, as missing for everyone",
        }
        return [words[name].format(column) for column in answer]

    if name == "other_horizon" and "horizon" in beside:
        return []
    return [
        {
            "sheet": f"sheet {answer!r}",
            "encoding": f"the text is {answer}",
            "decimal": "the point, as in 1.5" if answer == "." else "the comma, as in 1,5",
            "day_first": "the day first, as in 31/12/2024"
            if answer
            else "the month first, as in 12/31/2024",
            "year_first": "the year first, as in 24-12-31" if answer else "the year last",
            "event": f"the event is {answer!r}",
            "outcome": f"{answer!r} says how PD ended",
            "death": f"{answer!r} is the date of death",
            "time": f"count from {answer!r}",
            "follow_up": f"{answer!r} is the follow-up"
            if "horizon" in beside
            else f"{answer!r} says when each patient's time ended",
            "time_unit": f"time is in {answer}",
            "followed_until": f"take the export to be of {answer}: nothing later counts",
            "ignore_follow_up": "every outcome is known, so ignore follow-up",
            "other_horizon": "judge it at the other horizon",
            "recorded_from": f"the records are complete from {answer}, so predict only from then",
            "temporary": f"a death counts up to {answer} after that end, and no later",
            "convert_units": "convert the units",
            "incomplete": "leave those rows out, all the same"
            if answer == "leave-out"
            else "end each at the patient's last dated row, such as a blood test",
        }[name]
    ]


def _about_column(name: str, column: str, answer: Any) -> str:
    match name:
        case "kinds":
            rest = ", and anything else is missing" if answer in ("number", "date") else ""
            return f"{column!r} holds {'categories' if answer == 'category' else plural(2, answer)}{rest}"
        case "missing":
            return f"{listed(answer)} in {column!r} means not known"
        case "real":
            return f"{listed(answer)} in {column!r} is meant as written"
        case "same":
            return f"in {column!r}, " + " and ".join(
                f"{value!r} means {meant!r}" for value, meant in answer.items()
            )
        case "table_options":
            said = {
                "time": "rows are dated by {!r}",
                "patient": "{!r} names the patient",
                "rows": "the rows are {}",
                "test": "{!r} names the test",
                "value": "{!r} holds the result",
                "unit": "{!r} holds the unit",
                "from": "the rows are complete from {}, so predict only from then",
                "prefix": "identifiers are the same with or without {!r}",
                "until": "rows end at {!r}",
            }
            parts = [
                {"prefix": "those rows are of other patients"}.get(key, "each column is a variable")
                if one == "" or (key == "prefix" and one.endswith(" or "))
                else said[key].format(one)
                if key in said
                else _meaning(key, one, {})[0]
                for key, one in answer.items()
            ]
            return f"for {column!r}, {joined(parts)}"
        case "ending_kinds":
            return f"{column!r} means {ENDING_KINDS[answer]}"
        case "same_test":
            return f"{column!r} is the same test as {answer!r}"
        case "scale":
            return joined(
                [f"multiply {column!r} by {factor:g} {when}" for when, factor in answer.items()]
            )
        case "as_recorded":
            return f"{column!r} is right as recorded around {joined(list(map(str, answer)))}"
        case "where":
            return f"in {column!r}, only rows with {joined(answer)} count"
        case "units":
            return f"{column!r} is right as it is" + (
                "" if answer in ("none", SAME_UNIT) else f", in {answer}"
            )
    return f"{column!r} is called {answer!r} here"


def in_python(asked: "Question") -> str:
    return _with_choices(
        asked, lambda answers: ", ".join(f"{name}={one!r}" for name, one in answers.items())
    )


def on_command_line(asked: "Question") -> str:
    return _with_choices(
        asked,
        lambda answers: shlex.join(word for one in answers.items() for word in _options(*one)),
    )


def option_name(keyword: str) -> str:
    return "--" + {
        "kinds": "type",
        "ending_kinds": "ending-kind",
        "people": "staff",
        "units": "unit",
        "columns": "column",
        "table_options": "table-option",
    }.get(keyword, keyword).replace("_", "-")


def _options(name: str, answer: Any) -> list[str]:
    option = option_name(name)
    match name, answer:
        case "day_first", False:
            return ["--month-first"]
        case "year_first", False:
            return ["--year-last"]
        case "decimal", _:
            return [option, "point" if answer == "." else "comma"]
        case _, True:
            return [option]
        case "table_options", _:
            typed = {True: "yes", False: "no", ".": "point", ",": "comma"}
            return [
                word
                for table, pairs in answer.items()
                for key, one in pairs.items()
                for word in (option, table, key.replace("_", "-"), typed.get(one, one))
            ]
        case "same" | "scale", dict():
            return [
                word
                for column, pairs in answer.items()
                for pair in pairs.items()
                for word in (option, column, *map(str, pair))
            ]
        case _, dict():
            return [
                word
                for column, one in answer.items()
                for value in ([one] if isinstance(one, str) else one)
                for word in (option, column, value)
            ]
        case _, list():
            return [word for one in answer for word in _options(name, one)]
    return [option, f"{answer:g}" if isinstance(answer, float) else answer]


def _with_choices(asked: "Question", written: Callable[["Answers"], str]) -> str:
    lines = [str(asked.finding)]
    shown = (
        asked.choices if len(asked.choices) <= _MOST_CHOICES + 1 else asked.choices[:_MOST_CHOICES]
    )
    for answers in shown:
        lines.append(
            f"  {meaning(answers)}{' (likely)' if answers == asked.likely else ''}:  {written(answers)}"
        )
    if more := len(asked.choices) - len(shown):
        lines.append(f"  and {more:,} more in the same way")
    return "\n".join(lines)
