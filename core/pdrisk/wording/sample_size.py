"""Whether a cohort has enough events, by Riley's criteria."""

from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.describe import row_noun
from pdrisk.evaluate.sample_size import TYPICAL_AUC, SampleSize
from pdrisk.support.phrases import counted


def sample_size_advice_for(cohort: Cohort, expected_auc: float = TYPICAL_AUC) -> str:
    return sample_size_advice(SampleSize.of(cohort, expected_auc))


def sample_size_advice(size: SampleSize) -> str:
    if size.enough:
        advice = "enough for a regression, though a network may need more"
    elif size.affordable:
        advice = (
            "you can still train, but expect less stable risks, or keep to about "
            f"{counted(size.affordable, 'parameter')} chosen on clinical grounds"
        )
    else:
        advice = "you can still train, but treat the result as a first look"
    lost = f" Your count omits {size.censored:,} whose follow-up was too short."
    return (
        f"With {counted(size.parameters, 'parameter')} and an expected AUC of {size.auc:.2f}, a "
        f"regression needs about {size.needed:,} patients, and you have {size.patients:,}: "
        f"{advice}.{lost if size.censored else ''}"
    )


def sample_size_methods(cohort: Cohort) -> str:
    size, once = SampleSize.of(cohort), ""
    if len(cohort) > size.patients + size.censored:
        once = f", each counted once however many {row_noun(cohort)}s they had"
    return (
        f"For a regression of {counted(size.parameters, 'parameter')} with an expected AUC of "
        f"{size.auc}, Riley's criteria [@riley] ask for {size.needed:,} patients. The cohort had "
        f"{size.patients:,} with a known outcome{once}."
    )
