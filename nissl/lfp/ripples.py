"""Ripples: brief oscillations that stand out in their own band and not beside it."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import fft, ndimage, stats

from nissl import output
from nissl.arrays import Floats
from nissl.data.acquired.readers.lfp.stream import Stream
from nissl.errors import InputError
from nissl.findings import ALPHA, Finding
from nissl.lfp import figures
from nissl.lfp.answering import Found, Measure, during, masks, suffixed
from nissl.lfp.parameters import edges
from nissl.lfp.signals import Band, Signal, limited
from nissl.lfp.states import States
from nissl.phrases import counted, listed, number
from nissl.stats.resampling.nulls import generator
from nissl.study.variables import Variable

HUMAN = (80, 140)
_UNITS = {"rate": "per min", "duration": "ms", "frequency": "Hz"}
_SLOWEST_HZ = 60
_EDGE_SD, _SMOOTHING_S, _LASTING_S, _STANDING_OUT, _SHOWN_S = 2, 0.004, (0.02, 0.3), 1.5, 0.15


def measure(bands: list[str], measures: list[str], threshold: float) -> Measure:
    if len(bands := [each for each in bands if each != "ripple"]) > 1 or set(measures) - set(_UNITS):
        raise InputError(f"Ripples are sought in one band, and have a {listed(_UNITS)}.")
    if bands and edges(bands[0])[0] < _SLOWEST_HZ:
        raise InputError(
            f"Ripples lie above {_SLOWEST_HZ} Hz. For a slower band, ask for its power or its peak."
        )
    outcomes = [
        Variable(name=each, kind="amount", label=f"ripple {each}", unit=_UNITS[each])
        for each in measures or ["rate"]
    ]

    def record() -> None:
        output.method(
            "measure",
            f"The envelope was smoothed by a Gaussian of {_SMOOTHING_S * 1000:g} ms and scaled by its median and "
            f"median absolute deviation. A ripple reached {threshold:g} SD, and stayed above {_EDGE_SD} for 20 to "
            f"300 ms. Its envelope rose {_STANDING_OUT} times as far as those of the bands below and above, "
            "which rejects muscle and sharp transients. The channel "
            "with the most ripples was used. Their count was set against that in a phase-randomised copy, by a "
            "binomial test with Bonferroni's correction for the channels.",
        )

    top = 1.6 * edges((bands or ["ripple"])[0])[1]
    return Measure(
        "ripples",
        f"Ripples above {threshold:g} SD",
        outcomes,
        partial(_found, bands, threshold),
        record,
        top,
        16,
        check=lambda each: _band(bands, each.stream),
    )


def _band(named: list[str], stream: Stream) -> Band:
    return limited(edges(named[0]) if named else HUMAN if stream.is_human else edges("ripple"), stream.rate)


def _envelope(wave: NDArray[np.complex64], rate: float) -> Floats:
    """Return a band's smoothed amplitude, as a multiple of its median."""
    smooth = ndimage.gaussian_filter1d(abs(wave), _SMOOTHING_S * rate)
    return np.asarray(smooth / np.median(smooth[::7]))


def detect(signal: Signal, channel: int, band: Band, threshold: float) -> pd.DataFrame:
    """Return each ripple's peak as a sample, its duration in ms, its frequency, and its height in SD."""
    (low, high), nyquist = band, 0.45 * signal.rate
    beside = [(0.5 * low, 0.75 * low)] + (
        [(1.2 * high, min(1.6 * high, nyquist))] if 1.35 * high < nyquist else []
    )
    wave = signal.analytic(channel, band)
    envelope = _envelope(wave, signal.rate)
    controls = np.array([_envelope(signal.analytic(channel, each), signal.rate) for each in beside])
    z = (envelope - 1) / stats.median_abs_deviation(envelope[::7], scale="normal")
    is_above = z > _EDGE_SD
    is_above[signal.stretches[:, 0]] = is_above[-1] = False
    spans = (np.flatnonzero(np.diff(is_above)) + 1).reshape(-1, 2)
    seconds = np.diff(spans).ravel() / signal.rate
    rows = []
    for first, last in spans[(seconds >= _LASTING_S[0]) & (seconds <= _LASTING_S[1])]:
        peak = first + z[first:last].argmax()
        if (
            z[peak] >= threshold
            and envelope[first:last].mean() > _STANDING_OUT * controls[:, first:last].mean(axis=1).max()
        ):
            turn = np.angle(np.sum(wave[first + 1 : last] * wave[first : last - 1].conj()))
            rows.append(
                (peak, 1000 * (last - first) / signal.rate, turn * signal.rate / (2 * np.pi), z[peak])
            )
    return pd.DataFrame(rows, columns=["sample", "duration", "frequency", "height_sd"], dtype=float)


