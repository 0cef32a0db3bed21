"""Setting a threshold of one's own, in whichever terms the clinic thinks."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import streamlit as st

from pdrisk import api
from pdrisk.evaluate import thresholds
from pdrisk.evaluate.curves import round_limit
from pdrisk.storage.evaluation import RunEvaluation
from pdrisk.storage.run import Run, View
from pdrisk.ui.clicks import following
from pdrisk.ui.messages import errors_shown
from pdrisk.ui.widgets import one_of
from pdrisk.wording.evaluation import unit_of

_LOW_RISKS = 10  # per cent: a slider that ends by here takes finer steps
save_own = errors_shown()(api.set_threshold)


@dataclass(frozen=True)
class ThresholdSlider:
    """A slider. Its value goes in the braces of `reason`."""

    prompt: str
    reason: str
    format: str
    limits: tuple[float, float, float]  # lowest, highest, step
    now: float  # the threshold in use, in these terms
    threshold: Callable[[float], float]


def own_threshold(evaluation: RunEvaluation, view: View) -> None:
    ways = _ways(evaluation, evaluation.run.threshold(view))
    with st.container(border=True, horizontal=True, vertical_alignment="center", gap="medium"):
        name = one_of("Set my own threshold by", ways, "own-by")
        _slider(evaluation.run, view, ways[name], f"own-{name}")


def _slider(run: Run, view: View, way: ThresholdSlider, key: str) -> None:
    def moved(value: float) -> None:
        st.session_state[f"put-{key}"] = value
        save_own(run, way.threshold(value), way.reason.format(value))

    lowest, highest, step = way.limits
    # It stays where it was put, though 80 in 100 may come out as 81, until something else sets
    # the threshold.
    put = st.session_state.get(f"put-{key}")
    reason = view.own_reason.get(view.event) if view.rule == "own" else None
    if put is None or way.reason.format(put) != reason:
        put = float(np.clip(round(way.now / step) * step, lowest, highest))
    following(st.slider, key, put, moved)(way.prompt, lowest, highest, put, step, way.format)


def _ways(evaluation: RunEvaluation, now: float) -> dict[str, ThresholdSlider]:
    risks, result, unit = evaluation.risks, evaluation.at(now), unit_of(evaluation)
    top = 100 * round_limit(max(float(risks.risk.max()), now))
    decimals = 1 if top > _LOW_RISKS else 2
    step = 10.0**-decimals
    return {
        "Risk": ThresholdSlider(
            "Flag everyone whose risk is at least",
            "Set to a risk of {:g}%.",
            f"%.{decimals}f%%",
            (step, top, step),
            100 * now,
            lambda value: round(value / 100, decimals + 2),
        ),
        "Events to catch": ThresholdSlider(
            "Of 100 events, we must catch",
            "Set to catch at least {:g} in 100 events.",
            "%.0f in 100",
            (1.0, 100.0, 1.0),
            100 * result.rates.sensitivity.value,
            lambda value: thresholds.threshold_for_sensitivity(risks, value / 100),
        ),
        "Clinic capacity": ThresholdSlider(
            f"Of 100 {unit}, we can see",
            f"Set to flag at most {{:g}} in 100 {unit}.",
            "%.0f in 100",
            (1.0, 100.0, 1.0),
            result.per_100.caught + result.per_100.false_alarms,
            lambda value: thresholds.threshold_for_capacity(risks, value / 100),
        ),
        "Trade-off": ThresholdSlider(
            "One missed event is as bad as",
            "Set so that one missed event is as bad as {:g} false alarms.",
            "%.1f false alarms",
            (0.5, 50.0, 0.5),
            1 / max(now, 1e-6) - 1,
            thresholds.threshold_for_trade_off,
        ),
    }
