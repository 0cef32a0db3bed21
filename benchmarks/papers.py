"""The five papers' comparisons, run again on shared splits, as Markdown tables.

Run with `python -m benchmarks.papers DATA --out FOLDER`. DATA holds cleveland.csv (UCI 45, with
the outcome as `disease`), heart_failure.csv (UCI 519), debrecen.csv (UCI 329, `Class`) and ckd.csv
(UCI 336, `classification`). FOLDER keeps each finished cell, so a second run resumes: empty it
after changing a model.
"""

import argparse
import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import synthetic
from pdrisk import api
from pdrisk.cli.terminal import progress_bar
from pdrisk.cohort.cohort import Cohort
from pdrisk.compare.plan import LOGISTIC, REPEATS, STUDIES, Contender, Plan
from pdrisk.compare.results import Results
from pdrisk.compare.significance import pairwise_over_splits, share_estimate
from pdrisk.storage.cohort_file import fingerprint
from pdrisk.training.presets import PRESETS
from pdrisk.training.recipe import Recipe

# What the papers print, by contender and measure. They flag a patient at 50%.
Reported = Mapping[str, Mapping[str, float]]
ACCURACY, AUC = "accuracy_at_half", "auc"
MISSED, FALSE_ALARMS = "fnr_at_half_score", "fpr_at_half_score"
TITLES = {
    ACCURACY: "Accuracy",
    AUC: "AUC",
    MISSED: "Missed at a 50% score",
    FALSE_ALARMS: "False alarms at a 50% score",
    "fpr": "False alarms at the lower threshold",
}
SWARMS = ("qsao", "sao", "gwo", "woa", "abc", "bso", "sso", "hoa", "ho", "po")
FOREST, XGBOOST, TREE = "Forest, untuned", "XGBoost, untuned", "Tree, untuned"
NETWORK, RANDOM = "Network, untuned", "Random search"
# Tables 5 and 6 of the QSAO paper: accuracy and AUC on Cleveland, then on heart failure.
QSAO_TABLES = {
    "QSAO": (0.873, 0.921, 0.854, 0.863),
    "SAO": (0.807, 0.880, 0.781, 0.798),
    "GWO": (0.825, 0.890, 0.802, 0.813),
    "WOA": (0.803, 0.874, 0.756, 0.784),
    "ABC": (0.788, 0.846, 0.742, 0.765),
    "BSO": (0.822, 0.886, 0.780, 0.821),
    "SSO": (0.820, 0.882, 0.758, 0.798),
    "HOA": (0.807, 0.876, 0.781, 0.820),
    "HO": (0.814, 0.866, 0.753, 0.768),
    "PO": (0.800, 0.869, 0.769, 0.801),
    TREE: (0.776, 0.812, 0.785, 0.770),
    FOREST: (0.827, 0.920, 0.824, 0.894),
    XGBOOST: (0.836, 0.917, 0.824, 0.897),
    NETWORK: (0.807, 0.876, 0.761, 0.781),
}
DEBRECEN_COPIED_ROWS = 2269


@dataclass(frozen=True)
class Bench:
    data: Path
    out: Path
    repeats: int
    jobs: int | None
    budget: dict[str, str | int]

    def public(self, file: str, **roles: object) -> Cohort:
        return api.read_cohort(self.data / file, **roles)

    def compare(self, cohort: Cohort, recipes: Mapping[str, Recipe]) -> Results:
        everyone = {**recipes, LOGISTIC: Recipe(model="logistic", optimizer="random")}
        contenders = [
            Contender(name=name, recipe=recipe.but(**self.budget))
            for name, recipe in everyone.items()
        ]
        plan = Plan(title=cohort.name, contenders=contenders, repeats=self.repeats)
        key = hashlib.sha256((plan.model_dump_json() + fingerprint(cohort)).encode()).hexdigest()
        folder = self.out / f"{Path(cohort.name).stem}-{key[:8]}"
        with progress_bar() as progress:
            done = api.compare(cohort, folder, plan=plan, jobs=self.jobs, progress=progress)
        return done.results()


def untuned(model: str, **changes: object) -> Recipe:
    return Recipe(model=model, optimizer="none").but(**changes)


def show(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    lines = [f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows)]
    print(f"\n### {title}\n", *lines, sep="\n", flush=True)


