"""What was really done, in a journal's language. `[@key]` cites one of the `REFERENCES`."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pdrisk.cohort.clock import Horizon
from pdrisk.cohort.cohort import Cohort
from pdrisk.explain.ratios import IMPUTATIONS, Ratios
from pdrisk.storage.run import Run
from pdrisk.support.phrases import counted, joined
from pdrisk.training.presets import PRESETS
from pdrisk.training.recipe import OPTIMIZER_TEXTS
from pdrisk.wording.risks import length_of_time, span_text
from pdrisk.wording.verdict import BASELINES

REFERENCES = {
    "tripod": "Collins GS, Moons KGM, Dhiman P, et al. TRIPOD+AI statement: updated guidance for "
    "reporting clinical prediction models that use regression or machine learning methods. BMJ "
    "2024;385:e078378.",
    "riley": "Riley RD, Ensor J, Snell KIE, et al. Calculating the sample size required for "
    "developing a clinical prediction model. BMJ 2020;368:m441.",
    "landmarking": "van Houwelingen HC. Dynamic prediction by landmarking in event history "
    "analysis. Scand J Stat 2007;34:70-85.",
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
    "proportional": "Grambsch PM, Therneau TM. Proportional hazards tests and diagnostics based "
    "on weighted residuals. Biometrika 1994;81:515-26.",
}
CITATION = re.compile(rf" ?\[@({'|'.join(REFERENCES)})\]")
_VALIDATIONS = {
    "nested": "Performance was estimated by five-fold nested cross-validation: every step of "
    "model building was repeated in each fold without its held-out patients. The final model "
    "was then built in the same way on all patients.",
    "holdout": "The model was built on a random {share:.0%} of the patients, stratified by "
    "outcome, and its performance was estimated in the rest.",
    "centre": "Performance was estimated by internal-external cross-validation: every step of "
    "model building was repeated with whole centres held out. The final model was then built "
    "on all centres.",
    "temporal": "The model was built on the earliest {share:.0%} of the patients who could reach "
    "the horizon, and its performance was estimated in the rest.",
    "external": "The finished model was applied to this cohort unchanged.",
    "recalibrated": "The finished model was recalibrated to this cohort. Each patient was judged "
    "by a recalibration that was learned from other patients, in five folds.",
}


class Section(NamedTuple):
    title: str
    items: str  # of TRIPOD+AI
    text: str


def uncited(text: str) -> str:
    return CITATION.sub("", text)


def _text(*sentences: object) -> str:
    return " ".join(one for one in sentences if isinstance(one, str) and one)


def _quoted(values: tuple[str, ...]) -> str:
    return joined([f"“{value}”" for value in values])


def outcome_methods(cohort: Cohort, horizons: Sequence[Horizon]) -> Section:
    spec, unit = cohort.spec, cohort.clock.unit
    start = f"“{spec.time}”" if spec.time else "the start of follow-up"
    first = (
        f"{span_text(spec.landmark, unit)} after {start}, in patients who were still at risk"
        if spec.landmark
        else f"at {start}"
    )
    when = (
        f"A prediction was made at each {cohort.row_name}."
        if cohort.episodic
        else f"The prediction was made {first}."
    )
    if spec.every:
        when = (
            f"A prediction was made {first}, and again every {span_text(spec.every, unit)} for "
            "as long as the patient remained at risk [@landmarking]."
        )
    events = " or ".join(f"“{value}”" for value in spec.event)
    return Section(
        "Outcome and time of prediction",
        "8a",
        _text(
            f"The outcome was “{spec.outcome}”"
            + (f" recorded as {events}." if events else f", in {len(cohort.classes)} classes."),
            horizons
            and "Its risk was estimated within "
            f"{joined([length_of_time(one.length, unit) for one in horizons])} of each "
            f"prediction. {when}",
            spec.ignore_follow_up
            and "It was counted at any time during follow-up, whose length was not allowed for.",
            spec.competing
            and f"{_quoted(spec.competing)} "
            f"{'was a competing event' if len(spec.competing) == 1 else 'were competing events'}.",
            cohort.follow_up
            and "Other patients were censored at the end of their follow-up"
            + (
                f", and at the latest on {spec.followed_until:%d %B %Y}."
                if spec.followed_until
                else "."
            ),
        ),
    )


def model_methods(run: Run) -> list[Section]:
    updated = (
        "The calibration, Youden's threshold and the risk bands were learned again on this "
        "cohort. The rest of the model is unchanged."
    )
    return [
        _predictors(run),
        _building(run),
        _judging(run),
        *[Section("Updating", "12f, 24", updated)] * (run.job.validation == "recalibrated"),
    ]


def _predictors(run: Run) -> Section:
    recipe, patients, scaling = run.job.recipe, run.cohort.patients, run.model.encoder.scaling
    offered = run.model.schema.used if run.job.kind == "external" else patients.variables
    values = patients.without(
        {one.name for one in patients.variables} - {one.name for one in offered}
    ).values
    return Section(
        "Predictors and missing values",
        "9a, 11, 12b",
        _text(
            f"The {counted(len(offered), 'candidate predictor')} "
            f"{'was' if len(offered) == 1 else 'were'}: "
            f"{'; '.join(one.title for one in offered)}.",
            run.model.schema.tables
            and "Repeated measurements and episodes were summarised from the day of each "
            "prediction and earlier. A measurement that was more than a year old counted as "
            "missing.",
            f"Of all their values, {np.isnan(values).mean():.1%} were missing.",
            recipe.missing == "delete" and "Training rows with a missing value were left out.",
            "For prediction, a missing value was replaced by the training patients' median or "
            "commonest category, with an indicator where at least 3% were missing.",
            scaling in ("capped", "steps")
            and "Measurements were capped near their 1st and 99th centiles, and those with a "
            "long right tail were log-transformed.",
            scaling == "robust"
            and "Measurements were scaled by their median and interquartile range, with extreme "
            "values drawn in smoothly, and those with a long right tail were log-transformed.",
            recipe.inputs != "local" and "Measurements were set against clinical limits.",
            recipe.dependency_map and "A dependency map screened the variables.",
            recipe.pca and "The inputs were condensed into principal components.",
            recipe.feature_mask and "The search also chose which inputs to keep.",
            recipe.variables_allowed
            and f"Up to {counted(recipe.variables_allowed, 'variable')} were chosen by forward "
            "selection, on score tests.",
        ),
    )


def _building(run: Run) -> Section:
    recipe, model = run.job.recipe, run.model
    kinds = {
        "logistic": "a ridge logistic regression",
        "cox": "a ridge Cox regression for each cause [@cox], with a piecewise constant baseline hazard",
        "points": "a score of whole points at round cut-offs, derived from a ridge logistic regression [@points]",
        "blend": "a weighted average of "
        + joined(
            [f"{name} ({share:.0%})" for name, share in model.shares.items() if share]
            or ["several models"]
        ),
    }
    return Section(
        "Model building",
        "12a, 12c, 13",
        _text(
            f"The model was {kinds.get(recipe.model, f'of the kind “{recipe.family.title}”')}.",
            (preset := PRESETS.get(recipe.preset or ""))
            and f"It is a reconstruction of the method in “{preset.paper}”.",
            model.end
            and recipe.model != "cox"
            and "It estimated piecewise constant cause-specific hazards, whose effects could "
            "change with time, by the Poisson likelihood.",
            model.end and "Risks were the cumulative incidence that follows from those hazards.",
            model.end is None
            and model.schema.horizon is not None
            and "It was fitted to the outcome at the horizon, with inverse probability of censoring weights.",
            "Its settings were left at their defaults."
            if recipe.optimizer == "none"
            else f"Its settings were tuned by “{OPTIMIZER_TEXTS[recipe.optimizer].title}”, over "
            f"up to {recipe.budget.candidates} candidates, on the loss in held-out parts of the "
            "training patients.",
            "The loss weighted the rarer outcome more heavily."
            if recipe.loss == "weighted"
            else "No correction was made for class imbalance.",
            "It was calibrated on out-of-fold predictions."
            if recipe.variables_allowed
            else "Models from five folds of the training patients were averaged, and calibrated "
            "on their out-of-fold predictions.",
            model.drift
            and "Risk drifted over calendar time, so the calibration included that trend, and "
            "new patients are given the latest period's level [@drift].",
            f"The final model was built from {counted(model.schema.rows, model.schema.row_name)}.",
        ),
    )


def _judging(run: Run) -> Section:
    follow_up = run.cohort.follow_up
    return Section(
        "Validation and measures",
        "12c, 12e",
        _text(
            _VALIDATIONS[run.job.validation].format(share=run.job.recipe.training_share),
            run.cohort.spec.after
            and f"Only predictions made after {run.cohort.spec.after:%d %B %Y} were counted.",
            run.job.kind == "train"
            and "All of a patient's rows stayed on one side of every split.",
            "Discrimination was measured by the area under the ROC curve (AUC), calibration by "
            "its slope, its curve and the ratio of observed to expected risk, and usefulness "
            "by net benefit [@decision].",
            follow_up
            and "A concordance index allowed for competing events [@wolbers]. Censoring was "
            "allowed for by inverse probability weights, from "
            + (
                "the Kaplan-Meier estimate."
                if follow_up.leaving is None
                else "a Cox model of censoring, since it depended on the predictors."
            ),
            run.baseline
            and run.job.recipe.model != run.baseline_model
            and f"A ridge {BASELINES[run.baseline_model]} was built on the same splits for comparison.",
            run.cohort.comparators
            and f"The existing {_quoted(tuple(run.cohort.comparators))} was judged in the same patients.",
            (run.baseline or run.cohort.comparators)
            and "AUCs were compared by DeLong's paired test [@delong].",
            "The 95% intervals came from 1,000 bootstrap samples of patients, or from Wilson's "
            "method for a proportion. They hold the fitted model fixed.",
        ),
    )


def ratio_methods(ratios: Ratios) -> Section:
    return Section(
        "Associations",
        "12b",
        _text(
            "Cause-specific hazard ratios came from unpenalised Cox regressions [@cox], with "
            "Breslow's rule for ties,"
            if ratios.of_hazards
            else "Odds ratios came from unpenalised logistic regressions,",
            "for each variable alone and adjusted for the others, with measurements entered linearly.",
            ratios.clustered and "Standard errors were clustered by patient.",
            ratios.imputed
            and f"For the adjusted ratios, missing values were imputed {IMPUTATIONS} times by "
            "chained linear equations that included the outcome [@imputation], and the results "
            "were pooled by Rubin's rules. Unadjusted ratios used the patients who had that "
            "variable.",
            ratios.of_hazards
            and "Proportional hazards were tested on scaled Schoenfeld residuals [@proportional].",
            "These ratios describe the cohort, and are not the prediction model's own coefficients.",
        ),
    )
