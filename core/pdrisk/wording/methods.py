"""What was really done, in a journal's language. `[@key]` cites one of the `REFERENCES`."""

import re
from collections.abc import Sequence
from importlib import metadata
from typing import NamedTuple

import numpy as np

from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.describe import late_entry
from pdrisk.cohort.schema import names_people
from pdrisk.evaluate.setting import Setting, setting_of
from pdrisk.explain.ratio_fits import IMPUTATIONS
from pdrisk.explain.ratios import Omission, Ratios
from pdrisk.record.clock import Horizon
from pdrisk.record.dated import REGIMEN
from pdrisk.record.spec import NO_REASON
from pdrisk.storage.run import Run
from pdrisk.support.phrases import counted, joined, percent
from pdrisk.support.time_units import length_of_time
from pdrisk.training.presets import PRESETS
from pdrisk.training.recipe import OPTIMIZER_TEXTS
from pdrisk.wording import definitions
from pdrisk.wording.evaluation import validation_name
from pdrisk.wording.findings import shared_reasons, staff_headings
from pdrisk.wording.risks import eligibility, in_quotes, long_date, span_text, start_name
from pdrisk.wording.together import together_methods
from pdrisk.wording.verdict import BASELINES

REFERENCES = {
    "tripod": "Collins GS, Moons KGM, Dhiman P, et al. TRIPOD+AI statement: updated guidance for "
    "reporting clinical prediction models that use regression or machine learning methods. BMJ "
    "2024;385:e078378.",
    "riley": "Riley RD, Ensor J, Snell KIE, et al. Calculating the sample size required for "
    "developing a clinical prediction model. BMJ 2020;368:m441.",
    "landmarking": "van Houwelingen HC. Dynamic prediction by landmarking in event history "
    "analysis. Scand J Stat 2007;34:70-85.",
    "timeline": "Lan PG, Clayton PA, Johnson DW, et al. Duration of hemodialysis following "
    "peritoneal dialysis cessation in Australia and New Zealand: proposal for a standardized "
    "definition of technique failure. Perit Dial Int 2016;36:623-30.",
    "conditions": "Quan H, Sundararajan V, Halfon P, et al. Coding algorithms for defining "
    "comorbidities in ICD-9-CM and ICD-10 administrative data. Med Care 2005;43:1130-9.",
    "recurrent": "Andersen PK, Gill RD. Cox's regression model for counting processes: a large "
    "sample study. Ann Stat 1982;10:1100-20.",
    "cox": "Cox DR. Regression models and life-tables. J R Stat Soc B 1972;34:187-220.",
    "points": "Sullivan LM, Massaro JM, D'Agostino RB. Presentation of multivariate data for "
    "clinical use: the Framingham Study risk score functions. Stat Med 2004;23:1631-60.",
    "drift": "Booth S, Riley RD, Ensor J, Lambert PC, Rutherford MJ. Temporal recalibration for "
    "improving prognostic model development and risk predictions in settings where survival is "
    "improving over time. Int J Epidemiol 2020;49:1316-25.",
    "delong": "DeLong ER, DeLong DM, Clarke-Pearson DL. Comparing the areas under two or more "
    "correlated receiver operating characteristic curves: a nonparametric approach. Biometrics "
    "1988;44:837-45.",
    "decision": "Vickers AJ, Elkin EB. Decision curve analysis: a novel method for evaluating "
    "prediction models. Med Decis Making 2006;26:565-74.",
    "wolbers": "Wolbers M, Blanche P, Koller MT, Witteman JCM, Gerds TA. Concordance for "
    "prognostic models with competing risks. Biostatistics 2014;15:526-39.",
    "imputation": "White IR, Royston P. Imputing missing covariate values for the Cox model. "
    "Stat Med 2009;28:1982-98.",
    "weights": "Robins JM, Finkelstein DM. Correcting for noncompliance and dependent censoring in "
    "an AIDS clinical trial with inverse probability of censoring weighted (IPCW) log-rank tests. "
    "Biometrics 2000;56:779-88.",
    "proportional": "Grambsch PM, Therneau TM. Proportional hazards tests and diagnostics based "
    "on weighted residuals. Biometrika 1994;81:515-26.",
}
CITATION = re.compile(rf" ?\[@({'|'.join(REFERENCES)})\]")
_AUTHOR = "For the author"
# TRIPOD+AI's items, their topic, and where the manuscript addresses them.
CHECKLIST = (
    ("1, 2", "Title and abstract", _AUTHOR),
    ("3, 4", "Background and objectives", _AUTHOR),
    ("5, 6", "Data, dates, setting and participants", "Participants; the rest is for the author"),
    ("7", "Data preparation", "Participants"),
    ("8", "Outcome", "Outcome and time of prediction; its assessment is for the author"),
    ("9", "Predictors", "Predictors and missing values; their measurement is for the author"),
    ("10", "Sample size", "Sample size"),
    ("11", "Missing data", "Predictors and missing values"),
    ("12", "Analytical methods", "Model building; Validation and measures"),
    ("13", "Class imbalance", "Model building"),
    ("14", "Fairness", "Subgroups; the approach is for the author"),
    ("15", "Model output and threshold", "Performance"),
    ("16", "Training against evaluation data", _AUTHOR),
    ("17, 18, 19", "Ethics, open science and patient involvement", _AUTHOR),
    ("20, 21", "Participants and events", "Flow of patients; Characteristics"),
    ("22", "Model specification", "The model"),
    ("23", "Performance", "Performance; Subgroups"),
    ("24", "Model updating", "Updating, if it was recalibrated"),
    ("25, 26, 27", "Interpretation, limitations and use in care", _AUTHOR),
)
_VALIDATIONS = {
    "nested": "Performance was estimated by five-fold {name}: every step of "
    "model building was repeated in each fold without its held-out patients. The final model "
    "was then built in the same way on all patients.",
    "holdout": "The model was built on a random {share:.0%} of the patients, stratified by "
    "outcome, and its performance was estimated in the rest.",
    "centre": "Performance was estimated by internal-external cross-validation: every step of "
    "model building was repeated with whole centres held out. The final model was then built "
    "on all centres.",
    "temporal": "The model was built on the earliest {share:.0%} of the patients who could reach "
    "the horizon, and its performance was estimated in the rest.",
}
_SETTINGS: dict[Setting, str] = {
    "elsewhere": "The finished model was applied to this cohort.",
    "later": "The finished model was applied to a later period, which is a temporal validation.",
    "newcomers": "The finished model was applied to other patients than those it had learned from.",
    "unsure": "The model may have learned from these rows, so this may be no independent test.",
    "own": "The model had learned from these patients, so this is no independent test.",
}
_NO_REASON = {
    "event": "counted as having the event",
    "competing": "counted as having a competing event",
    "censored": "censored",
}
_INCOMPLETE = {
    "last-record": "Endings without a date were placed at the patient's last dated row.",
    "leave-out": "Patients whose start or ending had no date were left out.",
}
_MODELS = {
    "logistic": "a ridge logistic regression",
    "cox": "a ridge Cox regression for each cause [@cox], with a piecewise constant baseline hazard",
    "points": "a score of whole points at round cut-offs, derived from a ridge logistic regression "
    "[@points]",
    "network": "a neural network",
    "dbn": "a deep belief network",
    "lstm": "a long short-term memory network",
    "tree": "a decision tree",
    "forest": "a random forest",
    "xgboost": "an ensemble of gradient-boosted trees",
    "svm": "a support vector machine",
    "knn": "a nearest-neighbour classifier",
    "bayes": "a naive Bayes classifier",
}
_CAPPED = (
    "Measurements were capped near their 1st and 99th centiles, and those with a long right tail "
    "were log-transformed."
)
_SCALINGS = {
    "capped": _CAPPED,
    "steps": _CAPPED,
    "robust": "Measurements were scaled by their median and interquartile range, with extreme "
    "values drawn in smoothly, and those with a long right tail were log-transformed.",
    "standard": "Measurements were standardised.",
    "minmax": "Measurements were scaled to lie between 0 and 1.",
}
_LIBRARIES = {
    "numpy": "NumPy",
    "pandas": "pandas",
    "scipy": "SciPy",
    "scikit-learn": "scikit-learn",
    "torch": "PyTorch",
    "xgboost": "XGBoost",
    "optuna": "Optuna",
}
_OMISSIONS: dict[Omission, str] = {
    "average": "as repeating the latest result",
    "since_last": "as undefined before a first episode",
    "time_scale": "as the time scale itself",
    "constant": "as having one value",
}


