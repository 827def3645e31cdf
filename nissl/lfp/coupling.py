"""Phase-amplitude coupling, and whether a sharp waveform explains it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import fft

from nissl import output
from nissl.arrays import Floats
from nissl.data.acquired.readers.lfp.stream import Stream
from nissl.errors import InputError
from nissl.findings import ALPHA, Finding
from nissl.lfp import figures
from nissl.lfp.answering import Found, Measure, during, masks, suffixed
from nissl.lfp.parameters import edges
from nissl.lfp.signals import Band, Mask, Signal, limited
from nissl.lfp.states import States
from nissl.phrases import evidence, listed, number
from nissl.stats.resampling.nulls import generator, p_above
from nissl.study.variables import Variable

BINS, SHIFTS = 18, 400
_FASTEST_PHASE_HZ, _SHORTEST_S = 35, 10
_SHARP = (
    "The fast activity is locked to its own subharmonics, as the harmonics of a sharp or asymmetric wave are. "
    "That fakes coupling, so no p is given, though real coupling may lie beneath it."
)

_SHARP_BELOW = "A stronger pair at a lower frequency was passed over, since a sharp waveform explains it."


@dataclass(frozen=True)
class Comodulogram:
    """One channel in one state. `z` has a first axis of shifts, the first of which is none."""

    index: Floats
    z: Floats
    profiles: Floats


def grid(bands: Sequence[str], rate: float) -> tuple[list[Band], list[Band]]:
    """Return the bands of phase and of amplitude. Those of amplitude are wide enough to hold the sidebands."""
    named = sorted((30, 150) if each == "gamma" else edges(each) for each in bands)
    slow = [each for each in named[: max(len(named) - 1, 1)] if each[1] <= _FASTEST_PHASE_HZ]
    fast = named[len(slow) :]
    if len(slow) > 1 or len(fast) > 1:
        raise InputError("Name at most one slow band for the phase, and one fast band for the amplitude.")
    (low, high), (bottom, top) = (slow or [(3, 14)])[0], (fast or [(30, 200)])[0]
    reach, step = max(high, 10), 1 if high <= 14 else 2
    phases = [
        (max(each - step, each / 2), each + step) for each in np.arange(low, high + 0.01, step).tolist()
    ]
    centres = np.arange(bottom, min(top, 0.45 * rate - reach) + 0.01, 10).tolist()
    if not (amplitudes := [(each - reach, each + reach) for each in centres if each - reach > 1.3 * high]):
        limited((bottom, top + 2 * reach), rate)
        raise InputError(
            f"The amplitude's band must lie above {2.3 * high:.0f} Hz to show coupling to {high:g} Hz."
        )
    return phases, amplitudes


def modulation_index(profiles: Floats) -> Floats:
    """Return Tort's index of the mean amplitudes in the bins of phase, which lie along the last axis."""
    shares = (profiles / profiles.sum(axis=-1, keepdims=True)).clip(1e-12)
    return np.asarray(1 + (shares * np.log(shares)).sum(axis=-1) / np.log(BINS))


def comodulogram(angles: NDArray[Any], amplitudes: NDArray[Any], shifts: Sequence[int]) -> Comodulogram:
    bins = ((angles + np.pi) / (2 * np.pi) * BINS).astype(np.intp).clip(0, BINS - 1)
    counts = [np.bincount(each, minlength=BINS).clip(1) for each in bins]
    sums = [[np.bincount(own, each, BINS) for each in amplitudes] for own in bins]
    profiles = np.array(sums) / np.array(counts)[:, None]
    # The Fourier transform gives every shift at once, in two parts: what stays in place, and what wraps around.
    count = angles.shape[1]
    size, lags = fft.next_fast_len(2 * count), np.array([shifts, np.subtract(shifts, count)])
    spectra = fft.fft(amplitudes - amplitudes.mean(axis=1, keepdims=True), size).conj()
    circles = fft.fft(np.cos(angles) + 1j * np.sin(angles), size)
    vectors = np.array([fft.ifft(each * spectra, overwrite_x=True)[:, lags].sum(axis=1) for each in circles])
    lengths = abs(vectors).astype(float).transpose(2, 0, 1)
    return Comodulogram(modulation_index(profiles), (lengths - lengths.mean(0)) / lengths.std(0), profiles)


