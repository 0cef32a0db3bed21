import pytest

from pdrisk.training.presets import full_title, make_recipe


@pytest.mark.parametrize(
    ("preset", "choices", "title"),
    [
        ("pro-pd", {"effort": "quick", "missing": "delete"}, "Pro-PD (Neural"),
        ("pro-pd", {"pca": True, "loss": "weighted"}, "Pro-PD with another loss and PCA (Neural"),
        ("pro-pd", {"dependency_map": False}, "Neural network · Grey"),
        ("qsao-bp", {"optimizer": "random"}, "Neural network · Random"),
        ("peritonitis-lstm", {"loss": "plain"}, "LSTM · Random"),
        ("i-dbn", {"scaling": "minmax"}, "I-DBN ("),  # which is its model's own
    ],
)
def test_a_title_says_what_has_become_of_a_preset(preset, choices, title):
    recipe = make_recipe(preset, **choices)
    assert full_title(recipe).startswith(title)
    assert (recipe.preset is None) == ("(" not in title)
