"""One patient on one printed page: HTML with no script and nothing to fetch."""

from datetime import date

import numpy as np

from pdrisk.charts import theme
from pdrisk.charts.patient import PERSON
from pdrisk.explain.assessment import Assessment, beyond_training
from pdrisk.explain.wording import points
from pdrisk.report.templates import template

MOST_EPISODES = 6  # more would not fit the page


def render_patient_summary(assessment: Assessment, model_title: str, doubt: str = "") -> str:
    case, steps = assessment.case, assessment.account.steps()
    levels = np.cumsum([0, *(step.contribution for step in steps)])
    edges = 100 * (levels - levels.min()) / (np.ptp(levels) or 1)
    risks = case.risks.risk[:, assessment.yardstick.event]
    episodes = list(zip(assessment.episodes, risks, strict=False))[: case.index + 1]
    return template("patient_summary.html", points=points).render(
        assessment=assessment,
        model_title=model_title,
        doubt=doubt,
        today=f"{date.today():%d %b %Y}",
        bars=zip(steps, np.minimum(edges[:-1], edges[1:]), np.abs(np.diff(edges)), strict=True),
        person=[" ".join(f"{z.real:.3f},{-z.imag:.3f}" for z in part) for part in PERSON],
        episodes=episodes[-MOST_EPISODES:] if len(risks) > 1 else [],
        beyond=beyond_training(case),
        theme=theme,
    )
