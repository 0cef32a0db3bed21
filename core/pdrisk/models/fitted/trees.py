"""Decision trees, summed: one tree, a forest or a boosted ensemble."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from pdrisk.models.fitted.base import FittedModel, Walks
from pdrisk.models.objectives import from_shares
from pdrisk.support.arrays import Floats, Ints
from pdrisk.support.frozen import Array

Leaves = Literal["margins", "shares", "events"]
_PRIOR_EVENTS = 0.02  # for each patient in a leaf, as seen and as expected


@dataclass(frozen=True)
class Tree:
    """Nodes in an order that has parents first. A leaf's children are -1."""

    column: Ints
    threshold: Floats  # float32; a greater value goes right
    left: Ints
    right: Ints
    value: Floats  # (nodes, outputs)


class Trees(FittedModel):
    kind: Literal["trees"] = "trees"
    roots: Array
    column: Array
    threshold: Array
    children: Array  # (nodes, 2); a leaf is its own child
    value: Array
    base: Array
    # What the leaves hold: margins, each class's share, or the events seen and expected.
    leaves: Leaves

    @classmethod
    def of(cls, trees: Sequence[Tree], base: Floats, leaves: Leaves) -> Self:
        sizes = np.array([len(tree.left) for tree in trees])
        roots = np.cumsum(sizes) - sizes
        children = np.concatenate([np.column_stack([tree.left, tree.right]) for tree in trees])
        leaf = children[:, :1] < 0
        nodes = np.arange(len(leaf))[:, None]
        return cls(
            roots=roots.astype(np.uint32),
            column=np.concatenate([tree.column for tree in trees]).astype(np.uint32),
            threshold=np.concatenate([tree.threshold for tree in trees]).astype(np.float32),
            children=np.where(leaf, nodes, children + roots.repeat(sizes)[:, None]).astype(
                np.uint32
            ),
            value=(leaf * np.concatenate([tree.value for tree in trees])).astype(np.float32),
            base=base,
            leaves=leaves,
        )

    @model_validator(mode="after")
    def _every_path_ends(self) -> Self:
        """The compiled loops check no bounds, and a model file may come from anywhere."""
        count = len(self.column)
        nodes = np.arange(count)[:, None]
        sound = (
            all(array.dtype == np.uint32 for array in (self.roots, self.column, self.children))
            and (self.children.shape, self.threshold.shape) == ((count, 2), (count,))
            and self.value.shape == (count, len(self.base))
            and max(self.children.max(), self.roots.max()) < count
            and ((self.children > nodes).all(axis=1) | (self.children == nodes).all(axis=1)).all()
        )
        if not sound:
            raise ValueError("the trees are malformed")
        return self

    def margins(self, inputs: Floats) -> Floats:
        from pdrisk.models.fitted.tree_loops import sum_leaves

        return self._link(sum_leaves(self._checked(inputs), *self._nodes)).astype(inputs.dtype)

    def along(self, walks: Walks) -> Floats:
        from pdrisk.models.fitted.tree_loops import leaf_changes

        start, end = self._checked(walks.start), self._checked(walks.end)
        changes = leaf_changes(start, end, walks.turn, walks.steps, *self._nodes)
        return self._link(changes.cumsum(axis=1)[:, :-1].swapaxes(0, 1))

    @property
    def _nodes(self) -> tuple[Floats, ...]:
        return self.roots, self.column, self.threshold, self.children, self.value

    def _checked(self, inputs: Floats) -> Floats:
        if self.column.max() >= inputs.shape[1]:
            raise ValueError("the trees read a column that does not exist")
        return np.ascontiguousarray(inputs, np.float32)

    def _link(self, total: Floats) -> Floats:
        if self.leaves != "events":
            return from_shares(total) if self.leaves == "shares" else total + self.base
        # For each cause, seen and expected in the first half of the time and in the second.
        early, early_expected, late, late_expected = np.split(np.maximum(total, 0), 4, axis=-1)
        ratio = (early + late + _PRIOR_EVENTS) / (early_expected + late_expected + _PRIOR_EVENTS)
        steadying = early_expected + late_expected + _PRIOR_EVENTS
        change = (
            (late + steadying * ratio)
            / (late_expected + steadying)
            * (early_expected + steadying)
            / (early + steadying * ratio)
        )
        return np.concatenate([np.log(ratio), 2 * np.log(change)], axis=-1)
