"""How much of a recording can be used, and what cleaning does to it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import mne
import numpy as np
from numpy.typing import NDArray
from scipy import signal, stats

from nissl import output
from nissl.arrays import Floats
from nissl.data.signals import cleaning
from nissl.data.signals.artefacts import removal
from nissl.data.stretches import complement
from nissl.eeg import spectra
from nissl.eeg.removed import Removed
from nissl.errors import InputError
from nissl.phrases import listed

LINE_DB = 3.0
MIN_PEERS = 8
# Judged only against itself, a recording that is bad throughout would pass.
_LARGEST_EEG_SWING = 500.0
_OUTLIER_Z, _OUTLIER_RATIO = 3.5, 2.0
_TRACES, _TRACE_SECONDS, _TRACE_RATE = 8, 8, 250


class Excerpt(NamedTuple):
    """A few channels around the largest swing, as recorded (but for their offsets) and as cleaned."""

    channels: list[str]
    times: Floats
    before: Floats
    after: Floats


@dataclass(frozen=True)
class Quality:
    """`bad` gives each bad channel's fault. `swing` is channels by epochs, over the typical peak to peak.

    `before` and `after` are mean spectra. The line's height is in dB, and NaN if the rate is too low to tell.
    `blink_share` is the share of epochs that held a blink or eye movement before cleaning.
    """

    channels: list[str]
    bad: dict[str, str]
    seconds: float
    usable: float
    artefact_share: float
    blinks: int
    blink_share: float
    are_eyes_watched: bool
    amplitude: float
    fast_share: float
    mains: int
    line_before: float
    line_after: float
    frequencies: Floats
    before: Floats
    after: Floats
    swing: Floats
    steps: list[str]
    removed: Removed
    excerpt: Excerpt
    digest: str

    def faults(self) -> list[str]:
        """Return what is amiss, by rules of thumb."""
        limits = {
            "many bad channels": len(self.bad) > len(self.channels) / 10,
            "many artefacts": self.artefact_share > 0.25,
            "blinks in most epochs": self.blink_share > 0.5,
            "little usable signal": self.usable < max(20, self.seconds / 2),
        }
        return [fault for fault, broken in limits.items() if broken]


def clean(raw: mne.io.BaseRaw, channels: Sequence[str]) -> Quality:
    """Clean these channels of a recording in memory, and say what was found."""
    rate, names = float(raw.info["sfreq"]), np.array(channels)
    length = round(spectra.EPOCH_SECONDS * rate)
    cleaned = spectra.samples_of(raw, channels)
    digest, recorded = spectra.digest_of(cleaned), cleaned.astype(np.float32)
    found = removal.clean(raw, channels, cleaned, length, average=False)
    good, bad, stretches = found.good, found.bad, found.stretches
    starts = np.array([at for each in stretches for at in range(each.start, each.stop - length + 1, length)])
    frequencies, before = _spectrum(recorded, good, starts, rate)
    mains = max((50, 60), key=lambda hertz: np.nan_to_num(_line(frequencies, before, hertz), nan=-np.inf))
    line = _line(frequencies, before, mains)

    steps = ["a 0.5 Hz high-pass"]
    if line > LINE_DB:
        steps.append(f"a {mains} Hz notch")
    if found.subtracted_blinks:
        steps.append("regression of blinks")
    gaps = np.clip(
        complement(np.array([(each.start, each.stop) for each in stretches], float)), 0, raw.n_times
    ).astype(int)
    for first, last in gaps:
        cleaned[:, first:last] = 0
    for row in np.flatnonzero(~good):
        np.nan_to_num(cleaned[row], copy=False)
    harmonics = np.arange(mains, rate / 2 - 1, mains)[:4] if line > LINE_DB else np.zeros(0)
    notches = np.array([np.concatenate(signal.iirnotch(hertz, hertz / 2, rate)) for hertz in harmonics])
    for each in stretches:
        spectra.high_pass(cleaned[:, each], rate)
        if len(notches):
            cleaning.filter_in_place(notches, cleaned[:, each], length - 1, "odd")
    averaged = spectra.in_average(raw, channels)
    kind = raw.get_channel_types(list(channels))[0]
    largest = _LARGEST_EEG_SWING if kind == "eeg" else np.inf
    noisy = np.flatnonzero(good)[_too_large(cleaned, good, starts, length, averaged, largest)]
    bad |= dict.fromkeys(names[noisy].tolist(), "noisy")
    good[noisy] = False
    if good.sum() < len(good) / 2:
        raise InputError("most channels are noisy, flat or marked bad")
    if averaged.any():
        cleaning.subtract_average(cleaned, averaged & good)
        apart = f" without {listed(names[~averaged].tolist())}" if not averaged.all() else ""
        steps.append(f"an average reference{apart}")

    swing = np.array([np.ptp(cleaned[:, at : at + length], axis=1) for at in starts])
    kept = cleaning.free_of_artefacts(swing[:, good], spectra.EPOCH_SECONDS)
    kept = kept[swing[kept][:, good].max(axis=1) < largest]
    kept = kept[[not found.spoiled[at : at + length].any() for at in starts[kept]]]
    if not len(kept):
        raise InputError(f"every epoch holds a blink or swings by more than {_LARGEST_EEG_SWING:g} µV")
    _, after = _spectrum(cleaned, good, starts[kept], rate)
    broad = (frequencies >= 1) & (frequencies < 45)

    for name, row in zip(channels, cleaned, strict=True):
        raw[raw.ch_names.index(name)] = row / spectra.SENSORS[kind].scale
    raw.info["bads"] = sorted({*raw.info["bads"], *bad})
    for first, last in gaps[gaps[:, 1] > gaps[:, 0]]:
        raw.annotations.append(first / rate + raw.first_time, (last - first) / rate, "BAD_gap")
    for at in np.delete(starts, kept):
        raw.annotations.append(at / rate + raw.first_time, length / rate, "BAD_artefact")
    return Quality(
        channels=list(channels),
        bad=bad,
        seconds=float(raw.duration),
        usable=float(len(kept) * spectra.EPOCH_SECONDS),
        artefact_share=1 - len(kept) / len(starts),
        blinks=len(found.blinks),
        blink_share=float(
            np.mean(np.searchsorted(found.blinks, starts + length) > np.searchsorted(found.blinks, starts))
        ),
        are_eyes_watched=bool(found.eye_traces),
        amplitude=float(np.sqrt(after[broad].sum() * frequencies[1])),
        fast_share=float(after[broad & (frequencies >= 25)].sum() / after[broad].sum()),
        mains=mains,
        line_before=line,
        line_after=_line(frequencies, after, mains),
        frequencies=frequencies,
        before=before,
        after=after,
        swing=swing.T / np.median(swing[:, good]),
        steps=steps,
        removed=Removed.of(found, rate, len(kept), len(starts) - len(kept)).model_copy(update={"bad": bad}),
        excerpt=_excerpt(channels, recorded, cleaned, good, starts, rate),
        digest=digest,
    )


def record_checks(found: Sequence[Quality], is_eeg: bool) -> None:
    """Record what followed the cleaning that all analyses share, and how recordings were judged."""
    mains = sorted({each.mains for each in found if each.line_before > LINE_DB})
    notch = (
        f" Where the mains stood more than {LINE_DB:g} dB above the spectrum 2 to 5 Hz to either side, "
        f"{listed(mains, 'or')} Hz and up to three harmonics were removed by IIR notches 2 Hz wide, at zero phase."
    )
    largest = f" So was one of {_LARGEST_EEG_SWING:g} µV, and a channel whose median epoch swung more counted as noisy."
    output.method(
        "preprocessing",
        f"{spectra.HIGH_PASS} and cut into consecutive epochs of {spectra.EPOCH_SECONDS} s.{notch if mains else ''} "
        f"{cleaning.rejection_rule('any good channel')}{largest if is_eeg else ''}",
        software=["scipy"],
    )
    output.method(
        "measure",
        "A recording was flagged if more than a tenth of its channels were bad, a quarter of its epochs rejected or "
        "half of them held a blink, or if less than 20 s or half of it was usable. Among "
        f"{MIN_PEERS} or more recordings of a task, it was also flagged if its amplitude (1–45 Hz) or its share of "
        f"power above 25 Hz lay {_OUTLIER_Z} robust SDs of the logarithm, and {_OUTLIER_RATIO:g}-fold, from "
        "the median.",
    )


def _excerpt(
    channels: Sequence[str],
    before: cleaning.Samples,
    after: Floats,
    good: NDArray[np.bool_],
    starts: NDArray[np.int64],
    rate: float,
) -> Excerpt:
    length = round(spectra.EPOCH_SECONDS * rate)
    swing = np.array([np.ptp(before[:, at : at + length], axis=1)[good] for at in starts])
    epoch, worst = np.unravel_index(swing.argmax(), swing.shape)
    spread_out = np.linspace(0, good.sum() - 1, _TRACES - 1).round().astype(int)
    rows = np.flatnonzero(good)[np.union1d(spread_out, worst)]
    first = max(0, starts[epoch] - length // 2)
    shown = slice(first, first + round(_TRACE_SECONDS * rate), max(1, int(rate // _TRACE_RATE)))
    recorded = before[rows, shown] - np.nanmedian(before[rows, shown], axis=1, keepdims=True)
    times = np.arange(*shown.indices(before.shape[1])) / rate
    return Excerpt([channels[row] for row in rows], times, recorded, after[rows, shown])


def outliers(found: Sequence[Quality]) -> list[list[str]]:
    """For each recording, the ways in which it lies far from the others: by robust z, and at least twofold."""
    ways: list[list[str]] = [[] for _ in found]
    if len(found) < MIN_PEERS:
        return ways
    measures = {
        "amplitude": [each.amplitude for each in found],
        "power above 25 Hz": [each.fast_share for each in found],
    }
    for name, values in measures.items():
        logs = np.log(np.maximum(values, 1e-12))
        away = logs - np.median(logs)
        limit = max(_OUTLIER_Z * stats.median_abs_deviation(logs, scale="normal"), np.log(_OUTLIER_RATIO))
        for at in np.flatnonzero(np.abs(away) > limit):
            ways[at].append(f"unusually {'high' if away[at] > 0 else 'low'} {name}")
    return ways


def _too_large(
    samples: Floats,
    good: NDArray[np.bool_],
    starts: NDArray[np.int64],
    length: int,
    averaged: NDArray[np.bool_],
    largest: float,
) -> NDArray[np.bool_]:
    """Mark the good channels whose usual epoch swings by more than `largest`."""
    pool, swings = averaged[good], []
    for at in starts:
        epoch = samples[good, at : at + length]
        lows, highs = epoch.min(axis=1), epoch.max(axis=1)
        # The channels' median stays between these, so in most epochs it need not be taken.
        room = np.median(highs[pool]) - np.median(lows[pool]) if pool.any() else 0
        if room and (highs - lows).max() + room > largest:
            swings.append(np.ptp(epoch - np.outer(pool, cleaning.median_row(epoch[pool])), axis=1))
        else:
            swings.append(highs - lows)
    return np.asarray(np.median(swings, axis=0) > largest)


def _spectrum(
    samples: cleaning.Samples, good: NDArray[np.bool_], starts: NDArray[np.int64], rate: float
) -> tuple[Floats, Floats]:
    length, hertz = round(spectra.EPOCH_SECONDS * rate), spectra.window_frequencies(rate)
    total = np.zeros(len(hertz))
    for at in starts:
        waves = spectra.welch_waves(samples[good, at : at + length].astype(np.float32), rate, len(hertz))
        total += np.square(np.abs(waves)).mean(axis=(0, 1))
    return hertz, total / len(starts)


def _line(frequencies: Floats, power: Floats, mains: float) -> float:
    """The height in dB above the higher flank, so that the slope of a low-pass is not taken for a peak."""
    away = frequencies - mains
    if away.max() < 3:
        return np.nan
    flank = max(np.median(power[(side * away >= 2) & (side * away <= 5)]) for side in (-1, 1))
    return float(10 * np.log10(power[np.abs(away) <= 0.6].max() / flank))
