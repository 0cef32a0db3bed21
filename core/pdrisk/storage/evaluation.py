"""What is worked out from a stored run when first asked for: its statistics and its SHAP values."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial

import numpy as np
import pandas as pd
from safetensors import numpy as safetensors

from pdrisk.cohort.survival import FollowUp
from pdrisk.errors import InputError
from pdrisk.evaluate.comparators import Comparator, comparators
from pdrisk.evaluate.curves import Roc, roc_curve
from pdrisk.evaluate.difference import paired_difference
from pdrisk.evaluate.intervals import Estimate
from pdrisk.evaluate.monitoring import Monitoring, monitor
from pdrisk.evaluate.over_time import GroupCurve, OverTime, curves_by_band, over_time
from pdrisk.evaluate.performance import Metrics, headline_metrics
from pdrisk.evaluate.predictions import EventRisks
from pdrisk.evaluate.sample_size import SampleSize
from pdrisk.evaluate.subgroups import Subgroup, by_group
from pdrisk.evaluate.thresholds import band_of
from pdrisk.evaluate.triage import LossRow, Referrals, Triage, loss_table, referrals, triage
from pdrisk.evaluate.verdict import Verdict, unevenness
from pdrisk.explain.ratios import Ratios, ratios
from pdrisk.explain.shapley import Explainer, ShapValues, explained_variables
from pdrisk.models import MODELS
from pdrisk.progress import Event, Progress, Stage, silent
from pdrisk.storage.run import Run
from pdrisk.support.arrays import Arrays, Floats, Ints
from pdrisk.support.files import write_whole
from pdrisk.training.drift import calendar_days

WARNING_DAYS = 91  # a fistula needs about three months to mature

_PERIODS = 4


class RunEvaluation:
    def __init__(self, run: Run, event: int) -> None:
        self.run, self.event = run, event
        self.risks = run.predictions.of(event)
        self.baseline = None if run.baseline is None else run.baseline.of(event)
        self.at = lru_cache(maxsize=32)(partial(triage, self.risks))
        self.subgroups = lru_cache(maxsize=8)(self._subgroups)

    @cached_property
    def metrics(self) -> Metrics:
        return headline_metrics(self.risks)

    @cached_property
    def baseline_metrics(self) -> Metrics | None:
        return None if self.baseline is None else headline_metrics(self.baseline)

    @cached_property
    def verdict(self) -> Verdict:
        cohort, position = self.run.cohort, self.run.predictions.position
        uneven = []
        if cohort.centre is not None:
            uneven += unevenness("centres", self._each(pd.factorize(cohort.centre[position])[0]))
        if (days := calendar_days(cohort.patients)) is not None:
            periods = pd.qcut(days[position], _PERIODS, labels=False, duplicates="drop")
            uneven += unevenness("periods", self._each(periods))
        return Verdict(
            self.metrics,
            Estimate()
            if self.baseline is None
            else paired_difference(self.risks, self.baseline).auc,
            self.run.is_baseline,
            tuple(uneven),
            cohort.spec.ignore_follow_up,
            self._drift(),
            self.run.baseline_model,
        )

    def _each(self, labels: Floats | Ints) -> Iterator[EventRisks]:
        for label in np.unique(labels[labels >= 0]):
            rows = np.flatnonzero(labels == label)
            yield replace(
                self.risks.take(rows),
                weight=self.run.cohort.take(self.run.predictions.position[rows]).weight,
            )

    def _drift(self) -> tuple[float, float] | None:
        model = self.run.model
        if model.drift is None or self.run.job.validation in ("external", "temporal"):
            return None
        first = replace(model, calibrator=model.calibrator.shifted(model.drift.shifts[0]))
        return first.reference_risk(self.event), model.reference_risk(self.event)

    @cached_property
    def sample_size(self) -> SampleSize:
        return SampleSize.of(self.run.cohort)

    @cached_property
    def roc(self) -> Roc:
        return roc_curve(self.risks)

    @property
    def baselines(self) -> dict[str, EventRisks]:
        """The plain regression, under its title, if there is one."""
        return (
            {} if self.baseline is None else {MODELS[self.run.baseline_model].title: self.baseline}
        )

    @cached_property
    def comparators(self) -> dict[str, Comparator]:
        return comparators(self.run.cohort, self.run.predictions, self.event)

    def ratios(self, progress: Progress = silent) -> Ratios:
        """Of the variables that the model uses, in the whole cohort."""
        return ratios(self.run.cohort, self.event, self.run.model.schema.unused, progress)

    @cached_property
    def monitoring(self) -> Monitoring:
        """For a validation on predictions made after a date."""
        return monitor(
            self.run.cohort.take(self.run.predictions.position),
            self.risks,
            self.metrics,
            self.run.model.schema.events,
        )

    @cached_property
    def follow_up(self) -> FollowUp | None:
        """Of the held-out rows."""
        follow_up = self.run.cohort.follow_up
        return follow_up and follow_up.take(self.run.predictions.position)

    @cached_property
    def over_time(self) -> list[OverTime]:
        """The model's, and the baseline's if there is one. Empty unless it gives risk over time."""
        each = filter(None, (self.run.curves, self.run.baseline_curves))
        return [over_time(self.follow_up, curves, self.risks) for curves in each if self.follow_up]

    def curves_by_band(self, bands: tuple[float, float]) -> list[GroupCurve]:
        if self.follow_up is None or self.run.curves is None:
            return []
        return curves_by_band(self.follow_up, self.run.curves, band_of(self.risks.risk, bands))

    @cached_property
    def one_row_each(self) -> bool:
        return len(np.unique(self.risks.group)) == len(self.risks.group)

    @property
    def has_folds(self) -> bool:
        return len(self.run.fold_youden) > 1

    @cached_property
    def in_new_patients(self) -> Triage:
        """Each fold at the Youden's threshold that its own training rows chose."""
        return triage(self.risks, self.run.fold_youden[self.risks.fold, self.event])

    @cached_property
    def groupings(self) -> list[str]:
        """The columns by which patients can be grouped, with the usual ones first."""
        names = [variable.name for variable in self.run.cohort.patients.variables]
        return list(dict.fromkeys([*self.usual_groupings, *names]))

    @cached_property
    def usual_groupings(self) -> list[str]:
        """Sex, age and centre, where the cohort has them."""
        cohort = self.run.cohort
        variables = cohort.patients.variables
        sex = [one.name for one in variables if one.demographic == "sex"]
        ages = [one.name for one in variables if one.demographic == "age"]
        centre = [cohort.spec.centre] if cohort.spec.centre and cohort.centre is not None else []
        return [*sex[:1], *ages[:1], *centre]

    @property
    def shared_groupings(self) -> list[str]:
        """Those whose groups may be named in a document."""
        return [name for name in self.usual_groupings if name not in self.run.cohort.spec.people]

    def _subgroups(self, column: str) -> tuple[Subgroup, ...]:
        """By the usual columns, a patient stays in the group of their first row, so groups add up."""
        cohort, position = self.run.cohort, self.run.predictions.position
        if column in self.usual_groupings:
            _, first, patient = np.unique(self.risks.group, return_index=True, return_inverse=True)
            position = position[first][patient]
        if column == cohort.spec.centre and cohort.centre is not None:
            return by_group(self.risks, cohort.centre[position])
        others = {variable.name for variable in cohort.patients.variables} - {column}
        values = cohort.patients.without(others).take(position).frame()[column]
        return by_group(self.risks, values.values)

    @cached_property
    def by_loss(self) -> dict[str, tuple[EventRisks, float]]:
        """The held-out risks and Youden's threshold under each loss, if both were trained."""
        run = self.run
        if run.other_loss is None:
            return {}
        own = self.risks, float(run.model.cut_offs.youden[self.event])
        other = run.other_loss.of(self.event), run.metrics["other_loss_youden_threshold"]
        plain, weighted = (own, other) if run.job.recipe.loss == "plain" else (other, own)
        return {"Plain": plain, "Weighted": weighted}

    @cached_property
    def loss_rows(self) -> tuple[LossRow, ...]:
        return loss_table(self.by_loss)

    def referrals(self, threshold: float) -> Referrals | None:
        """Only for episodes with follow-up, which say how long before the event each flag came."""
        cohort, follow_up = self.run.cohort, self.follow_up
        if cohort.row_name != "episode" or follow_up is None:
            return None
        days = follow_up.duration * cohort.clock.days
        days_left = np.where(follow_up.event, days, np.nan)
        return referrals(self.risks, threshold, days_left, follow_up.competing, WARNING_DAYS)


