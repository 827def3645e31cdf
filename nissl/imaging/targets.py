"""What recordings are related to: a behaviour, a trace, or the types of bout in their recordings of movement."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from nissl import output
from nissl.behaviour.bouts import Movement, find_movements
from nissl.behaviour.motifs import Motifs, find_motifs
from nissl.data.dataset import Dataset
from nissl.errors import InputError
from nissl.findings import Preview
from nissl.phrases import counted
from nissl.traces.activity import Activity, find_target, read_activity, record_sources, target_name
from nissl.traces.epochs import UNLABELLED
from nissl.traces.fluorescence import normalised
from nissl.traces.parameters import LabelChoice
from nissl.traces.signals import Signal
from nissl.traces.sources import TraceSource

BOUT_TYPE, RESPONSE_SECONDS = "bout type", 1.0


@dataclass(frozen=True)
class Aim:
    """An analysis's target. `name` is empty if there is none, and `columns` has its columns for each source."""

    name: str
    sources: Sequence[TraceSource]
    columns: list[list[str]]
    settled: dict[str, Any] = field(default_factory=dict)
    movements: Sequence[Movement] = ()
    motifs: int = 0

    @property
    def details(self) -> list[str]:
        if not self.movements:
            return []
        found = f"Bout types come from {counted(len(self.movements), 'recording')} of movement"
        return [f"{found}; activity is averaged over a second from each bout's start"]

    def added_to(self, preview: Preview) -> Preview:
        files = [*preview.files, *(each.name.partition(":")[0] for each in self.movements)]
        parts = [*preview.parts, *(part for each in self.movements for part in each.parts)]
        return preview.model_copy(
            update={"files": sorted(set(files)), "parts": sorted(set(parts)), "settled": self.settled}
        )

    def read(self) -> list[Activity]:
        """Return each source's normalised traces, with the target as their behaviour."""
        using: Sequence[Sequence[str | Signal]] = self.columns
        record_sources(self.sources)
        if self.movements:
            motifs = find_motifs(self.movements, self.motifs)
            using = [[_bout_types(each, _own(each, self.movements), motifs)] for each in self.sources]
        sources = [replace(each, is_one_of_several=len(self.sources) > 1) for each in self.sources]
        return [normalised(read_activity(*pair)) for pair in zip(sources, using, strict=True)]


def find_aim(data: Dataset, sources: Sequence[TraceSource], choice: LabelChoice) -> Aim:
    """Find the target: bout types if asked for, or if nothing is named and only one posture lies beside the traces."""
    if (
        choice.bouts
        or choice.target.casefold() == BOUT_TYPE
        or (not choice.target and _posture_only(data, sources[0]))
    ):
        movements = find_movements(data)
        for source in sources:
            _own(source, movements)
        return Aim(BOUT_TYPE, sources, [[] for _ in sources], {"bouts": True}, movements, choice.motifs)
    if not (choice.target or sources[0].signals):
        return Aim("", sources, [[] for _ in sources])
    target = choice.target or find_target(sources[0], "")[0]
    columns = [find_target(each, target) for each in sources]
    return Aim(target_name(columns[0]), sources, columns, {} if choice.target else {"target": target})


def _posture_only(data: Dataset, source: TraceSource) -> bool:
    try:
        return 2 < len(source.signals) == len(_own(source, find_movements(data)).columns)
    except InputError:
        return False


def _own(source: TraceSource, movements: Sequence[Movement]) -> Movement:
    beside = {each.file for each in source.signals}
    own = [each for each in movements if {each.name, each.name.partition(":")[0]} & beside]
    if len(own) != 1:
        raise InputError(
            f"{source.name} has {counted(len(own), 'recording')} of movement on its clock, and bout types need "
            "one. Keep each animal's files in their own folder, with times in seconds, and say what the "
            "frame rate was if the traces state none."
        )
    return own[0]


def _bout_types(source: TraceSource, movement: Movement, motifs: Motifs) -> Signal:
    """Label the frames with each bout's motif, for a fixed time from its start whatever its length."""
    bouts, times = motifs.bouts[motifs.bouts["recording"] == movement.name], source.times()
    if motifs.timed and times is None:
        raise InputError(
            f"{source.name} states no frame rate, which bouts need. Say it, as in “imaged at 30 Hz”."
        )
    clock = times if motifs.timed and times is not None else np.arange(source.samples, dtype=float)
    width = max(2, round(RESPONSE_SECONDS * (source.rate or 0)))
    labels = np.full(source.samples, UNLABELLED, dtype=object)
    inside = bouts["start"].between(clock[0], clock[-1])
    output.exclude(int((~inside).sum()), "bout", f"outside the imaging of {source.name}")
    for start, motif in bouts.loc[inside, ["start", "motif"]].itertuples(index=False):
        first = int(np.searchsorted(clock, start))
        # An unlabelled frame keeps successive bouts of one motif apart.
        labels[max(first - 1, 0)], labels[first : first + width] = UNLABELLED, f"motif {motif}"
    marked = np.sum((labels != UNLABELLED) & (np.r_[[UNLABELLED], labels[:-1]] == UNLABELLED))
    output.exclude(int(inside.sum() - marked), "bout", "within a frame of the next")
    output.method(
        "measure",
        f"Each bout's type labelled the {width} frames from its start, or those up to one frame before the next bout.",
    )
    return Signal(BOUT_TYPE, movement.name, lambda: (None, labels))