class Method(NamedTuple):
    title: str
    items: str  # of TRIPOD+AI
    text: str
    for_the_author: str = ""


def uncited(text: str) -> str:
    return CITATION.sub("", text)


def _text(*sentences: object) -> str:
    """Joins sentences. One written as `condition and "..."` is left out unless that holds."""
    return " ".join(one for one in sentences if isinstance(one, str) and one)


def participant_methods(run: Run) -> str:
    spec, found = run.cohort.spec, run.cohort.findings
    rules, private = eligibility(spec), len(spec.private_rules)
    dropped = run.job.kind == "external" and run.model.schema.rules_withheld
    blanked, changed = (sum(one.count for one in cells) for cells in (found.blanked, found.changed))
    excluded = [name for name, why in found.reasons.items() if why.code == "excluded"]
    roles = (spec.patient, spec.time, spec.follow_up, spec.death, *spec.comparator)
    checked = [name for name in shared_reasons(found) if name not in (*excluded, *roles)]
    return _text(
        rules and f"Patients were eligible if {joined(rules)}.",
        private
        and f"Eligibility {'also ' if rules else ''}followed {counted(private, 'rule')} that could "
        "identify someone if quoted.",
        dropped
        and f"The model's file withheld {counted(dropped, 'rule')} of eligibility that could "
        "identify someone, so patients whom it was not meant for may be included here.",
        not spec.only and "No rule of eligibility was applied to the file.",
        definitions.entry(run.cohort),
        *definitions.corrections(run.cohort),
        blanked + changed
        and f"Before analysis, {counted(blanked, 'cell')} became missing as impossible, unreadable "
        f"or coded as unknown, and {changed:,} were converted or respelt.",
        checked
        and "Automatic checks, for such things as identifiers, staff, calendar dates and what was "
        f"known only after the prediction, kept {in_quotes(checked)} from being offered as predictors.",
        staff_headings(found),
        excluded and f"The analyst excluded {in_quotes(excluded)}.",
        found.kept and f"The analyst overruled those checks to keep {in_quotes(list(found.kept))}.",
    )


