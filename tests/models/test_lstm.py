from dataclasses import replace

import numpy as np
import pytest
import torch

from pdrisk import api
from pdrisk.features.sequences import Sequences
from pdrisk.models.families import lstm
from pdrisk.progress import silent
from pdrisk.training.context import FitContext
from tests.made_up import tiny


@pytest.fixture(scope="module")
def demo():
    return api.demo("pd-peritonitis", 120, seed=3)


def risks(run, demo, episodes):
    table = api.predict(run, demo.table, episodes=episodes)
    return table.set_index(episodes.index[table["row"]])["risk"].sort_index()


def test_later_episodes_never_change_an_earlier_risk(episode_run, demo):
    spec, episodes = demo.spec, demo.episodes
    last = episodes[spec.time] == episodes.groupby(spec.patient)[spec.time].transform("max")
    whole = risks(episode_run, demo, episodes)
    assert (~last).sum() > 50
    assert risks(episode_run, demo, episodes[~last]).equals(whole[~last])

    changed = episodes.copy()
    values = episodes.columns.difference([spec.patient, spec.time])
    changed.loc[last, values] = episodes.loc[last, values].iloc[::-1].to_numpy()
    after = risks(episode_run, demo, changed)
    assert after[~last].equals(whole[~last])
    assert not after[last].equals(whole[last])


def test_row_order_and_neighbours_change_nothing(episode_run, demo):
    episodes = demo.episodes
    whole = risks(episode_run, demo, episodes)
    assert risks(episode_run, demo, episodes.sample(frac=1, random_state=0)).equals(whole)
    alone = episodes[demo.spec.patient] == episodes[demo.spec.patient].mode()[0]
    assert risks(episode_run, demo, episodes[alone]).equals(whole[alone])


def test_no_patient_crosses_a_split(episode_run):
    held_out = episode_run.predictions
    assert len(set(zip(held_out.group, held_out.fold, strict=True))) == len(set(held_out.group))


@pytest.fixture(scope="module")
def context(episode_run):
    return FitContext(episode_run.cohort, tiny(model="lstm"), np.random.default_rng(0), 1, silent)


def test_embeddings_and_weights_learn_nothing_from_validation_patients(context):
    folds, group = context.folds(3), context.cohort.patients.group
    fold, examples = folds[0], context.examples
    assert not set(group[fold.training]) & set(group[fold.validation])
    inputs = examples.inputs.copy()
    inputs[fold.validation] = inputs[fold.validation[::-1]]
    other = replace(examples, inputs=inputs, word_vectors={})
    vectors = [lstm.starting_vectors(one, examples.sequences, fold) for one in (examples, other)]
    assert np.abs(vectors[0]).max() > 0
    np.testing.assert_array_equal(*vectors)

    team = [context.member({}, one) for one in folds]
    outcome = examples.target.label.copy()
    outcome[fold.validation] = outcome[fold.validation] == 0
    first, second = (
        lstm.FAMILY.train(
            one, [team], replace(context.training(), rng=np.random.default_rng(0), epochs=1)
        )[0]
        for one in (examples, replace(examples, target=replace(examples.target, label=outcome)))
    )
    np.testing.assert_array_equal(first[0].margins, second[0].margins)
    assert not np.array_equal(first[1].margins, second[1].margins)


def test_the_stack_and_the_predictor_match_torchs_own_lstm(context):
    fold, inputs = context.folds(3)[0], context.examples.inputs
    teams = [[context.member({"units": units, "dense_units": 8}, fold)] for units in (16, 8)]
    trained = context.train(teams)[1][0]
    fitted_model, columns = trained.fitted_model(), inputs.shape[1]
    sequences = Sequences.of(context.cohort.patients)
    ours = fitted_model.margins(
        np.hstack([inputs, fitted_model.memories(inputs, sequences.steps())])
    )
    np.testing.assert_allclose(ours[fold.validation], trained.margins, atol=1e-4)

    theirs = torch.nn.LSTM(columns, 8).requires_grad_(False)
    theirs.weight_ih_l0[:], theirs.weight_hh_l0[:] = torch.from_numpy(fitted_model.weight.T).split(
        [columns, 8], 1
    )
    theirs.bias_ih_l0[:], theirs.bias_hh_l0[:] = torch.from_numpy(fitted_model.bias), 0
    longest = sequences.take(sequences.length.argmax(keepdims=True))
    rows = np.concatenate(longest.steps())
    expected = fitted_model.head.margins(theirs(torch.from_numpy(inputs[rows]))[0].numpy())
    assert len(rows) > 4
    np.testing.assert_allclose(ours[rows], expected, atol=1e-4)
