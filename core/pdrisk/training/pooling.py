"""One model from several, for a unit with no patients to set their shares or their level by."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from pdrisk.cohort.patients import Patients
from pdrisk.errors import InputError
from pdrisk.models.objectives import from_logs
from pdrisk.record.clock import lengths
from pdrisk.support.arrays import Floats
from pdrisk.tables.lookup import value_key
from pdrisk.training.borrowing import Loan, joined
from pdrisk.training.calibrator import Calibrator, CutOffs
from pdrisk.training.ensemble import Ensemble
from pdrisk.training.lenders import check_distinct, why_not_borrowed
from pdrisk.training.risk_model import RiskModel

_LEVELLING_STEPS = 20
_SAME_TIME = 1.02  # as 360 days are to a year


def pooled(models: Mapping[str, RiskModel]) -> RiskModel:
    """Their mean, by their events. It reads the columns of the one that knows the most variables."""
    if len(models) < 2:
        raise InputError("Pooling needs at least two models. Give one from each unit.")
    check_distinct(models)
    first = max(models, key=lambda name: _fitness(models[name]))
    host, others = models[first], {name: one for name, one in models.items() if name != first}
    schema = host.schema
    for name, one in others.items():
        # Without patients, nothing could set the level of risks that are for different times.
        if reason := why_not_borrowed(one, schema, _SAME_TIME):
            raise InputError(f"Beside {first}, {name} {reason}. Leave one out.")
    loans = [Loan(one, schema, schema.variables, host.objective) for one in others.values()]
    each = [host, *others.values()]
    events = np.array([one.schema.events for one in each], float)
    shares, patients = events / events.sum(), _typical_patients(host)
    own = host.calibrator.slope * np.ones(host.objective.width)
    together = joined(own, loans, shares)
    inherited = [one.but(link=one.link * together.own) for one in host.ensemble.borrowed]
    together = together.but(
        own=together.own * (host.together.own if host.together else 1),
        borrowed=[*inherited, *together.borrowed],
        marks=[*host.every_mark, *together.marks],
        pooled=True,
    )
    ensemble = Ensemble(host.encoder, host.bag, together)
    added = together.borrowed[len(inherited) :]
    rows = np.hstack([host.reference.rows, *(one.inputs(patients) for one in added)])
    margins, weight = ensemble.margins(rows).mean(axis=0), host.reference.weight

    risks = [host.predict(patients).risk, *(one.risks(patients, schema.horizon) for one in loans)]
    levels = weight @ from_logs(np.log(risks))
    # The typical patients' values are a little off their rows, which must not move the level.
    offset = weight @ from_logs(np.log(host.risks(host.reference.rows).risk)) - levels[0]
    centre = host.calibrator.margins(host.ensemble.margins(host.reference.rows).mean(axis=0))
    calibrator = _levelled(
        host.calibrator.but(slope=np.ones(1), intercept=weight @ (centre - margins)),
        margins,
        weight,
        shares @ levels + offset,
        schema.horizon,
    )
    horizons = lengths(schema.horizons)
    uncertainty = host.uncertainty
    if uncertainty:
        # A new unit's level is as far from the mean as theirs are.
        between = float(levels.var(axis=0, ddof=1).mean()) * (1 + 1 / len(each))
        uncertainty = uncertainty.informed_by(shares, events, between)
    read = ensemble.owner[len(host.reference.rows.T) :]
    used = [k for k, one in enumerate(schema.variables) if one.name not in schema.unused]
    for one in others.values():  # so that a file in any of the units' words is read
        for answers in one.schema.spec.given("still_on", "censored"):
            known = set(map(value_key, schema.spec.endings))
            if known.isdisjoint(value_key(value) for each in answers.values() for value in each):
                schema = schema.but(spec=schema.spec.answered(answers))
    schema = schema.reading_only(np.append(used, read[read < len(schema.variables)]))
    return replace(
        host,
        schema=schema.but(
            rows=sum(one.schema.rows for one in each),
            events=int(events.sum()),
            synthetic=any(one.schema.synthetic for one in each),
            until=max(filter(None, (one.schema.until for one in each)), default=None),
            recalibrations=0,
        ),
        calibrator=calibrator,
        drift=None,
        parts=None,
        references=tuple(
            one.but(rows=rows, cohort_risk=one.weight @ calibrator(margins, horizon))
            for one, horizon in zip(host.references, horizons, strict=True)
        ),
        all_cut_offs=tuple(
            _moved(one, host.at(horizon), calibrator(margins, horizon))
            for one, horizon in zip(host.all_cut_offs, horizons, strict=True)
        ),
        has_signal=any(one.has_signal for one in each),
        together=together,
        uncertainty=uncertainty,
        marks=(),
        tested=(),
        others_here=None,
    )


def _fitness(model: RiskModel) -> tuple[bool, int, int]:
    """To lend the pool its columns and its clock."""
    return model.end is not None, len(model.schema.used), model.schema.events


def _typical_patients(model: RiskModel) -> Patients:
    """Its reference rows, each an average of several patients, as values."""
    values = model.encoder.decoded(model.reference.rows)
    each = np.arange(len(values))
    schema = model.schema
    return Patients(
        schema.variables, values, each, each, each.astype(object), 0.0 * each, schema.clock
    )


def _levelled(
    calibrator: Calibrator, margins: Floats, weight: Floats, wanted: Floats, horizon: float | None
) -> Calibrator:
    """So that these rows' mean log-odds are as `wanted`."""
    for _ in range(_LEVELLING_STEPS):
        off = wanted - weight @ from_logs(np.log(calibrator(margins, horizon)))
        calibrator = calibrator.shifted(0.5 * off @ calibrator.objective.levels[: len(off)])
    return calibrator


def _moved(cut_offs: CutOffs, before: RiskModel, risks: Floats) -> CutOffs:
    """With the level of risk, so that about as many of the same patients are flagged."""
    old = before.risks(before.reference.rows).risk
    shift = before.reference.weight @ (logit(risks) - logit(old))
    return CutOffs(
        youden=expit(logit(cut_offs.youden) + shift),
        bands=expit(logit(cut_offs.bands) + shift[:, None]),
    )
