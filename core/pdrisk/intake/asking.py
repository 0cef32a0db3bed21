"""The loop that finds every question that is still open."""

from collections.abc import Callable
from typing import TypeVar

from pdrisk.errors import InputError
from pdrisk.findings import OpenQuestions, Question
from pdrisk.record.spec import Spec, merged

Result = TypeVar("Result")
_MOST_ROUNDS = 20


def unless_questions(work: Callable[[Spec], Result], spec: Spec) -> Result:
    """Raises every open question at once, each as if those before it had their first choices."""
    asked: list[Question] = []
    result = refusal = calendar = None
    for _ in range(_MOST_ROUNDS):
        try:
            result = work(spec)
            if not asked:
                return result
            break
        except OpenQuestions as error:
            # One answer about dates or decimals serves every column.
            fresh = {
                repr(one.choices): one for one in reversed(error.questions) if one not in asked
            }
            if not fresh:
                break
            calendar = calendar or error.calendar
            asked += reversed(fresh.values())
            if any(not one.supported and "columns" in one.choices[0] for one in fresh.values()):
                break  # further questions would be about a column that was picked blindly
            spec = spec.answered(merged(one.choices[0] for one in reversed(fresh.values())))
        except InputError as error:
            if not asked:
                raise
            refusal = error  # it may be the fault of a likely answer, which was never the user's
            break
    questions = OpenQuestions(*asked, calendar=calendar)
    if all(one.supported for one in asked):
        questions.provisional, questions.refusal = result, refusal
    raise questions