def _found(named: list[str], threshold: float, signal: Signal, states: States, stream: Stream) -> Found:
    kept, band = masks(signal, states, 1), _band(named, stream)
    every = [detect(signal, at, band, threshold) for at in range(len(signal.names))]
    channel = int(np.argmax([len(each) for each in every]))
    table, values = every[channel], signal.values[channel]
    peaks, size = table.pop("sample").to_numpy(int), fft.next_fast_len(len(values), real=True)
    turned = fft.rfft(values - values.mean(), size) * np.exp(2j * np.pi * generator(0).random(size // 2 + 1))
    noise = replace(signal, values=fft.irfft(turned, size)[None, : len(values)].astype(np.float32))
    chance = len(detect(noise, 0, band, threshold))
    p = min(float(stats.binom.sf(len(peaks) - 1, len(peaks) + chance, 0.5)) * len(every), 1)
    rows, parts, findings = {}, [], []
    for state, own in kept.items():
        inside, minutes = table[own[peaks]], own.sum() / signal.rate / 60
        rows[state] = {"rate": len(inside) / minutes} | {
            each: inside[each].mean() for each in ("duration", "frequency")
        }
        findings.append(Finding(name=suffixed("ripples_per_minute", state), value=rows[state]["rate"]))
        parts.append(f"{number(rows[state]['rate'])} a minute{during(state)}")
    by_chance = chance / (len(values) / signal.rate / 60)
    findings.append(Finding(name="ripples", value=len(peaks), p=p, chance=chance))
    many = counted(len(peaks), "ripple")
    text = f"{signal.names[channel]} has {many} at {band[0]:g}–{band[1]:g} Hz: {listed(parts)}."
    if len(peaks):
        findings += [
            Finding(name=each, value=table[each].mean(), n=len(peaks)) for each in ("duration", "frequency")
        ]
        text += f" On average they last {findings[-2].value:.0f} ms, at {findings[-1].value:.0f} Hz."
    text += f" Noise with the same spectrum gives {number(by_chance)} a minute."
    if every[1:]:
        whole = len(values) / signal.rate / 60
        ranked = sorted(zip(signal.names, map(len, every), strict=True), key=lambda each: -each[1])
        rates = (f"{name} {number(count / whole)}" for name, count in ranked)
        text += f" Over the whole signal, the rates a minute are {listed(rates, most=16)}."
    reach = round(_SHOWN_S * signal.rate)
    middle = peaks[table["height_sd"].argsort().iloc[len(peaks) * 3 // 4]] if len(peaks) else len(values) // 2
    around = np.arange(middle - reach, middle + reach).clip(0, len(values) - 1)
    example = np.array([values[around], signal.analytic(channel, band).real[around]])
    table.insert(0, "time", signal.times[peaks])
    draw = partial(
        figures.ripples, example, signal.rate, signal.unit, table, (signal.times[0], signal.times[-1])
    )
    verdict = "Ripples are present." if p < ALPHA else "Too few to tell from noise."
    caveats = (
        ["So few events could be chance crossings of the threshold."] if p >= ALPHA and len(peaks) > 0 else []
    )
    return Found(
        rows,
        verdict,
        text,
        findings,
        table.assign(channel=signal.names[channel]),
        draw,
        caveats,
        "binomial test",
    )