FEWEST_PATIENTS, MOST_PATIENTS = 30, 400
MOST_VALUES = 24_000  # patients x variables
_STORED = ("row", "values", "contributions", "reference", "risk")


@dataclass(frozen=True)
class Drivers:
    position: Ints  # of each explained row in the cohort
    reasons: ShapValues


def drivers(run: Run, event: int, jobs: int = 1, progress: Progress = silent) -> Drivers:
    """A random sample of the held-out rows. It is worked out once, and then kept in the folder."""
    name = run.named(f"drivers-{event}.safetensors")
    try:
        arrays = run.folder.read(name, safetensors.load)
    except InputError:
        arrays = _explain_sample(run, event, jobs, progress)
        with suppress(InputError):  # a read-only run can still be explained
            write_whole(run.folder.path / name, safetensors.save(arrays))
    reasons = ShapValues(
        explained_variables(run.model),
        **{field: arrays[field] for field in _STORED},
        unused=run.model.schema.unused,
    )
    return Drivers(arrays["position"], reasons)


def _explain_sample(run: Run, event: int, jobs: int, progress: Progress) -> Arrays:
    held_out = run.predictions
    size = int(
        np.clip(MOST_VALUES // len(run.model.schema.variables), FEWEST_PATIENTS, MOST_PATIENTS)
    )
    if not run.job.recipe.family.exportable or run.job.recipe.pca:  # these have no short cut
        size //= 3
    sample = np.sort(np.random.default_rng(0).permutation(len(held_out.position))[:size])
    folds = np.unique(held_out.fold[sample])
    positions = [held_out.position[sample[held_out.fold[sample] == fold]] for fold in folds]
    parts = []
    for done, (fold, rows) in enumerate(zip(folds, positions, strict=True)):

        def overall(stage: Event, done: int = done) -> None:
            if isinstance(stage, Stage):
                progress(stage.but(share=(done + stage.share) / len(folds)))

        explainer = Explainer(run.fold_model(int(fold)), event, one_of_many=True)
        parts.append(explainer.reasons(run.cohort.patients, rows, jobs, overall))
    arrays = {field: np.concatenate([getattr(part, field) for part in parts]) for field in _STORED}
    return arrays | {"position": np.concatenate(positions)}
