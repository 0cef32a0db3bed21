"""A member of a stack against the same network trained alone in plain torch."""

import copy

import numpy as np
import pytest
import torch
from torch import nn

from pdrisk.cohort.cohort import Target
from pdrisk.models.families.family import Fold, Member, TrainerOptions, TrainingSet
from pdrisk.models.objectives import Classes
from pdrisk.models.stack.feed_forward import FeedForward
from pdrisk.models.stack.parameters import BETAS, EPSILON
from pdrisk.models.stack.trainer import train_stacks
from pdrisk.progress import Epoch, Round, silent

ROWS, INPUTS = 150, 7
FOLDS = [Fold(np.arange(100), np.arange(100, ROWS)), Fold(np.arange(55, ROWS), np.arange(55))]


def examples(classes=2):
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(ROWS, INPUTS)).astype(np.float32)
    outcome = np.digitize(inputs[:, 0] + rng.normal(size=ROWS), [0] if classes == 2 else [-1, 1])
    return TrainingSet(inputs, Target(outcome), rng.uniform(0.5, 1.5, ROWS), Classes(count=classes))


def member(fold, layers=(8, 4), scale=None, **settings):
    usual = {
        "learning_rate": 0.01,
        "penalty": 1,
        "sparsity": 0,
        "dropout": 0,
        "skip": True,
        "batch": 32,
    }
    scale = np.ones(INPUTS, np.float32) if scale is None else np.float32(scale)
    return Member(usual | settings | {"layers": list(layers)}, fold, scale)


def plain_network(stack, place):
    """Linear layers with the member's starting weights and none of its padding."""
    start = [(value * stack.parameters.rate)[place] for value in stack.parameters.values]
    sizes = [INPUTS, *stack.members[place].settings["layers"], stack.outputs]
    layers = nn.ModuleList(nn.Linear(a, b) for a, b in zip(sizes, sizes[1:], strict=False))  # noqa: RUF007
    for number, layer in enumerate(layers):
        layer.weight.data = start[2 * number][: layer.out_features, : layer.in_features].clone()
        layer.bias.data = start[2 * number + 1][: layer.out_features, 0].clone()
    return layers, nn.Parameter(start[-1].clone())


@pytest.mark.parametrize(("classes", "activation"), [(2, "relu"), (3, "relu"), (2, "sigmoid")])
def test_a_member_matches_the_same_network_trained_alone(classes, activation):
    data, place = examples(classes), 1
    members = [
        member(FOLDS[0], (16, 8)),
        member(FOLDS[1], (5, 3), [1, 0, 1, 0.5, 1, 1, 2], learning_rate=0.03, penalty=4),
        member(FOLDS[1], (8, 8), learning_rate=0.001),
    ]
    stack = FeedForward(data, members, np.random.default_rng(1), silent)
    stack.activation = activation
    layers, skip = plain_network(stack, place)
    replay = copy.copy(stack)
    replay.rng = copy.deepcopy(stack.rng)
    for epoch in range(6):
        stack.train_epoch()
        if epoch == 2:
            stack.keep(np.array([1, 2]))  # a neighbour's leaving changes nothing

    def forward(rows):
        inputs = signal = torch.from_numpy(data.inputs[rows] * members[place].scale)
        for layer in layers[:-1]:
            signal = getattr(torch, activation)(layer(signal))
        return layers[-1](signal) + inputs @ skip.T

    weights = [skip, *(layer.weight for layer in layers)]
    groups = [
        {"params": weights, "weight_decay": 4 / 100},
        {"params": [one.bias for one in layers]},
    ]
    adam = torch.optim.Adam(groups, lr=0.03, betas=BETAS, eps=EPSILON / 0.03)
    for rows in torch.cat([replay.shuffled_rows()[:, 1] for _ in range(6)]).numpy():
        margins = forward(rows)
        logits = torch.hstack([0 * margins, margins]) if classes == 2 else margins
        losses = nn.functional.cross_entropy(
            logits, torch.from_numpy(data.target.label[rows]), reduction="none"
        )
        adam.zero_grad()
        (losses * torch.from_numpy(data.weight[rows])).mean().backward()
        adam.step()

    alone = forward(FOLDS[1].validation).detach().numpy()
    assert alone.std() > 0.3
    np.testing.assert_allclose(stack.validation_margins()[0, :, :55].T, alone, atol=2e-4)


def train(teams, **options):
    return train_stacks(
        FeedForward, examples(), teams, TrainerOptions(np.random.default_rng(0), 30, **options)
    )


def test_the_kept_weights_are_those_that_were_judged():
    teams = [[member(fold, (width, 4), dropout=0.2) for fold in FOLDS] for width in (8, 16, 12)]
    for team in train(teams, race=True):
        for trained, fold in zip(team, FOLDS, strict=True):
            again = trained.fitted_model().margins(examples().inputs[fold.validation])
            np.testing.assert_allclose(again, trained.margins, atol=1e-4)


def test_a_team_that_diverges_does_not_harm_its_neighbour():
    broken = [member(fold, scale=np.full(INPUTS, 1e38), learning_rate=1e5) for fold in FOLDS]
    diverged, sound = train([broken, [member(fold) for fold in FOLDS]])
    assert diverged == []
    assert all(np.isfinite(one.margins).all() for one in sound)


def test_sparsity_fades_the_inputs_that_tell_nothing():
    def reach(sparsity):
        ((trained,),) = train([[member(FOLDS[0], sparsity=sparsity, learning_rate=0.03)]])
        norms = np.linalg.norm(
            np.hstack([trained.fitted_model().weights[0], trained.fitted_model().skip]), axis=1
        )
        return np.median(norms[1:]) / norms[0]

    assert reach(0.7) < reach(0) / 2


def test_poa_reports_every_network_and_returns_the_best_ever_seen():
    events = []
    ((trained,),) = train([[member(FOLDS[0])]], flock=4, progress=events.append)
    rounds = [event for event in events if isinstance(event, Round)]
    assert len(rounds) > 1
    assert all(len(set(one.losses)) == 4 for one in rounds)
    data, rows = examples(), FOLDS[0].validation
    losses = np.logaddexp(0, trained.margins[:, 0] * (1 - 2 * data.target.label[rows]))
    lowest = min(event.validation_loss for event in events if isinstance(event, Epoch))
    assert np.average(losses, weights=data.weight[rows]) == pytest.approx(lowest, abs=2e-4)


def test_poa_restarts_the_others_near_the_leader():
    stack = FeedForward(
        examples(), [member(FOLDS[0], (64, 32))] * 3, np.random.default_rng(0), silent
    )
    leader = stack.parameters.values[0][2].clone()
    stack.parameters.restart(torch.tensor([0, 1]), torch.tensor([2, 2]), 0.1, stack.generator)
    first, second, third = stack.parameters.values[0]
    assert torch.equal(third, leader)
    assert float((first - leader).std() / leader.std()) == pytest.approx(0.1, rel=0.15)
    assert not torch.equal(first, second)