def sharpness(signal: Signal, channel: int, kept: Mask, slow: Band, fast: Band) -> tuple[bool, float]:
    """Return whether the fast band is locked to its subharmonics, and that bicoherence over its coupling.

    An oscillation that only swells with the slow wave has a phase of its own. Harmonics have none.
    """
    centre = sum(fast) / 2
    half = signal.analytic(channel, (min(max(0.3 * centre, 1.2 * slow[1]), 0.45 * centre), 0.65 * centre))[
        kept
    ]
    wave, rhythm = (signal.analytic(channel, each)[kept].astype(complex) for each in (fast, slow))
    product = half.astype(complex) ** 2 * wave.conj()
    blocks = np.add.reduceat(product, np.arange(0, len(product), round(signal.rate / 4)))
    is_locked = abs(blocks.sum()) ** 2 > -np.log(0.02) * (abs(blocks) ** 2).sum()
    bicoherence = abs(product.sum()) / (np.linalg.norm(half.astype(complex) ** 2) * np.linalg.norm(wave))
    coupling = abs(np.mean((abs(wave) - abs(wave).mean()) * np.exp(1j * np.angle(rhythm)))) / abs(wave).std()
    return bool(is_locked), float(bicoherence / coupling)


def _trusted(
    signal: Signal, kept: Mask, phases: list[Band], amplitudes: list[Band], strength: Floats
) -> tuple[int, bool, bool]:
    """Return the place of the pair to report, whether the strongest is a sharp waveform's, and whether that one is.

    Harmonics fade with frequency, so past a sharp pair the strongest in a higher band gets one stricter look.
    """
    first = int(strength.argmax())
    channel, row, column = map(int, np.unravel_index(first, strength.shape))
    is_locked, ratio = sharpness(signal, channel, kept, phases[row], amplitudes[column])
    if not (is_locked and ratio > 1 / 4):
        return first, False, False
    higher = strength * np.array([low >= amplitudes[column][1] for low, _ in amplitudes])
    channel, row, column = map(int, np.unravel_index(higher.argmax(), strength.shape))
    if higher.any() and sharpness(signal, channel, kept, phases[row], amplitudes[column])[1] < 1 / 4:
        return int(higher.argmax()), True, False
    return first, True, True


def measure(bands: list[str]) -> Measure:
    phases, amplitudes = grid(bands, np.inf)
    spans = [f"{np.mean(own[0]):g}–{np.mean(own[-1]):g} Hz" for own in (phases, amplitudes)]
    outcome = Variable(name="modulation_index", kind="amount", label="mean modulation index × 1000")
    title = f"Coupling of amplitude at {spans[1]} to phase at {spans[0]}"
    return Measure("coupling", title, [outcome], partial(_found, bands), _record, amplitudes[-1][1], 8)


def _record() -> None:
    output.method(
        "measure",
        f"Coupling was Tort's modulation index over {BINS} bins of phase, for each pair of frequencies. The bands "
        "of amplitude reached the highest frequency of phase to each side. States were cut to equal length, since "
        "the index grows as data shrink. A recording's value was the mean over pairs and channels. The strongest "
        "pair was taken for a sharp waveform if its fast band was bicoherent with its subharmonics (p < 0.02), by "
        "over a quarter of its coupling. Then the strongest in a higher band was reported, if its bicoherence was "
        "under a quarter.",
        cites=["tort2010", "kramer2008", "aru2015"],
    )
    output.method(
        "statistics",
        f"Within a recording, each pair's mean vector length was standardised over {SHIFTS} circular shifts of the "
        "amplitude, and set against the largest of all pairs, channels and states.",
        cites=["canolty2006"],
    )


