"""The groups that BIDS labels such as sub-tbi01 and sub-control01 carry."""

from dataclasses import replace
from typing import Any

import pandas as pd

from nissl.data.acquired.acquisition import Acquisition
from nissl.data.dataset import Dataset

COHORT = "cohort"
_MOST_COHORTS = 6


def with_cohorts(data: Dataset) -> list[Acquisition[Any]]:
    """Return the acquisitions with the word in their subjects' labels as a column, unless a table says the same."""
    subjects = sorted({each.subject for each in data.acquisitions} - {""})
    cohorts = pd.Series(subjects, subjects, dtype=str).str.extract(r"^sub-([A-Za-z]{2,})\d+$")[0]
    sizes = cohorts.value_counts()
    if cohorts.isna().any() or not 1 < len(sizes) <= _MOST_COHORTS or sizes.min() < 2:
        return data.acquisitions
    frames = [each.frame for each in data.tables]
    if data.participants:
        frames.append(data.participants.frame.assign(participant_id=data.participants.frame.index))
    if any(_tells(frame, cohorts) for frame in frames if "participant_id" in frame):
        return data.acquisitions
    return [
        replace(each, columns={COHORT: cohorts[each.subject], **each.columns}) if each.subject else each
        for each in data.acquisitions
    ]


def _tells(people: pd.DataFrame, cohorts: pd.Series) -> bool:
    """Return whether a table of people has a column of this name, or one that divides them in the same way."""
    own = ("sub-" + people["participant_id"].astype(str).str.removeprefix("sub-")).map(cohorts)
    people, own = people[own.notna()], own.dropna()
    return any(
        str(name).casefold() == COHORT
        or len(set(zip(own, values.astype(str), strict=True))) == own.nunique() == values.nunique() > 1
        for name, values in people.items()
    )