def data_checks(cohort: Cohort) -> str:
    """Counts only, since the findings also hold single cells and line numbers."""
    found = cohort.findings
    return _text(
        f"Unusual values that were kept: {sum(one.count for one in found.unusual):,}.",
        found.notes
        and "Notes on how the file was read, which may quote it and so stay in the dashboard: "
        f"{len(found.notes)}.",
        "No check finds every column that is known only after the prediction.",
    )


def software(run: Run, product: str) -> str:
    """Those that this analysis used. Odds ratios are fitted as the document is written."""
    recipe, versions = run.job.recipe, run.job.libraries
    used = {"numpy", "pandas", "scipy"}
    if run.job.kind == "train":
        imported = [name.partition(".")[0] for name in recipe.family.libraries]
        used |= {"scikit-learn" if name == "sklearn" else name for name in imported}
        if recipe.pca or recipe.dependency_map:
            used.add("scikit-learn")
        if recipe.optimizer in ("optuna", "poa"):
            used.add("optuna")
    names = [
        f"{title} {versions.get(name, '')}".rstrip()
        for name, title in _LIBRARIES.items()
        if name in used
    ]
    if run.cohort.follow_up is None:
        names.append(f"statsmodels {metadata.version('statsmodels')}")
    return (
        f"The analysis used {product} {versions['pdrisk']}, with {joined(names)}. "
        f"The random seed was {recipe.seed}."
    )


def spell_methods(cohort: Cohort) -> list[Method]:
    text = definitions.spells(cohort)
    return [Method("Spells on PD", "6b, 8a", text)] if text else []


def outcome_methods(cohort: Cohort, horizons: Sequence[Horizon]) -> Method:
    spec, unit = cohort.spec, cohort.clock.unit
    start = start_name(spec, "the start of follow-up")
    first = (
        f"{span_text(spec.landmark, unit)} after {start}, in patients who were still at risk"
        if spec.landmark
        else f"at {start}"
    )
    if day := late_entry(cohort):
        first += f" (or on {long_date(day)}, if that was later)"
    if spec.every:
        when = (
            f"A prediction was made {first}, and again every {span_text(spec.every, unit)} for "
            "as long as the patient remained at risk [@landmarking]."
        )
    elif cohort.schedule.repeats:
        when = f"A prediction was made at each {cohort.row_name}."
    else:
        when = f"The prediction was made {first}."
    until = f", and at the latest on {long_date(spec.settled_until)}" if spec.settled_until else ""
    competing = [value for value in spec.all_competing if value != NO_REASON]
    meaning = "competing" if NO_REASON in spec.all_competing else spec.endings.get(NO_REASON, "")
    unexplained = _NO_REASON.get(meaning)
    if NO_REASON in spec.reading.missing.get(spec.outcome, ()):
        unexplained = "left out"
    return Method(
        "Outcome and time of prediction",
        "8a",
        _text(
            _the_outcome(cohort),
            horizons
            and "Its risk was estimated within "
            f"{joined([length_of_time(one.length, unit) for one in horizons])} of each "
            f"prediction. {when}",
            definitions.next_episode(cohort),
            definitions.date_of_death(cohort.spec),
            spec.ignore_follow_up
            and "It was counted at any time during follow-up, whose length was not allowed for.",
            competing
            and f"{in_quotes(competing)} "
            f"{'was a competing event' if len(competing) == 1 else 'were competing events'}.",
            unexplained and f"Patients who had left with no recorded reason were {unexplained}.",
            _INCOMPLETE.get(spec.incomplete or ""),
            cohort.follow_up
            and f"Other patients were censored at the end of their follow-up{until}.",
        ),
        "How, when and by whom the outcome was assessed.",
    )