def _found(bands: list[str], signal: Signal, states: States, _: Stream) -> Found:
    (phases, amplitudes), kept = grid(bands, signal.rate), masks(signal, states, _SHORTEST_S)
    step = max(int(signal.rate // (6 * phases[-1][1])), 1)
    count = min(own.sum() for own in kept.values()) // step
    samples = {state: np.flatnonzero(own)[::step][:count] for state, own in kept.items()}
    shifts = [0, *generator(0).integers(0, count, SHIFTS)]
    maps, used = {}, np.concatenate(list(samples.values()))
    for channel in range(len(signal.names)):
        angles = np.array([np.angle(signal.analytic(channel, each)[used]) for each in phases])
        sizes = np.array([abs(signal.analytic(channel, each)[used]) for each in amplitudes])
        for state, *own in zip(
            kept, np.split(angles, len(kept), 1), np.split(sizes, len(kept), 1), strict=True
        ):
            maps[state, channel] = comodulogram(own[0], own[1], shifts)
    null = np.max([each.z[1:].max(axis=(1, 2)) for each in maps.values()], axis=0)
    slow, fast = np.mean(phases, axis=1), np.mean(amplitudes, axis=1)
    texts, findings, drawn, verdicts, caveats = [], [], [], [], list[str]()
    for state in kept:
        z, index = np.array(
            [(maps[state, at].z[0], maps[state, at].index) for at in range(len(signal.names))]
        ).swapaxes(0, 1)
        is_sure = np.reshape([p_above(each, null) < ALPHA for each in z.ravel()], z.shape)
        best, has_sharp, is_fake = int(z.argmax()), False, False
        if is_sure.any():
            best, has_sharp, is_fake = _trusted(signal, kept[state], phases, amplitudes, index * is_sure)
        caveats += [_SHARP if is_fake else _SHARP_BELOW] if has_sharp else []
        channel, row, column = map(int, np.unravel_index(best, z.shape))
        profile, p = maps[state, channel].profiles[row, column], p_above(z.flat[best], null)
        finding = Finding(
            name=suffixed("modulation_index", state), value=index.flat[best], p=None if is_fake else p
        )
        angle = np.degrees(np.angle(profile @ np.exp(1j * figures.bin_centres(BINS)))) % 360
        on = f" on {signal.names[channel]}" if len(signal.names) > 1 else ""
        texts.append(
            f"The {'strongest' if p < ALPHA else 'likeliest'} pair{during(state)} is phase at {slow[row]:g} Hz and "
            f"amplitude at {fast[column]:g} Hz{on}, with a modulation index of {evidence(finding)}."
        )
        findings.append(finding)
        if p < ALPHA and not is_fake:
            texts.append(f"Amplitude is greatest at {angle:.0f}°, where 0° is the slow wave's peak.")
            more = {
                "phase_frequency": slow[row],
                "amplitude_frequency": fast[column],
                "preferred_phase": angle,
            }
            findings += [Finding(name=suffixed(name, state), value=each) for name, each in more.items()]
            others = []
            for at in (each for each in range(len(index)) if each != channel and is_sure[each].any()):
                only = index * is_sure * (np.arange(len(index)) == at)[:, None, None]
                place, has_sharp, is_sharp = _trusted(signal, kept[state], phases, amplitudes, only)
                low, high = np.unravel_index(place, z.shape)[1:]
                caveats += [_SHARP_BELOW] if has_sharp and not is_sharp else []
                pair = f"{slow[low]:g} with {fast[high]:g} Hz, {number(index.flat[place])}"
                others += [] if is_sharp else [f"{signal.names[at]} ({pair})"]
            texts += [f"It is also coupled on {listed(others, most=3)}."] if others else []
        verdicts.append("sharp" if is_fake else "coupled" if p < ALPHA else "none")
        drawn.append(
            (f"{signal.names[channel]}{during(state)}", index[channel], profile, slow[row], fast[column])
        )
    table = pd.DataFrame(
        [
            (
                state,
                signal.names[channel],
                slow[row],
                fast[column],
                each,
                p_above(own.z[0, row, column], null),
            )
            for (state, channel), own in maps.items()
            for (row, column), each in np.ndenumerate(own.index)
        ],
        columns=["state", "channel", "phase_hz", "amplitude_hz", "modulation_index", "p"],
    )
    rows = {
        state: {"modulation_index": 1000 * table.loc[table["state"] == state, "modulation_index"].mean()}
        for state in kept
    }
    said = {
        "coupled": "Amplitude is coupled to phase",
        "sharp": "A sharp waveform could explain the coupling",
        "none": "No evidence of coupling",
    }
    verdict = " ".join(f"{said[each]}{during(state)}." for state, each in zip(kept, verdicts, strict=True))
    draw = partial(figures.coupling, slow, fast, drawn[:3])
    return Found(
        rows,
        verdict,
        " ".join(texts),
        findings,
        table,
        draw,
        list(dict.fromkeys(caveats)),
        "circular shifts",
    )
