"""The sentences of the methods that all analyses of EEG share. Each is recorded after its step, from what it found."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from nissl import output
from nissl.data.signals import cleaning, decimation
from nissl.data.signals.artefacts import eyes, noisy, removal
from nissl.data.signals.recordings import Recording
from nissl.eeg.removed import Removed, bad_channels
from nissl.phrases import counted, listed

_MOST_CHANNELS, _MOST_NAMED = 32, 8
_SIGNALS = {
    "eeg": "Scalp EEG",
    "mag": "MEG (magnetometers)",
    "grad": "MEG (gradiometers)",
    "meg": "MEG",
    "ieeg": "Intracranial EEG",
}


class Preprocessing(NamedTuple):
    """What was asked of the cleaning of `channels`, which are of one type of `sensors`."""

    channels: list[str]
    sensors: str
    average: bool
    clean: bool

    @property
    def can_average(self) -> bool:
        return self.sensors == "eeg" and cleaning.can_average(self.channels)


def ranged(values: Iterable[float]) -> str:
    """Return the one value, or else the range.

    >>> ranged([60, 60]), ranged([59.5, 1200])
    ('60', '59.5–1,200')
    """
    ordered = sorted(values)
    return "–".join(dict.fromkeys(f"{each:,g}" for each in (ordered[0], ordered[-1])))


def milliseconds(start: float, stop: float) -> str:
    """Return a window that is given in seconds.

    >>> milliseconds(-0.2, 0.3754)
    '−200 to 375 ms'
    """
    return f"{round(1000 * start)} to {round(1000 * stop)} ms".replace("-", "−")


def sites(channels: Sequence[str]) -> str:
    """Name every channel, since a reader cannot guess the rest of a list."""
    return listed(channels, most=len(channels))


def averaged_over(picks: Sequence[str], channels: Sequence[str]) -> str:
    """Return such as "averaged over O1 and O2", to follow "was"."""
    if len(picks) == 1:
        return f"taken at {picks[0]}"
    return f"averaged over {'all good channels' if list(picks) == list(channels) else sites(picks)}"


def record_recordings(
    recordings: Sequence[Recording], who: str, channels: Sequence[str], sensors: str
) -> None:
    """Record whose recordings were analysed, and which of their channels."""
    headers = [each.header for each in recordings]
    tasks, runs = (sorted({getattr(each, part) for each in recordings} - {""}) for part in ("task", "run"))
    facts = [
        f"{'tasks' if len(tasks) > 1 else 'task'} {listed(tasks)}" if tasks else "",
        f"{'runs' if len(runs) > 1 else 'run'} {listed(runs, most=20)}" if runs else "",
        f"{ranged(round(each.seconds) for each in headers)} s long",
        f"sampled at {ranged(each.rate for each in headers)} Hz",
    ]
    named = f" ({sites(channels)})" if 0 < len(channels) <= _MOST_CHANNELS else ""
    shared = f", with the {counted(len(channels), 'channel')} that all had{named}" if channels else ""
    output.method(
        "data",
        f"{_SIGNALS.get(sensors, sensors)} of {who} was analysed: {counted(len(recordings), 'recording')} "
        f"({'; '.join(filter(None, facts))}){shared}.",
        cites=["gramfort2013"],
        software=["mne"],
    )


def record_decimation(recordings: Sequence[Recording], highest: float) -> None:
    """Record the rate that the recordings were read at, if it was not their own."""
    steps = [each.header.decimation_for(highest) for each in recordings]
    if max(steps) > 1:
        rates = ranged(each.header.rate / step for each, step in zip(recordings, steps, strict=True))
        _record(decimation.rule(rates))


def record_cleaning(people: Mapping[str, Removed], asked: Preprocessing) -> None:
    """Record what was done to each recording before it was filtered: gaps, bad channels, eyes and reference."""
    total = Removed.total(list(people.values()))
    if total.has_gaps:
        _record("No filter or epoch reached across a gap, or beyond the stretches in use.")
    if asked.clean and asked.sensors != "ieeg":
        _record(noisy.NOISY_RULE)
    else:
        _record("Neither noisy channels nor blinks were sought.")
    if named := bad_channels(people):
        count = counted(sum(len(each.bad) for each in people.values()), "channel")
        whose = (
            listed(named, most=_MOST_NAMED) if len(named) <= _MOST_NAMED else counted(len(named), "person")
        )
        _record(
            f"Channels that were flat, noisy or marked bad were left out, also of the reference, "
            f"and not interpolated: {count} in {whose}."
        )
    else:
        _record("No channel had to be left out.")
    if asked.clean and asked.sensors == "eeg":
        _record_eyes(total)
    if asked.sensors in ("eeg", "ieeg"):
        _record(_reference(asked))


def _record_eyes(total: Removed) -> None:
    if not total.are_eyes_watched:
        _record("No EOG or frontal channel showed the eyes, so blinks were not sought.")
        return
    if not (total.is_subtracted or total.is_bridged):
        _record(f"No blink or eye movement was found in {listed(total.eye_traces)}.")
        return
    _record(
        f"{eyes.detection_rule(total.eye_traces)} In all, {total.blinks:,} fell within the signal that was analysed."
    )
    if total.is_subtracted:
        output.method("preprocessing", eyes.SUBTRACTION_RULE, cites=["gratton1983"], software=["mne"])
    if total.is_bridged:
        _record(f"With fewer than {eyes.FEWEST_CHANNELS} good channels, {removal.BRIDGING_RULE}.")


def _reference(asked: Preprocessing) -> str:
    if not (asked.average and asked.can_average):
        return "The reference was left as recorded."
    pool = cleaning.in_average(asked.channels)
    apart = "" if pool.all() else f"; {sites(np.compress(~pool, asked.channels).tolist())} stayed as recorded"
    return f"The signals were then re-referenced to the average of the good ones among {pool.sum()} channels{apart}."


def _record(text: str) -> None:
    output.method("preprocessing", text)
