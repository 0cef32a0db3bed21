"""A calculator in one HTML file, drawn from a formula's terms. It holds no patient's data."""

from typing import Any

import numpy as np

from pdrisk.charts import theme
from pdrisk.charts.patient import PERSON_IN_SVG
from pdrisk.cohort.values import holds_dates
from pdrisk.evaluate.intervals import Z, finite_or_none
from pdrisk.evaluate.setting import setting_of
from pdrisk.explain.formula import Formula, Predictor
from pdrisk.report.documents import template
from pdrisk.storage.evaluation import RunEvaluation
from pdrisk.support.phrases import NOT_A_DEVICE
from pdrisk.support.time_units import length_of_time
from pdrisk.training.calibrator import SMALLEST_RISK
from pdrisk.wording import evaluation as words
from pdrisk.wording.definitions import definitions
from pdrisk.wording.methods import uncited
from pdrisk.wording.risks import outcome_name, the_question
from pdrisk.wording.verdict import cautions, statements


def render_calculator(evaluation: RunEvaluation) -> str:
    run = evaluation.run
    formula, schema = Formula.of(run.model), run.model.schema
    hazards = formula.hazards
    others = [one.length for one in schema.horizons if one.length != schema.horizon]
    content = {
        "predictors": list(map(_predictor, formula.predictors)),
        "intercepts": formula.intercepts,
        "scale": formula.scale,
        "least": formula.least() if formula.kind == "points" else None,
        "edges": hazards and hazards.edges.tolist(),
        "rates": hazards and np.exp(hazards.baseline).tolist(),
        "horizons": [
            {"length": one, "name": "" if one is None else length_of_time(one, schema.clock.unit)}
            for one in (schema.horizon, *others)
        ],
        "competing": " or ".join(schema.spec.all_competing),
        "smallest": SMALLEST_RISK,
        "interval": _interval(formula),
    }
    return template("calculator.html").render(
        formula=content,
        outcome=outcome_name(schema, 1),
        question=the_question(run.cohort, run.horizons),
        definitions=list(map(uncited, definitions(run.cohort))),
        title=run.job.recipe.family.title,
        cautions=cautions(run.model),
        tested=[words.how_judged(evaluation), *map(str, statements(evaluation.verdict))],
        external=run.job.kind == "external" and setting_of(run.cohort) == "elsewhere",
        not_a_device=NOT_A_DEVICE,
        person=PERSON_IN_SVG,
        theme=theme,
    )


def _interval(formula: Formula) -> dict[str, Any] | None:
    """`Uncertainty.around` in the file's own units, with an entry for each term in their order."""
    encoder, uncertainty = formula.model.encoder, formula.model.uncertainty
    if uncertainty is None:
        return None
    (posterior,) = uncertainty.posteriors
    read = [term.column for one in formula.predictors for term in one.terms]
    return {
        "centres": (encoder.centre + uncertainty.centre * encoder.spread)[read].tolist(),
        "scales": (uncertainty.scale / encoder.spread)[read].tolist(),
        "learned": (posterior.directions[read] * np.sqrt(posterior.learned)).T.round(7).tolist(),
        "prior": posterior.prior,
        "least": posterior.level + posterior.misfit,
        "z": Z,
    }


def _predictor(predictor: Predictor) -> dict[str, Any]:
    variable = predictor.variable
    levels = predictor.named_levels
    if variable.unnamed:
        levels.append((variable.unnamed[0], "Another value"))
    return {
        "name": variable.name,
        "title": variable.bare_name,
        "unit": "decimal year" if holds_dates(variable) else variable.unit,
        "levels": levels,
        "fill": predictor.fill,
        "standIn": predictor.stand_in and predictor.stand_in.name,
        "caps": list(map(finite_or_none, predictor.caps)),
        "seen": list(map(finite_or_none, predictor.seen)),
        "possible": list(map(finite_or_none, variable.possible)),
        "terms": [[term.transform, term.constant, term.coefficients] for term in predictor.terms],
    }