def show_figures(
    title: str, results: Results, paper: Reported, measures: Sequence[str] = (ACCURACY, AUC)
) -> None:
    def row(name: str) -> Iterable[str]:
        yield name
        for measure in measures:
            theirs = paper.get(name, {}).get(measure)
            yield "" if theirs is None else f"{theirs:.3f}"
            yield share_estimate(results.scores(measure)[name].to_numpy()).text(".3f")

    header = [f"{TITLES[measure]}, {whose}" for measure in measures for whose in ("paper", "ours")]
    show(title, ["Method", *header], (list(row(name)) for name in results.plan.names))
    print("", *results.failures(), results.verdict.headline, *results.verdict.details, sep="\n")


def show_claims(title: str, scores: pd.DataFrame, pairs: Iterable[tuple[str, str]]) -> None:
    """These pairs are named beforehand, so Holm's correction is over them alone."""
    rows = [
        [
            *(pair.first, pair.second, pair.difference.text(".3f")),
            *(f"{pair.p_holm:.3f}", f"{pair.wilcoxon_p_holm:.3f}", pair.result),
        ]
        for pair in pairwise_over_splits(scores, pairs)
    ]
    tests = ["Corrected t, Holm p", "Wilcoxon, Holm p", "Result"]
    show(title, ["Method", "Against", "Difference", *tests], rows)


def show_rivals(results: Results, method: str) -> None:
    """The paper's own claim, on its own measure; then each optimizer against random search."""
    rivals = [(method, rival) for rival in results.plan.names if rival != method]
    show_claims(f"Is {method} more accurate?", results.scores(ACCURACY), rivals)
    twins = results.plan.random_twins.items()
    show_claims("Which optimizers beat random search, in AUC?", results.scores(), twins)


def qsao_table(bench: Bench, cohort: Cohort, title: str, columns: slice) -> Results:
    network = PRESETS["qsao-bp"].recipe
    recipes = {name.upper(): network.but(optimizer=name) for name in SWARMS}
    recipes |= {RANDOM: network.but(optimizer="random"), NETWORK: network.but(optimizer="none")}
    recipes |= {TREE: untuned("tree"), FOREST: untuned("forest"), XGBOOST: untuned("xgboost")}
    results = bench.compare(cohort, recipes)
    paper = {
        name: dict(zip((ACCURACY, AUC), figures[columns], strict=True))
        for name, figures in QSAO_TABLES.items()
    }
    show_figures(title, results, paper)
    show_rivals(results, "QSAO")
    return results


def cleveland(bench: Bench) -> None:
    cohort, network = bench.public("cleveland.csv", outcome="disease"), PRESETS["qsao-bp"].recipe
    qsao_table(bench, cohort, "QSAO-BP on Cleveland", slice(0, 2))
    results = bench.compare(cohort, {"Deleted": network.but(missing="delete"), "Imputed": network})
    paper = {"Deleted": {ACCURACY: 0.873, AUC: 0.921}, "Imputed": {ACCURACY: 0.858, AUC: 0.903}}
    show_figures("QSAO-BP on Cleveland: missing values", results, paper)


def heart_failure(bench: Bench) -> None:
    honest = bench.public("heart_failure.csv", outcome="DEATH_EVENT", ignore_follow_up=True)
    leaking = bench.public(
        "heart_failure.csv", outcome="DEATH_EVENT", keep=["time"], ignore_follow_up=True
    )
    kept = qsao_table(bench, leaking, "QSAO-BP on heart failure, follow-up time kept", slice(2, 4))
    recipes = {"QSAO": PRESETS["qsao-bp"].recipe, FOREST: untuned("forest")}
    without = bench.compare(honest, recipes)
    show_figures("Heart failure without follow-up time", without, {})
    # Splits depend on the outcomes and the seed alone, so these two are paired.
    for measure in (ACCURACY, AUC):
        scores = without.scores(measure).join(kept.scores(measure).add_suffix(" with time"))
        pairs = [(f"{name} with time", name) for name in without.plan.names]
        show_claims(f"What follow-up time adds: {TITLES[measure]}", scores, pairs)


def with_copies(cohort: Cohort, rows: int) -> Cohort:
    """Each copy passes for a new patient, so that it can land across a split from its original."""
    copied = np.random.default_rng(0).choice(len(cohort), rows - len(cohort), replace=False)
    grown = cohort.take(np.append(np.arange(len(cohort)), copied))
    return replace(grown, patients=replace(grown.patients, group=np.arange(rows)))