def _the_outcome(cohort: Cohort) -> str:
    spec = cohort.spec
    if spec.next:
        return f"The outcome was the patient's next episode in the table “{spec.next}”."
    if spec.outcome == spec.death:
        return f"The outcome was death, at the date in “{spec.death}”."
    if not (events := " or ".join(f"“{value}”" for value in spec.event if value != NO_REASON)):
        return f"The outcome was “{spec.outcome}”, in {len(cohort.classes)} classes."
    if spec.timeline:
        return f"The outcome was a spell's ending in {events}."
    return f"The outcome was “{spec.outcome}” recorded as {events}."


def model_methods(run: Run) -> list[Method]:
    methods = [_predictors(run), _building(run), _judging(run)]
    return [*methods, _updating(run)] if run.job.validation == "recalibrated" else methods


def _updating(run: Run) -> Method:
    level = "baseline hazards, up to the last horizon," if run.model.end else "intercept"
    text = (
        f"The {level} {'were' if run.model.end else 'was'} fitted again on this cohort. The "
        "calibration slope was fitted again only if it was off by more than two standard errors. "
        "The rest of the model was unchanged"
        + ("." if run.cohort.spec.other_horizon else ", as were its threshold and risk bands.")
    )
    if run.job.version < 3:
        text = "The level and the slope of the calibration were fitted again on this cohort."
    return Method("Updating", "12f, 24", text)


def _predictors(run: Run) -> Method:
    recipe, patients, scaling = run.job.recipe, run.cohort.patients, run.model.encoder.scaling
    trained = run.job.kind == "train"
    offered = patients.variables if trained else run.model.schema.used
    values = patients.without(
        {one.name for one in patients.variables} - {one.name for one in offered}
    ).values
    missing, spec = np.isnan(values).mean(), run.model.schema.spec
    staff = [one.name for one in offered if names_people(one, spec) and 0 in one.unnamed]
    return Method(
        "Predictors and missing values",
        "9a, 11, 12b",
        _text(
            f"The {counted(len(offered), 'candidate predictor' if trained else 'predictor')} "
            f"{'was' if len(offered) == 1 else 'were'}: "
            f"{'; '.join(one.title for one in offered)}.",
            any(one.table == spec.timeline and one.source[1] == REGIMEN for one in offered)
            and f"The {REGIMEN} was that on the day of the prediction.",
            definitions.conditions(run.cohort, offered),
            any(one.rule != "has" for one in offered if one.table not in ("", spec.timeline))
            and "Repeated measurements and episodes were summarised from the day of each "
            "prediction and earlier. A measurement that was more than a year old counted as "
            "missing.",
            any(one.rule in ("average", "change") for one in offered)
            and "A 12-month average was the mean of the patient's own results in the year up to and "
            "including each prediction, and a change was the latest of those less the first.",
            staff
            and f"The model's file withheld the names of staff in {in_quotes(staff)}, so every "
            "patient's counted as missing, and was scored as the commonest.",
            f"Of all their values in this cohort, {percent(missing)} were missing or undefined. "
            "For prediction, a missing value was replaced by the training patients' median or "
            "commonest category, with an indicator where at least 3% were missing."
            if missing
            else "No value was missing in this cohort.",
            missing
            and recipe.missing == "delete"
            and "Training rows with a missing value were left out.",
            _SCALINGS.get(scaling),
            recipe.inputs != "local" and "Measurements were set against clinical limits.",
            recipe.dependency_map and "A dependency map screened the variables.",
            recipe.pca and "The inputs were condensed into principal components.",
            recipe.feature_mask and "The search also chose which inputs to keep.",
            recipe.variables_allowed
            and f"Up to {counted(recipe.variables_allowed, 'variable')} were chosen by forward "
            "selection, on score tests.",
        ),
        "How, when and by whom the predictors were measured.",
    )


