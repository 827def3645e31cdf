"""What cleaning took out of each person's recordings, and whether that differs between what is compared."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
import pandas as pd
from pydantic import BaseModel
from scipy import stats

from nissl import output
from nissl.arrays import Floats
from nissl.data.signals.artefacts.eyes import FEWEST_CHANNELS
from nissl.data.signals.artefacts.removal import Cleaned
from nissl.findings import ALPHA
from nissl.phrases import counted, listed, number

BLINK_RATE, BAD_CHANNELS, REJECTED_SHARE = "blinks a minute", "bad channels", "share rejected as artefact"
NOT_CLEANED = "Cleaning was turned off, so blinks and noisy channels remain in the signal."


class Removed(BaseModel, frozen=True):
    """Counts for one or more recordings. `kept` and `rejected` are epochs or trials."""

    seconds: float = 0
    blinks: int = 0
    kept: int = 0
    rejected: int = 0
    bad: dict[str, str] = {}
    eye_traces: list[str] = []
    is_subtracted: bool = False
    """Whether blinks were subtracted anywhere."""
    is_bridged: bool = False
    """Whether blinks were cut out anywhere, since the channels were too few to subtract them."""
    has_gaps: bool = False

    @property
    def are_eyes_watched(self) -> bool:
        return bool(self.eye_traces)

    @classmethod
    def of(cls, cleaned: Cleaned, rate: float, kept: int, rejected: int) -> Self:
        return cls(
            seconds=sum(each.stop - each.start for each in cleaned.stretches) / rate,
            blinks=len(cleaned.blinks),
            kept=kept,
            rejected=rejected,
            bad=cleaned.bad,
            eye_traces=cleaned.eye_traces,
            is_subtracted=cleaned.subtracted_blinks > 0,
            is_bridged=bool(cleaned.spoiled.any()),
            has_gaps=cleaned.stretches != [slice(0, len(cleaned.spoiled))],
        )

    @classmethod
    def total(cls, parts: Sequence["Removed"]) -> Self:
        counts = ("seconds", "blinks", "kept", "rejected")
        flags = ("is_subtracted", "is_bridged", "has_gaps")
        usual = Counter(tuple(each.eye_traces) for each in parts if each.eye_traces).most_common(1)
        return cls(
            **{name: any(getattr(each, name) for each in parts) for name in flags},
            **{name: sum(getattr(each, name) for each in parts) for name in counts},
            bad={name: fault for each in parts for name, fault in each.bad.items()},
            eye_traces=list(usual[0][0]) if usual else [],
        )


def removed_table(rows: Sequence[Removed]) -> pd.DataFrame:
    """Return the columns to screen as confounds, with one row for each of `rows`."""
    return pd.DataFrame(
        {
            BLINK_RATE: [60 * each.blinks / each.seconds for each in rows],
            BAD_CHANNELS: [float(len(each.bad)) for each in rows],
            REJECTED_SHARE: [each.rejected / (each.kept + each.rejected) for each in rows],
        }
    )


def describe_cleaning(is_eeg: bool, is_cleaned: bool) -> str:
    """Return the plan card's line about cleaning."""
    if not is_cleaned:
        return NOT_CLEANED
    return "Noisy channels are skipped and blinks removed before the reference is taken" if is_eeg else ""


def report_removed(cells: Mapping[str, Sequence[Removed]], is_eeg: bool, is_cleaned: bool) -> None:
    """Note how the recordings were cleaned, and what each group or condition in `cells` lost."""
    total = Removed.total([each for own in cells.values() for each in own])
    if not is_cleaned:
        output.caveat(NOT_CLEANED)
    elif is_eeg and not total.are_eyes_watched:
        output.note("No EOG or frontal channel shows the eyes, so blinks were not sought.")
    elif is_eeg and not total.blinks:
        output.note("No blink or eye movement was found.")
    elif is_eeg:
        output.note(
            "Blinks and eye movements were subtracted by regression or, in recordings with fewer than "
            f"{FEWEST_CHANNELS} good channels, left out with the signal around them."
        )
    if total.blinks or total.bad or total.rejected:
        parts = []
        for name, own in cells.items():
            blinks, bad, share = removed_table(own).mean()
            amounts = [
                (blinks if total.are_eyes_watched else 0, f"{number(blinks)} blinks a minute"),
                (bad, f"{bad:.2g} bad {'channel' if bad == 1 else 'channels'}"),
                (share, f"{number(100 * share)}% of the signal as artefact"),
            ]
            counts = [text for amount, text in amounts if amount > 0] or ["nothing"]
            parts.append(f"in {name}, {listed(counts)}" if len(cells) > 1 else listed(counts))
        output.note(f"Removed from the average person: {'; '.join(parts)}.")


def warn_if_unequal(conditions: Mapping[str, Sequence[Removed]]) -> None:
    """Caution where blinks or rejections differ between conditions. Each lists the same people in one order."""
    if len(conditions) < 2:
        return
    counts = np.array(
        [
            [(each.blinks, each.seconds, each.rejected, each.kept + each.rejected) for each in own]
            for own in conditions.values()
        ]
    )
    blinks, seconds, rejected, trials = np.moveaxis(counts, 2, 0)
    differing = []
    for what, events, exposure in ((BLINK_RATE, blinks, seconds / 60), (REJECTED_SHARE, rejected, trials)):
        if _are_rates_unequal(events, exposure):
            rates = zip(conditions, (events / exposure).mean(axis=1), strict=True)
            differing.append(f"{what} ({listed(f'{number(rate)} in {name}' for name, rate in rates)})")
    if differing:
        output.caveat(
            f"The conditions differ in {' and in '.join(differing)}. That was removed, but what remains of it "
            "could pass for an effect, above all at the front of the head."
        )


def _are_rates_unequal(counts: Floats, exposure: Floats) -> bool:
    """Test conditions by people for one rate within each person, by chi-squared on the summed counts."""
    expected = (exposure / exposure.sum(axis=0) * counts.sum(axis=0)).sum(axis=1)
    return bool(counts.any() and stats.chisquare(counts.sum(axis=1), expected).pvalue < ALPHA)


def report_bad_channels(people: Mapping[str, Removed]) -> None:
    """Note whose channels were skipped, and why."""
    if named := bad_channels(people):
        output.note(
            f"Bad channels were kept out of the reference and skipped for {listed(named, most=8)}"
            + (f": {counted(len(named), 'person')} in all." if len(named) > 8 else ".")
        )


def bad_channels(people: Mapping[str, Removed]) -> list[str]:
    """Return such as "sub-01 (Oz flat)" for each of those who have any."""
    return [
        f"{who} ({listed((f'{name} {fault}' for name, fault in own.bad.items()), most=4)})"
        for who, own in people.items()
        if own.bad
    ]
