"""Training the search's winners on fresh folds, and mixing them by their out-of-fold loss."""

from dataclasses import dataclass, replace

import numpy as np

from pdrisk.errors import InputError
from pdrisk.models import MODELS
from pdrisk.models.families.family import Fold, Partner, Trained, out_of_fold
from pdrisk.models.objectives import summed_loss
from pdrisk.progress import muted
from pdrisk.search.space import Settings
from pdrisk.support.arrays import Floats, Ints
from pdrisk.support.ridge import SmoothLoss
from pdrisk.training.context import FitContext
from pdrisk.training.ensemble import Bag

BAG_FOLDS = 5
PULL_TO_EQUAL = 4.0  # in rows' worth of log loss: a small cohort cannot tell the parts apart
SMALLEST_WEIGHT = 0.02

Winners = dict[Fold, list[Settings]]  # for each of the bag's folds, the best first


@dataclass(frozen=True)
class Bagged:
    bag: Bag
    rows: Ints
    margins: Floats  # for those rows, each from the member that did not train on it
    shares: dict[str, float]  # of each family in the mix
    selected: dict[str, float]


def train_bag(context: FitContext, winners: Winners) -> Bagged:
    folds, chosen = list(winners), list(winners.values())
    rows = np.concatenate([fold.validation for fold in folds])
    teams = [list(map(context.member, ranked, folds)) for ranked in zip(*chosen, strict=False)]
    own = [team for team in context.train(teams) if team]
    if not own:
        raise InputError(
            "Every network diverged: its loss became infinite. Lower the learning rate, or use robust scaling."
        )
    partners = context.recipe.family.partners(len(context.cohort), context.hazards)
    best = [ranked[0] for ranked in chosen]
    groups = [own, *([_best_of(context, partner, best, folds)] for partner in partners)]
    margins = np.array(
        [np.mean([out_of_fold(team) for team in group], axis=0) for group in groups], float
    )
    examples = context.examples
    loss = summed_loss(examples.objective, examples.targets[rows], examples.weight[rows])
    mix = _mix(margins, loss)
    parts = [
        (share / len(group), team)
        for share, group in zip(mix, groups, strict=True)
        for team in group
        if share
    ]
    bag = Bag(
        members=tuple(
            tuple(team[k].fitted_model() for _, team in parts) for k in range(len(folds))
        ),
        weights=np.array([weight for weight, _ in parts]),
        projection=context.projection,
    )
    shares: dict[str, float] = {}
    own_title = (MODELS["network"] if partners else context.recipe.family).title
    for title, share in zip([own_title, *(one.family.title for one in partners)], mix, strict=True):
        shares[title] = shares.get(title, 0) + float(share)
    selected = context.kept_shares([member for team in teams for member in team])
    if context.recipe.variables_allowed:
        # Each fold chose its own few variables, as the calibrator needs. A formula has one set.
        member = context.member(best[0], context.whole())
        [[trained]] = context.train([[member]])
        bag = Bag(members=((trained.fitted_model(),),), weights=np.ones(1))
        selected = context.kept_shares([member])
    return Bagged(bag, rows, np.tensordot(mix, margins, 1), shares, selected)


def _best_of(
    context: FitContext, partner: Partner, winners: list[Settings], folds: list[Fold]
) -> list[Trained]:
    """A partner reads the same variables as the winner does."""
    family, options = partner
    masks = [{"mask": winner["mask"]} if "mask" in winner else {} for winner in winners]
    teams = [
        [
            context.member(option | mask, fold, family)
            for mask, fold in zip(masks, folds, strict=True)
        ]
        for option in options
    ]
    trained = family.train(
        context.examples, teams, replace(context.training(), progress=muted(context.progress))
    )
    return min(trained, key=lambda team: context.examples.team_loss(team, folds))


def _mix(margins: Floats, summed: SmoothLoss) -> Floats:
    """Shares, summing to 1, of (parts, rows, width) that minimise the loss."""
    from scipy.optimize import minimize

    equal = np.full(len(margins), 1 / len(margins))
    if len(equal) == 1:
        return equal

    def loss_and_gradient(shares: Floats) -> tuple[float, Floats]:
        loss, error = summed(np.tensordot(shares, margins, 1))
        loss += PULL_TO_EQUAL * ((shares - equal) ** 2).sum()
        return loss, np.tensordot(margins, error, 2) + 2 * PULL_TO_EQUAL * (shares - equal)

    shares = minimize(loss_and_gradient, equal, jac=True, bounds=[(0, 1)] * len(equal)).x
    shares[shares < SMALLEST_WEIGHT] = 0
    return shares / shares.sum() if shares.any() else equal