def debrecen(bench: Bench) -> None:
    cohort, method = bench.public("debrecen.csv", outcome="Class"), PRESETS["i-dbn"].recipe
    recipes = {"I-DBN": method, RANDOM: method.but(optimizer="random")}
    for model in ("network", "svm", "tree", "knn", "bayes", "xgboost"):
        name = f"{untuned(model).family.title}, untuned"
        recipes |= {name: untuned(model), f"{name}, PCA": untuned(model, pca=True)}
    results = bench.compare(cohort, recipes | {FOREST: untuned("forest")})
    show_figures("I-DBN on Debrecen", results, {"I-DBN": {ACCURACY: 0.9395}})
    show_rivals(results, "I-DBN")

    leakers = {"I-DBN": method, FOREST: untuned("forest"), XGBOOST: untuned("xgboost")}
    copied = bench.compare(with_copies(cohort, DEBRECEN_COPIED_ROWS), leakers)
    show_figures(
        "Debrecen, with rows copied before the split", copied, {"I-DBN": {ACCURACY: 0.9895}}
    )
    before, after = results.scores(ACCURACY).mean(), copied.scores(ACCURACY).mean()
    rows = [
        [name, f"{before[name]:.3f}", f"{after[name]:.3f}", f"{after[name] - before[name]:+.3f}"]
        for name in copied.plan.names
    ]
    show("What copying adds: accuracy", ["Method", "Original rows", "Copied", "Added"], rows)


def ckd(bench: Bench) -> None:
    cohort = bench.public("ckd.csv", outcome="classification", event="ckd")
    method = PRESETS["optinet"].recipe
    recipes = {"OptiNet": method, RANDOM: method.but(optimizer="random")}
    recipes |= {NETWORK: method.but(optimizer="none"), TREE: untuned("tree")}
    results = bench.compare(cohort, recipes)
    show_figures("OptiNet on chronic kidney disease", results, {"OptiNet": {ACCURACY: 1, AUC: 1}})
    show_rivals(results, "OptiNet")


def pro_pd(bench: Bench) -> None:
    method = PRESETS["pro-pd"].recipe
    recipes = {name: method.but(**part) for name, part in STUDIES["ablation"].variants.items()}
    recipes |= {FOREST: untuned("forest"), "SVM, untuned": untuned("svm")}
    alone = recipes["Network alone"]
    recipes |= {
        f"Network alone, {one} inputs": alone.but(inputs=one) for one in ("local", "global")
    }
    recipes |= {
        f"Network alone, {share:.0%} to train": alone.but(training_share=share)
        for share in (0.4, 0.6)
    }
    results = bench.compare(synthetic(1000, 20)[0], recipes)
    printed = {"Network alone": 0.8712, "With the map": 0.9241, "With grey wolf marking": 0.9418}
    printed |= {"Whole Pro-PD": 0.9562, FOREST: 0.7412, "SVM, untuned": 0.7218}
    paper = {name: {ACCURACY: accuracy} for name, accuracy in printed.items()}
    show_figures("Pro-PD on SYNTHETIC patients, which cannot confirm the paper", results, paper)
    show_rivals(results, "Whole Pro-PD")


def peritonitis(bench: Bench) -> None:
    method = PRESETS["peritonitis-lstm"].recipe.but(optimizer="none")
    recipes = {"Plain loss, untuned": method.but(loss="plain"), "Weighted loss, untuned": method}
    results = bench.compare(synthetic(1000, None, name="pd-peritonitis")[0], recipes)
    paper = {
        "Plain loss, untuned": {AUC: 0.946, MISSED: 0.363},
        "Weighted loss, untuned": {AUC: 0.949, MISSED: 0.119, FALSE_ALARMS: 0.158, "fpr": 0.198},
    }
    title = "The peritonitis LSTM on SYNTHETIC patients, which cannot confirm the paper"
    show_figures(title, results, paper, (AUC, MISSED, FALSE_ALARMS, "fpr"))


PARTS: dict[str, Callable[[Bench], None]] = {
    part.__name__.replace("_", "-"): part
    for part in (cleveland, heart_failure, debrecen, ckd, pro_pd, peritonitis)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public files")
    parser.add_argument("--out", type=Path, required=True, help="where finished cells are kept")
    parser.add_argument("--part", action="append", choices=PARTS, help="by default, all")
    parser.add_argument("--repeats", type=int, default=REPEATS)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--effort", choices=("quick", "standard", "thorough"), default="quick")
    parser.add_argument("--candidates", type=int, help="in place of the effort's")
    parser.add_argument("--epochs", type=int, help="in place of the effort's or the paper's")
    given = vars(parser.parse_args())
    budget = {name: given[name] for name in ("effort", "candidates", "epochs") if given[name]}
    bench = Bench(given["data"], given["out"], given["repeats"], given["jobs"], budget)
    print(f"Means over {bench.repeats} splits of 80/20, with corrected 95% intervals. {budget}")
    for name in given["part"] or PARTS:
        PARTS[name](bench)


if __name__ == "__main__":
    main()