def _model_kind(run: Run) -> str:
    recipe, shares = run.job.recipe, run.model.shares
    if recipe.model != "blend":
        return f"The model was {_MODELS.get(recipe.model, f'of the kind “{recipe.family.title}”')}."
    weights = [f"{name} {share:.0%}" for name, share in shares.items()]
    if len(weighed := [name for name, share in shares.items() if share]) == 1:
        others = [name for name in shares if name not in weighed]
        return (
            f"Several kinds of model were weighted by their out-of-fold loss. “{weighed[0]}” "
            f"received all of the weight and became the model, and {in_quotes(others)} received none."
        )
    return (
        "The model was a weighted average of several kinds of model, with weights chosen by their "
        f"out-of-fold loss: {joined(weights)}."
    )


def _building(run: Run) -> Method:
    recipe, model = run.job.recipe, run.model
    tuned = "The neural network's" if recipe.model == "blend" else "Its"
    pooled = model.together is not None and model.together.pooled
    earlier = model.schema.recalibrations - (run.job.validation == "recalibrated")
    return Method(
        "Model building",
        "12a, 12c, 13",
        _text(
            run.job.kind != "train" and "The model had been built before this study, as follows.",
            pooled and together_methods(model),
            _model_kind(run),
            (preset := PRESETS.get(recipe.preset or ""))
            and f"It is a reconstruction of the method in “{preset.paper}”.",
            model.end
            and recipe.model != "cox"
            and "It estimated piecewise constant cause-specific hazards, whose effects could "
            "change with time.",
            model.end and "Risks were the cumulative incidence that follows from those hazards.",
            model.end is None
            and model.schema.horizon is not None
            and "It was fitted to the outcome at the horizon, with inverse probability of censoring weights.",
            f"{tuned} settings were left at their defaults."
            if recipe.optimizer == "none"
            else f"{tuned} settings were tuned by “{OPTIMIZER_TEXTS[recipe.optimizer].title}”, over "
            f"up to {recipe.budget.candidates} candidates, on the loss in held-out parts of the "
            "training patients.",
            recipe.model == "blend" and "The others' were fixed, or the best of a few choices.",
            "The loss weighted the rarer outcome more heavily."
            if recipe.loss == "weighted"
            else "No correction was made for class imbalance.",
            "It was calibrated on out-of-fold predictions."
            if recipe.variables_allowed
            else "Models from five folds of the training patients were averaged, and calibrated "
            "on their out-of-fold predictions.",
            run.job.kind == "train"
            and run.job.version > 2
            and run.cohort.spec.every
            and "Where thousands of predictions overlapped, a fit used only evenly spaced ones, "
            "at most a horizon apart. Testing used them all.",
            not pooled and together_methods(model),
            model.drift
            and "Risk drifted over calendar time, so the calibration included that trend, and "
            "new patients are given the latest period's level [@drift].",
            f"The final model was built from {counted(model.schema.rows, model.schema.row_name)}"
            + (" in all units." if pooled else " of the local unit." if model.together else "."),
            earlier > 0 and "It had since been recalibrated on other data.",
        ),
    )


