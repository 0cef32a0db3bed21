"""From a patient's values to margins: a unit's own bag of models, and any borrowed from others."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from pdrisk.cohort.patients import Patients
from pdrisk.features.encoder import Encoder, Projection
from pdrisk.features.sequences import Sequences
from pdrisk.models.fitted import AnyFittedModel
from pdrisk.models.fitted.base import Walks
from pdrisk.models.fitted.networks import Layers, Recurrent
from pdrisk.support.arrays import Floats, Ints
from pdrisk.support.frozen import Array, Frozen
from pdrisk.training.membership import Marks


class Bag(Frozen):
    """One member for each fold; each member is the same weighted mix of parts, in margins.

    Its inputs are the encoder's columns, then each LSTM's memory of the earlier episodes. With
    that memory spelt out, every model is a function of one row, and is explained the same way.
    """

    members: tuple[tuple[AnyFittedModel, ...], ...]
    weights: Array  # (parts,)
    projection: Projection | None = None

    @property
    def _parts(self) -> list[AnyFittedModel]:
        return [part for member in self.members for part in member]

    @property
    def memory_size(self) -> int:
        return sum(part.memory_size for part in self._parts if isinstance(part, Recurrent))

    def with_memories(self, columns: Floats, patients: Patients) -> Floats:
        if not self.memory_size:
            return columns
        steps, own = Sequences.of(patients).steps(), self._projected(columns)
        memories = [
            part.memories(own, steps) for part in self._parts if isinstance(part, Recurrent)
        ]
        return np.hstack([columns, *memories])

    def margins(self, inputs: Floats) -> Floats:
        """(members, rows, width)"""
        inputs = self._projected(inputs, self.memory_size)
        each = [
            part.margins(inputs if read is None else inputs[:, read])
            for part, read in self._readers(inputs.shape[1])
        ]
        parts = np.reshape(each, (len(self.members), len(self.weights), *each[0].shape))
        return np.einsum("p,mp...->m...", self.weights.astype(parts.dtype), parts)

    def along(self, walks: Walks) -> Floats:
        """The members' mean at every point of the walks."""
        if self.projection is not None:  # a component moves with every variable, so no short cut
            return walks.evaluate(lambda rows: self.margins(rows).mean(axis=0))
        shares = (np.tile(self.weights, len(self.members)) / len(self.members)).tolist()
        parts = list(zip(shares, self._readers(walks.start.shape[1]), strict=True))
        networks = [(share, part) for share, (part, _) in parts if isinstance(part, Layers)]
        others = [
            share * part.along(walks if read is None else walks.columns(read))
            for share, (part, read) in parts
            if not isinstance(part, Layers)
        ]
        if networks:
            others.append(Layers.summed_along(networks, walks))
        return np.sum(others, axis=0)

    def _projected(self, inputs: Floats, memory_size: int = 0) -> Floats:
        if self.projection is None:
            return inputs
        columns, memories = np.hsplit(inputs, [inputs.shape[1] - memory_size])
        return np.hstack([self.projection(columns), memories])

    def _readers(self, inputs: int) -> Iterator[tuple[AnyFittedModel, Ints | None]]:
        """Each part, with the inputs that it reads if not all."""
        shared = start = inputs - self.memory_size
        for part in self._parts:
            if isinstance(part, Recurrent):
                yield part, np.r_[:shared, start : start + part.memory_size]
                start += part.memory_size
            else:
                yield part, None


