"""Puts each unit's files at the paths of another. The paths stay, so a script finds all that it looks for."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from nissl.placebo.design import Exchangeable, NoPlacebo
from nissl.placebo.finding.sheets import Content
from nissl.placebo.formats import brainvision, eeglab
from nissl.placebo.names.levels import Labelled
from nissl.placebo.names.listing import Listing, numbers_in

Recording = list[Labelled]
# Headers that name the files beside them.
_RENAMERS = {".vhdr": brainvision.renamed, ".vmrk": brainvision.renamed, ".set": eeglab.renamed}


@dataclass(frozen=True)
class Swapper:
    """`units` has the recordings of each unit of the design."""

    design: Exchangeable
    units: list[list[Recording]]

    @property
    def is_uneven(self) -> bool:
        return any(
            len({sum(map(len, self.units[unit])) for unit in stratum}) > 1 for stratum in self.design.strata
        )

    def make(self, random: np.random.Generator) -> dict[Path, Content]:
        contents: dict[Path, Content] = {}
        for takers, source in zip(self.units, self.design.draw(random), strict=True):
            givers = self.units[source]
            for taker, giver in zip(takers, _matched(takers, givers), strict=True):
                for place in taker:
                    file = _counterpart(place, giver, givers)
                    rename = _RENAMERS.get(place.ending)
                    contents[place.file] = rename(file, place.file) if rename else file
        return contents


def swapper_of(listing: Listing, design: Exchangeable) -> Swapper:
    """Raises NoPlacebo if a unit lacks a kind of file that others have."""
    units: list[list[Recording]] = [[] for _ in design.levels]
    for unit, recording in zip(design.units, listing.recordings, strict=True):
        units[unit].append(recording)
    holders = Counter(ending for unit in units for ending in _endings(unit))
    # A note that only one unit has beside its data stays where it is.
    units = [
        [kept for own in unit if (kept := [each for each in own if holders[each.ending] > 1])] or unit
        for unit in units
    ]
    for stratum in design.strata:
        examples = {each.ending: each.file for at in stratum for own in units[at] for each in own}
        for unit in (units[at] for at in stratum):
            if lacking := sorted(examples.keys() - _endings(unit)):
                raise NoPlacebo(
                    f"files cannot trade places, since {unit[0][0].file.name} comes with no file like "
                    f"{examples[lacking[0]].name}. Name a folder in which every unit has the same kinds of file"
                )
    return Swapper(design, units)


def _endings(unit: list[Recording]) -> set[str]:
    return {each.ending for own in unit for each in own}


def _matched(takers: list[Recording], givers: list[Recording]) -> list[Recording]:
    """Return a giver for each taker: day 2 for day 2 where there is one, and none twice until all are used."""
    marks = [[{*numbers_in(own[0]), *_endings([own])} for own in side] for side in (takers, givers)]
    likeness = np.array([[len(one & other) for other in marks[1]] for one in marks[0]], float)
    # Among equals, the first goes to the first.
    likeness -= (
        np.subtract.outer(np.arange(len(takers)), np.arange(len(givers))) ** 2 / (likeness.size + 1) ** 2
    )
    chosen = np.full(len(takers), -1)
    while len(waiting := np.flatnonzero(chosen < 0)):
        rows, columns = linear_sum_assignment(likeness[waiting], maximize=True)
        chosen[waiting[rows]] = columns
    return [givers[at] for at in chosen]


def _counterpart(place: Labelled, giver: Recording, unit: list[Recording]) -> Path:
    """Return the giver's file of the same kind: with the same ending, and the most words in common."""
    alike = [each for each in giver if each.ending == place.ending]
    alike = alike or [each for own in unit for each in own if each.ending == place.ending]
    return min(alike, key=lambda each: len(_words(each) ^ _words(place))).file


def _words(file: Labelled) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", file.rest.casefold()))
