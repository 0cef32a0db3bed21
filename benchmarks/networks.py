"""The stack trainer against the same networks trained one at a time, each side on one core."""

import warnings
from functools import partial
from itertools import pairwise

import numpy as np
import torch
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits
from torch import nn

from benchmarks.timing import say, synthetic, timed, timed_with_memory
from pdrisk.cohort.cohort import Target
from pdrisk.features.word_vectors import SIZE
from pdrisk.models.families.family import Fold, Member, TrainerOptions, TrainingSet
from pdrisk.models.families.lstm import starting_vectors
from pdrisk.models.objectives import Classes
from pdrisk.models.stack import belief
from pdrisk.models.stack import trainer as loop
from pdrisk.models.stack.feed_forward import FeedForward
from pdrisk.models.stack.recurrent import Lstms
from pdrisk.models.stack.trainer import train_stacks
from pdrisk.progress import silent
from pdrisk.training.context import FitContext
from pdrisk.training.recipe import Recipe

PLAIN = {
    "learning_rate": 1e-3,
    "penalty": 0.01,
    "sparsity": 0,
    "dropout": 0,
    "skip": False,
    "batch": 32,
}
bce = nn.functional.binary_cross_entropy_with_logits


def task(rows: int, inputs: int):
    """Training rows, then a quarter as many to validate on."""
    rng = np.random.default_rng(0)
    values = rng.random((rows + rows // 4, inputs), np.float32)
    outcome = (4 * (values[:, 0] - values[:, 1]) + rng.logistic(size=len(values)) > 0).astype(int)
    return TrainingSet(values, Target(outcome), np.ones(len(values)), Classes(count=2)), Fold(
        np.arange(rows), np.arange(rows, len(values))
    )


def stacked(build, examples, teams, epochs: int, flock: int = 1) -> None:
    """With no early stopping, so that both sides do the same number of epochs."""

    def patient(*arguments):
        stack = build(*arguments)
        stack.patience = epochs + 1
        return stack

    train_stacks(
        patient, examples, teams, TrainerOptions(np.random.default_rng(0), epochs, flock=flock)
    )


def teams_of(count: int, fold, inputs: int, layers, **settings):
    return [
        [Member(PLAIN | settings | {"layers": layers}, fold, np.ones(inputs, np.float32))]
    ] * count


def against_scikit_learn(
    rows: int, inputs: int, layers: list[int], members: int, epochs: int
) -> None:
    examples, fold = task(rows, inputs)
    mlp = MLPClassifier(layers, batch_size=32, max_iter=epochs, n_iter_no_change=epochs + 1)
    one, _ = timed(lambda: mlp.fit(examples.inputs[:rows], examples.target.label[:rows]), 3)
    ours, _ = timed(
        lambda: stacked(FeedForward, examples, teams_of(members, fold, inputs, layers), epochs), 3
    )
    square = torch.rand(1000, 1000)
    peak = 2e9 / timed(lambda: square @ square, 5)[0]
    sizes = [a * b for a, b in pairwise([inputs, *layers, 1])]
    work = members * epochs * (rows * (6 * sum(sizes) - 2 * sizes[0]) + rows / 4 * 2 * sum(sizes))
    say(
        f"{members} networks {layers} on {rows} x {inputs}",
        one * members,
        ours,
        f"{work / ours / peak:.0%} of the matrix-multiply rate",
    )


def plain_network(sizes, activation):
    layers = [part for a, b in pairwise(sizes) for part in (nn.Linear(a, b), activation())]
    return nn.Sequential(*layers, nn.Linear(sizes[-1], 1))


def train_alone(network, adam, examples, fold, epochs: int, batch: int) -> float:
    inputs, target = (
        torch.from_numpy(examples.inputs),
        torch.from_numpy(examples.target.label).float()[:, None],
    )
    for _ in range(epochs):
        for rows in torch.randperm(len(fold.training)).split(batch):
            adam.zero_grad()
            bce(network(inputs[rows]), target[rows]).backward()
            adam.step()
        with torch.no_grad():
            loss = float(bce(network(inputs[fold.validation]), target[fold.validation]))
    return loss


def poa(flocks: int = 6, flock: int = 4, rounds: int = 8) -> None:
    examples, fold = task(320, 24)

    def one_flock() -> None:
        networks = [plain_network([24, 64, 32], nn.ReLU) for _ in range(flock)]
        adams = [torch.optim.Adam(network.parameters(), fused=True) for network in networks]
        for _ in range(rounds):
            losses = [
                train_alone(*pair, examples, fold, loop.EPOCHS_A_ROUND, 32)
                for pair in zip(networks, adams, strict=True)
            ]
            best = networks[int(np.argmin(losses))]
            for network in (network for network in networks if network is not best):
                for own, leader in zip(network.parameters(), best.parameters(), strict=True):
                    own.data = leader.data + loop.NOISE * leader.data.std(
                        correction=0
                    ) * torch.randn_like(own)

    teams = teams_of(flocks, fold, 24, [64, 32])
    ours, _ = timed(
        lambda: stacked(FeedForward, examples, teams, rounds * loop.EPOCHS_A_ROUND, flock), 3
    )
    say(
        f"POA, {flocks} flocks of {flock}, against plain torch",
        flocks * timed(one_flock, 3)[0],
        ours,
    )


def belief_networks(members: int = 24, epochs: int = 30) -> None:
    examples, fold = task(768, 14)

    def one() -> None:
        network, data = (
            plain_network([14, 32, 16, 8], nn.Sigmoid),
            torch.from_numpy(examples.inputs[:768]),
        )
        with torch.no_grad():
            for layer in list(network)[:-1:2]:
                visible_bias = torch.zeros(layer.in_features)
                for _ in range(round(belief.STEPS_A_LAYER / 12)):
                    for batch in data[torch.randperm(768)].split(64):
                        hidden = layer(batch).sigmoid()
                        dream = (hidden.bernoulli() @ layer.weight + visible_bias).sigmoid()
                        dreamt = layer(dream).sigmoid()
                        layer.weight += belief.RATE / 64 * (hidden.T @ batch - dreamt.T @ dream)
                        layer.bias += belief.RATE * (hidden - dreamt).mean(0)
                        visible_bias += belief.RATE * (batch - dream).mean(0)
                data = layer(data).sigmoid()
        train_alone(
            network, torch.optim.Adam(network.parameters(), fused=True), examples, fold, epochs, 64
        )

    teams = teams_of(members, fold, 14, [32, 16, 8], batch=64)
    ours, _ = timed(lambda: stacked(belief.BeliefNetworks, examples, teams, epochs), 3)
    say(f"{members} belief networks, against plain torch", members * timed(one, 3)[0], ours)


def lstms(epochs: int = 3, units: int = 32, batch: int = 512, steps: int = 20) -> None:
    cohort, _ = synthetic(15_800, None, name="pd-peritonitis")
    context = FitContext(cohort, Recipe(model="lstm"), np.random.default_rng(0), 1, silent)
    examples, sequences, folds = context.examples, context.examples.sequences, context.folds(5)
    vectors = {fold: starting_vectors(examples, sequences, fold) for fold in folds}
    team = [
        context.member({"layers": [units, 16], "batch": batch * 5 // 4, "dropout": 0}, fold)
        for fold in folds
    ]
    build = partial(Lstms, sequences=sequences, vectors=vectors)
    ours, peak, _ = timed_with_memory(lambda: stacked(build, examples, [team], epochs))

    real = np.arange(steps) < sequences.length[:, None]
    rows = sequences.rows[np.where(real, sequences.start[:, None] + np.arange(steps), 0)]
    marks = np.concatenate(examples.categories)
    numbers = torch.from_numpy(np.delete(examples.inputs, marks, axis=1)[rows])
    codes = [
        torch.from_numpy(examples.inputs[:, levels].argmax(axis=1)[rows])
        for levels in examples.categories
    ]
    target, weight = (
        torch.tensor(examples.target.label[rows]).float(),
        torch.tensor(examples.weight[rows] * real).float(),
    )

    def one() -> None:
        tables = nn.ModuleList(nn.Embedding(len(levels), SIZE) for levels in examples.categories)
        lstm = nn.LSTM(numbers.shape[2] + SIZE * len(tables), units, batch_first=True)
        head = plain_network([units, 16], nn.Tanh)
        adam = torch.optim.Adam(nn.ModuleList([tables, lstm, head]).parameters(), fused=True)

        def loss(patients):
            looked_up = [table(code[patients]) for table, code in zip(tables, codes, strict=True)]
            margins = head(lstm(torch.cat([numbers[patients], *looked_up], 2))[0])[..., 0]
            return bce(margins, target[patients], weight[patients])

        cut = len(rows) * 4 // 5
        for _ in range(epochs):
            for patients in torch.randperm(cut).split(batch):
                adam.zero_grad()
                loss(patients).backward()
                adam.step()
            with torch.no_grad():
                for patients in torch.arange(cut, len(rows)).split(batch):
                    loss(patients)

    torch.set_flush_denormal(True)  # as the stack does; padding breeds denormal gradients
    say(
        "5 LSTMs on 15,800 patients, against torch padded to 20",
        5 * timed(one)[0],
        ours,
        f"{peak:.1f} GB",
    )


def main() -> None:
    warnings.simplefilter("ignore", ConvergenceWarning)
    torch.set_num_threads(1)
    with threadpool_limits(1):
        against_scikit_learn(300, 13, [16], members=80, epochs=40)
        against_scikit_learn(300, 13, [32, 16], members=48, epochs=40)
        against_scikit_learn(400, 24, [32, 16], members=48, epochs=40)
        against_scikit_learn(400, 24, [64, 32], members=80, epochs=40)
        against_scikit_learn(7539, 139, [32, 16], members=16, epochs=3)
        against_scikit_learn(7539, 139, [128, 64, 32], members=16, epochs=3)
        poa()
        belief_networks()
        lstms()
