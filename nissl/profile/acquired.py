"""Scans, sweeps, trackings and the other acquisitions that have a reader of their own."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

from pydantic import BaseModel

from nissl.phrases import counted, listed
from nissl.profile.tables import TableProfile


class Kind(NamedTuple):
    """What all acquisitions of a kind have in common. `noun` is what one of them is called."""

    noun: str
    is_series: bool = False
    """Whether its tables hold samples and events, so that their columns are no variables."""
    is_invasive: bool = False
    """Whether it has contacts of its own and the bands of field potentials, in place of those of the scalp."""
    is_staged: bool = False
    """Whether it is scored in stages, which take the place of events and have bands of their own."""


KINDS = {
    "anatomy": Kind("anatomical scan"),
    "diffusion": Kind("diffusion scan"),
    "fmri": Kind("fMRI run"),
    "fnirs": Kind("fNIRS recording"),
    "intracellular": Kind("intracellular recording"),
    "lfp": Kind("field potential recording", is_invasive=True),
    "navigation": Kind("tracked session"),
    "pet": Kind("PET scan"),
    "photometry": Kind("photometry recording", is_series=True),
    "pose": Kind("pose recording"),
    "regional_curves": Kind("dynamic PET scan", is_series=True),
    "regional_measures": Kind("measured scan"),
    "regional_series": Kind("regional recording", is_series=True),
    "sleep": Kind("sleep recording", is_staged=True),
    "timed_traces": Kind("imaging recording"),
    "tract_profiles": Kind("profiled scan"),
}
"""The kinds that a recipe's `data` can name."""
NOUNS = {name: each.noun for name, each in KINDS.items()}


class _Read(Protocol):
    @property
    def is_certain(self) -> bool: ...

    @property
    def tables(self) -> Sequence[str]: ...


def source_tables(every: Iterable[_Read], chosen: Iterable[_Read] = ()) -> set[str]:
    """Return the tables that acquisitions were read from. One that is not certain counts only once it is `chosen`."""
    return {name for each in (*(own for own in every if own.is_certain), *chosen) for name in each.tables}


class AcquiredProfile(BaseModel, frozen=True):
    """All acquisitions of one kind.

    `about` has a row for each, and `factors` what varies inside them. `names` are their channels, regions or body
    parts. `tables` are those that they were read from, and that so say nothing about them.
    """

    kind: str
    count: int
    subjects: int = 0
    is_certain: bool = True
    contents: list[str] = []
    about: TableProfile
    factors: dict[str, list[str]] = {}
    names: list[str] = []
    events: list[str] = []
    tables: list[str] = []

    @property
    def traits(self) -> Kind:
        return KINDS[self.kind]

    @property
    def shared_words(self) -> list[str]:
        """The words in the name of every one, such as that of the task. They pick none."""
        names = [one.value for each in self.about.columns if each.name == "recording" for one in each.levels]
        words = [set(re.findall(r"[^\W\d_]{3,}", each.casefold())) for each in names]
        return sorted(set.intersection(*words)) if words else []

    def summary(self) -> list[str]:
        if not self.is_certain:
            return []
        whose = f" of {counted(self.subjects, 'subject')}" if self.subjects else ""
        held = f": {'; '.join(self.contents)}" if self.contents else ""
        factors = [f"{name}: {listed(levels, most=12)}" for name, levels in self.factors.items()]
        return [f"{counted(self.count, NOUNS[self.kind])}{whose}{held}", *factors]