def _judging(run: Run) -> Method:
    cohort, follow_up, trained = run.cohort, run.cohort.follow_up, run.job.kind == "train"
    compared = run.baseline and not run.is_baseline
    further = (
        ", of the F1 score and of the concordance index" if run.curves else " and of the F1 score"
    )
    return Method(
        "Validation and measures",
        "12c, 12e",
        _text(
            _VALIDATIONS[run.job.validation].format(
                share=run.job.recipe.training_share, name=validation_name(run).lower()
            )
            if trained
            else _SETTINGS[setting_of(cohort)],
            cohort.findings.noted("own_patients")
            and "Each was scored by the cross-validation model that had held them out.",
            cohort.spec.after
            and f"Only predictions made after {long_date(cohort.spec.after)} were counted, and a patient's "
            "first prediction means the first of those.",
            run.job.validation == "recalibrated"
            and "It was recalibrated, and each patient was judged by a recalibration that was "
            "learned from other patients, in five folds.",
            run.job.borrowed
            and "The other units' shares were chosen afresh within each split. The local model "
            "alone was judged on the same patients.",
            "others" in run.metrics
            and "The other units' models were also judged as they came, by their mean log-odds, "
            "which is an external validation of them.",
            trained and "All of a patient's rows stayed on one side of every split.",
            trained
            and run.model.drift
            and run.job.validation != "temporal"
            and "Held-out patients were given the level of risk of their own period.",
            "Discrimination was measured by the area under the ROC curve (AUC), calibration by "
            "its slope, its curve and the ratio of observed to expected risk, and usefulness "
            "by net benefit [@decision].",
            run.curves
            and "A concordance index"
            + (" that allows for competing events" if cohort.spec.all_competing else "")
            + " was also estimated [@wolbers].",
            follow_up
            and "Censoring was allowed for by inverse probability weights, from "
            + (
                "the Kaplan-Meier estimate."
                if follow_up.leaving is None
                else "a Cox model of censoring, since it depended on the predictors [@weights]."
            ),
            follow_up
            and "Median follow-up was estimated by the reverse Kaplan-Meier method, and the "
            "incidence of each ending by the Aalen-Johansen method.",
            run.baseline
            and f"A ridge {BASELINES[run.baseline_model]} on all the candidate predictors, with a "
            "tuned penalty, was built on the same splits for comparison.",
            cohort.comparators
            and f"The existing {in_quotes(list(cohort.comparators))} was judged in the same patients.",
            definitions.computed_scores(cohort),
            "The 95% intervals of the AUC, the Brier score, the measures of calibration and "
            "Matthews' correlation were percentiles of 1,000 bootstrap samples of patients, "
            "widened where there were few events or errors.",
            f"Those of proportions{further} were Wilson's, on the effective number of patients.",
            (compared or cohort.comparators)
            and "That of a difference in AUC came from DeLong's paired variance [@delong], summed "
            "by patient.",
            "All intervals hold the fitted model fixed.",
        ),
    )


def _time_at_risk(ratios: Ratios) -> str:
    row = ratios.row_name
    origin = f"{'each' if row == 'episode' else 'their first'} {row}"
    if ratios.on_pd_clock:
        origin = "the start of the spell on PD"
    return _text(
        row
        and f"The values at each {row} held until the patient's next, so that each event counted "
        f"once, and time ran from {origin}.",
        not row and ratios.on_pd_clock and f"Time ran from {origin}.",
        ratios.on_pd_clock and "A patient joined those at risk at their first prediction.",
        ratios.recurrent
        and "Events could recur, as in Andersen and Gill's model [@recurrent]. After one, the "
        f"patient was at risk again from their next {row}, so a second before then was not counted.",
    )


def ratio_methods(ratios: Ratios) -> Method:
    few = ratios.adjusted_for
    left_out = [
        f"{in_quotes(names)} {'was' if len(names) == 1 else 'were'} left out, {reason}."
        for why, reason in _OMISSIONS.items()
        if (names := [name for name, its in ratios.left_out.items() if its == why])
    ]
    return Method(
        "Associations",
        "12b",
        _text(
            "Cause-specific hazard ratios came from unpenalised Cox regressions [@cox] over all "
            "follow-up, with Efron's rule for ties and with any competing event as censoring."
            if ratios.of_hazards
            else "Odds ratios came from unpenalised logistic regressions.",
            ratios.of_hazards and _time_at_risk(ratios),
            "Measurements were entered linearly, and intervals were Wald's"
            + (", with standard errors clustered by patient." if ratios.clustered else "."),
            "Each variable was fitted alone, and adjusted for all the others."
            if few is None
            else "Each variable was fitted alone. There were too few events to adjust for all the "
            "others" + (f", so each was adjusted for {in_quotes(few)}." if few else "."),
            few and ratios.adjusters_by_strength and "Those had the strongest associations alone.",
            ratios.imputed
            and f"For the adjusted ratios, missing values were imputed {IMPUTATIONS} times by "
            "chained linear equations that included the outcome [@imputation]"
            + (", once for each patient where a value never changes" if ratios.clustered else "")
            + ", and the results were pooled by Rubin's rules.",
            f"{'Unadjusted ratios' if ratios.imputed else 'Each regression'} used the rows that "
            "had the variables concerned.",
            *left_out,
            ratios.selected
            and "The variables are those that the model had selected. Where it selected them on "
            "these same patients, the ratios are further from 1, and their intervals and p values "
            "smaller, than they should be.",
            ratios.of_hazards
            and "Proportional hazards were tested on scaled Schoenfeld residuals [@proportional], "
            "with Bonferroni's correction.",
            "These ratios describe the cohort, and are not the prediction model's own coefficients.",
        ),
    )
