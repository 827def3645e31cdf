"""What the acquisitions say of themselves, as a table and as profiles."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Any

import pandas as pd

from nissl.data.acquired.acquisition import Acquisition
from nissl.data.columns import describe_table
from nissl.data.dataset import Dataset
from nissl.data.paths import path_columns
from nissl.data.sessions.notes import gathered
from nissl.profile.acquired import AcquiredProfile
from nissl.profile.tables import Level
from nissl.tables.table import Meaning, Table

RECORDING = "recording"
_MOST_CONTENTS, _MOST_NAMES, _MOST_LEVELS = 3, 1200, 300


def table_of(acquisitions: Sequence[Acquisition[Any]]) -> Table:
    """Return a row for each acquisition: its short name, its subject, its own columns, and what varies in the paths."""
    frame = pd.DataFrame([dict(each.columns) for each in acquisitions], index=range(len(acquisitions)))
    if any(each.subject for each in acquisitions):
        frame["subject"] = [each.subject or None for each in acquisitions]
    paths = [PurePosixPath(each.name.partition(":")[0]) for each in acquisitions]
    origins = path_columns(paths, Table("", frame))
    origins = origins.drop(columns=[name for name in origins if repeats(origins[name], frame)])
    if len(groups := _leading_words(paths)) and "group" not in {*frame, *origins}:
        known = frame.join(origins).astype(str)
        if not any(own.factorize()[0].tolist() == groups.factorize()[0].tolist() for _, own in known.items()):
            origins["group"] = groups
    frame = frame.join(origins).assign(**{RECORDING: _short_names(acquisitions)})
    meanings = {name: Meaning(text) for each in acquisitions for name, text in each.descriptions.items()}
    return Table("the list of recordings", frame, meanings | dict.fromkeys(origins, Meaning.of_files()))


def _leading_words(paths: Sequence[PurePosixPath]) -> pd.Series:
    """Return the word that begins each file's name, if a few such words divide them, however the names go on."""
    found = pd.Series([each.name for each in paths], dtype=str).str.extract(r"^([^\W\d_]{2,})[-_ ]")[0]
    sizes = found.value_counts()
    return found if found.notna().all() and 1 < len(sizes) <= 6 and sizes.min() > 1 else found[:0]


def repeats(column: pd.Series, frame: pd.DataFrame) -> bool:
    """Return whether a frame has this column already, or one whose values differ from it only by a prefix."""

    def bare(values: pd.Series) -> list[str]:
        return [str(each).casefold().rpartition("-")[2].lstrip("0") for each in values]

    def numbers(name: object) -> list[str]:
        """Return the number that follows a name at the end of each value, as in "task1_run02"."""
        return [re.sub(rf"(?i).*{re.escape(str(name))}[-_]?0*(\d+)$", r"\1", str(each)) for each in column]

    return column.name in frame or any(
        bare(own) in (bare(column), numbers(name)) for name, own in frame.items()
    )


def describe_acquired(data: Dataset, warnings: list[str]) -> list[AcquiredProfile]:
    """Return a profile for each kind of acquisition, and add their notes to `warnings`."""
    profiles = []
    for kind in dict.fromkeys(each.kind for each in data.acquisitions):
        own = data.acquired(kind)
        if own[0].is_certain:
            warnings += gathered({each.name: list(each.notes) for each in own}, RECORDING)
        factors: dict[str, dict[str, None]] = {}
        for name, levels in (pair for each in own for pair in each.factors.items()):
            factors.setdefault(name, {}).update(dict.fromkeys(levels))
        table = table_of(own)
        about = describe_table(table)
        # A question may name a recording. Its name is its file's, which is de-identified.
        names = [Level(value=each, count=1) for each in table.frame[RECORDING][:_MOST_LEVELS]]
        columns = [
            each.model_copy(update={"levels": names, "range": None}) if each.name == RECORDING else each
            for each in about.columns
            if each.name != RECORDING or len(own) > 1
        ]
        profiles.append(
            AcquiredProfile(
                kind=kind,
                count=len(own),
                subjects=len({each.subject for each in own} - {""}),
                is_certain=own[0].is_certain,
                contents=list(dict.fromkeys(each.summary for each in own if each.summary))[:_MOST_CONTENTS],
                about=about.model_copy(update={"columns": columns}),
                factors={name: list(levels)[:_MOST_LEVELS] for name, levels in factors.items()},
                names=list(dict.fromkeys(name for each in own for name in each.names))[:_MOST_NAMES],
                events=list(dict.fromkeys(name for each in own for name in each.events))[:_MOST_LEVELS],
                tables=list(dict.fromkeys(name for each in own for name in each.tables)),
            )
        )
    return profiles


def _short_names(acquisitions: Sequence[Acquisition[Any]]) -> list[str]:
    """Return the names without folders and endings, if they then still differ."""
    short = []
    for each in acquisitions:
        file, colon, part = each.name.partition(":")
        short.append(PurePosixPath(file.removesuffix(".gz")).stem + colon + part)
    return short if len(set(short)) == len(short) else [each.name for each in acquisitions]
