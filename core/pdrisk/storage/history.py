"""A job's progress, read back from its folder for the live curves."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from pdrisk.progress import Epoch, Event, Generation, Reconstruction, Round, Stage
from pdrisk.storage.formats import DAMAGE, decode_event
from pdrisk.storage.job_folder import JobFolder


@dataclass
class History:
    """A job's progress so far. `update` reads only what is new."""

    generations: list[Generation] = field(default_factory=list)
    epochs: list[Epoch] = field(default_factory=list)  # of the latest training
    previous_epochs: list[Epoch] = field(default_factory=list)  # of the one before, which is whole
    rounds: list[Round] = field(default_factory=list)
    reconstructions: list[Reconstruction] = field(default_factory=list)
    stages: dict[int, Stage] = field(default_factory=dict)  # the latest of each fit
    _bytes_read: int = 0

    def update(self, folder: JobFolder) -> "History":
        for event in self._new(folder):
            self.add(event)
        return self

    @staticmethod
    def events(folder: JobFolder) -> list[Event]:
        """Those of the kept model, which are the ones that are drawn."""
        return [one for one in History()._new(folder) if not one.fit]

    def _new(self, folder: JobFolder) -> Iterator[Event]:
        with suppress(OSError), (folder.path / "progress.jsonl").open("rb") as file:
            file.seek(self._bytes_read)
            for line in file.read().split(b"\n")[:-1]:  # the last may be half written
                self._bytes_read += len(line) + 1
                with suppress(*DAMAGE):
                    yield decode_event(json.loads(line))

    def add(self, event: Event) -> None:
        match event:
            case Stage():
                self.stages[event.fit] = event
            case _ if event.fit:
                pass
            case Generation():
                self.generations.append(event)
            case Epoch(epoch=1):
                self.previous_epochs, self.epochs = self.epochs, [event]
            case Epoch():
                self.epochs.append(event)
            case Round():
                self.rounds = [*self.rounds[: event.round - 1], event]
            case Reconstruction(layer=1, epoch=1):
                self.reconstructions = [event]
            case Reconstruction():
                self.reconstructions.append(event)

    @property
    def share(self) -> float:
        """Of the whole job."""
        return sum(stage.share for stage in self.stages.values()) / max(len(self.stages), 1)

    @property
    def doing(self) -> str:
        if not self.stages:
            return "Starting"
        kept, done = self.stages[0], sum(stage.share == 1 for stage in self.stages.values())
        if kept.name != "Done":
            return kept.name
        if done < len(self.stages):
            return f"Testing on held-out patients ({done} of {len(self.stages)} models ready)"
        return "Finishing"