class Translation(Frozen):
    """From our variables to another model's. Each array has an entry for each of theirs."""

    place: Array  # among ours, or -1
    factor: Array  # to their unit
    levels: tuple[tuple[int, ...], ...]  # for each of our levels, its place among theirs, or -1

    def __call__(self, values: Floats, typical: Floats) -> Floats:
        """One that we lack is `typical`, since a model may have learned something from a blank."""
        theirs = np.where(self.place < 0, typical, values[:, self.place] * self.factor)
        for column, levels in enumerate(self.levels):
            if levels:
                places = np.array([*levels, -1])[
                    np.nan_to_num(theirs[:, column], nan=-1).astype(int)
                ]
                theirs[:, column] = np.where(places < 0, np.nan, places)
        return theirs

    def then(self, onward: Self) -> Self:
        """To a model that they had borrowed in turn."""
        place = np.append(self.place, -1)[onward.place]
        levels = [
            [(*theirs, -1)[level] for level in self.levels[between]] if ours >= 0 else ()
            for ours, between, theirs in zip(place, onward.place, onward.levels, strict=True)
        ]
        return self.but(
            place=place, factor=self.factor[onward.place] * onward.factor, levels=levels
        )


class Borrowed(Frozen):
    """Another unit's bag, which keeps its own encoder."""

    translation: Translation
    encoder: Encoder
    bag: Bag
    link: Array  # (its width, ours) from its margins to its part of ours

    def inputs(self, patients: Patients) -> Floats:
        columns = self.encoder(self.translation(patients.values, self.encoder.fill))
        return self.bag.with_memories(columns, patients)

    def margins(self, inputs: Floats) -> Floats:
        return self.bag.margins(inputs).mean(axis=0) @ self.link.astype(inputs.dtype)


class Lender(Frozen):
    """What is told of one borrowed model."""

    events: int  # patients
    share: float
    variables: int  # that it reads
    lacking: tuple[str, ...]  # those of them that this model has no value for


class Together(Frozen):
    own: Array  # (width,) multiplies the own bag's margins
    borrowed: tuple[Borrowed, ...]
    lenders: tuple[Lender, ...]
    marks: tuple[Marks, ...]  # theirs
    pooled: bool = False  # no unit's patients chose the shares, or set the level


@dataclass(frozen=True)
class Ensemble:
    """Its inputs are its own bag's, and then each borrowed one's."""

    encoder: Encoder
    bag: Bag
    together: Together | None = None

    @property
    def borrowed(self) -> tuple[Borrowed, ...]:
        return self.together.borrowed if self.together else ()

    @property
    def has_memory(self) -> bool:
        return any(bag.memory_size for bag in (self.bag, *(one.bag for one in self.borrowed)))

    @cached_property
    def _owners(self) -> list[Ints]:
        each = [(self.encoder.owner, self.bag)]
        # The inputs of a variable that we lack never change, so any may own them.
        each += [
            (one.translation.place.clip(0)[one.encoder.owner], one.bag) for one in self.borrowed
        ]
        return [
            np.append(own, [len(self.encoder.fill)] * bag.memory_size).astype(int)
            for own, bag in each
        ]

    @property
    def owner(self) -> Ints:
        """The variable that each input comes from. A memory is one more, after the last."""
        return np.concatenate(self._owners)

    @cached_property
    def _blocks(self) -> list[Ints]:
        return np.split(np.arange(len(self.owner)), np.cumsum(list(map(len, self._owners)))[:-1])

    def inputs(self, patients: Patients) -> Floats:
        own = self.bag.with_memories(self.encoder(patients.values), patients)
        return (
            np.hstack([own, *(one.inputs(patients) for one in self.borrowed)])
            if self.together
            else own
        )

    def margins(self, inputs: Floats) -> Floats:
        """(members, rows, width)"""
        if self.together is None:
            return self.bag.margins(inputs)
        own, *others = (inputs[:, block] for block in self._blocks)
        theirs = sum(one.margins(part) for one, part in zip(self.borrowed, others, strict=True))
        return self.bag.margins(own) * self.together.own.astype(inputs.dtype) + theirs

    def along(self, walks: Walks) -> Floats:
        """The members' mean at every point of the walks."""
        if self.together is None:
            return self.bag.along(walks)
        own, *others = map(walks.columns, self._blocks)
        theirs = (
            one.bag.along(part) @ one.link for one, part in zip(self.borrowed, others, strict=True)
        )
        return sum(theirs, self.bag.along(own) * self.together.own)
