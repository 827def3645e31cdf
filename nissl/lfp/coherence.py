"""Coherence between channels, or between the channels of two sites."""

from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import fft

from nissl import output
from nissl.data.acquired.readers.lfp.stream import Stream
from nissl.errors import InputError
from nissl.findings import ALPHA, Finding
from nissl.lfp import figures
from nissl.lfp.answering import Found, Measure, during, masks, suffixed
from nissl.lfp.parameters import edges
from nissl.lfp.signals import Reading, Signal, in_words
from nissl.lfp.spectra import USUAL
from nissl.lfp.states import States
from nissl.phrases import counted, evidence, listed, number
from nissl.stats.resampling.nulls import generator, p_above
from nissl.study.variables import Variable

_ROTATIONS, _FEWEST_SEGMENTS = 1000, 10
_CONDUCTED = (
    "The channels are in phase or opposed at that frequency, as a shared reference or volume conduction makes them. "
    "A bipolar reference would tell."
)


def measure(bands: list[str]) -> Measure:
    outcomes = [Variable(name=each, kind="amount", label=f"{each} coherence") for each in bands or USUAL]
    top = max([100, *(edges(each)[1] for each in bands)])
    title = "Coherence" + (f" in {listed(in_words(each, edges(each)) for each in bands)}" if bands else "")
    return Measure("coherence", title, outcomes, partial(_found, bands), _record, top, 24, check=_check)


def _check(reading: Reading) -> None:
    if len(reading.references()) < 2:
        raise InputError("Coherence needs two channels.")


def _record() -> None:
    output.method(
        "measure",
        "Coherence was the magnitude of the coherency, not squared, from half-overlapping Hann segments of 1 s, "
        "or from whole trials. It was averaged over the pairs of channels that lay in different sites, or else "
        "over all pairs. States were cut to equal numbers of segments, since coherence grows as data shrink.",
        cites=["welch1967", "nolte2004"],
    )
    output.method(
        "statistics",
        "Within a recording, the highest coherence was set against the highest at any frequency after each "
        f"circular shift of one channel's segments, or after {_ROTATIONS:,} random turns of each trial's phase. "
        "States had Bonferroni's correction.",
    )


def _found(named: list[str], signal: Signal, states: States, stream: Stream) -> Found:
    every = list(combinations(range(len(signal.names)), 2))
    if not (
        pairs := [(one, other) for one, other in every if signal.sites[one] != signal.sites[other]] or every
    ):
        raise InputError("Coherence needs two channels.")
    length = stream.samples // stream.trials if stream.trials else round(signal.rate)
    starts = {
        state: signal.windows(length, length // 2, own) for state, own in masks(signal, states, 1).items()
    }
    starts = {state: own for state, own in starts.items() if len(own) >= _FEWEST_SEGMENTS}
    if not starts.keys() & set(list(states.intervals)[: states.named]):
        raise InputError(f"Coherence needs {_FEWEST_SEGMENTS} segments of 1 s, or as many trials.")
    bands, count = {each: signal.band(each) for each in named or USUAL}, min(map(len, starts.values()))
    hz = signal.frequencies(length)
    inside = (hz > 0) & (hz <= min(max(100, *(high for _, high in bands.values())), 0.45 * signal.rate))
    inside &= ~signal.is_mains(hz)
    hz = hz[inside]
    of_band = {name: (hz >= low) & (hz <= high) for name, (low, high) in bands.items()}
    if not (searched := np.any(list(of_band.values()), axis=0) if named else hz > 0).any():
        raise InputError("That band is narrower than segments of 1 s resolve.")
    turns = np.exp(2j * np.pi * generator(0).random((_ROTATIONS if stream.trials else 0, count)))
    rows, texts, findings, curves, tables, caveats = {}, [], [], {}, [], []
    for state, own in starts.items():
        waves = [each[:, inside] for each in signal.transforms(own[:count], length)]
        waves = [each / np.linalg.norm(each.astype(complex), axis=0).astype(np.float32) for each in waves]
        coherency = np.array([(waves[one] * waves[other].conj()).sum(axis=0) for one, other in pairs])
        if stream.trials:
            null = sum(abs(turns @ (waves[one] * waves[other].conj())[:, searched]) for one, other in pairs)
        else:
            along = [fft.fft(each[:, searched], axis=0) for each in waves]
            null = sum(abs(fft.ifft(along[one] * along[other].conj(), axis=0))[1:] for one, other in pairs)
        highest, curve = np.max(null, axis=1) / len(pairs), abs(coherency).mean(axis=0)
        at = int((curve * searched).argmax())
        p = min(p_above(curve[at], highest) * len(starts), 1) if len(highest) > len(starts) / ALPHA else None
        findings += [Finding(name=suffixed("coherence", state), value=float(curve[at]), p=p, n=count)]
        findings += [Finding(name=suffixed("peak_frequency", state), value=hz[at])]
        rows[state] = {
            name: float(curve[each].mean()) if each.any() else np.nan for name, each in of_band.items()
        }
        means = [f"{number(rows[state][name])} over {in_words(name, bands[name])}" for name in named]
        lagged = abs(coherency.imag).mean(axis=0)
        texts.append(
            f"peaks{during(state)} at {hz[at]:.3g} Hz, at {evidence(findings[-2])}"
            + (f", and averages {listed(means)}" if means else "")
        )
        caveats += [_CONDUCTED] if (p is None or p < ALPHA) and lagged[at] < 0.2 * curve[at] else []
        curves[state] = curve, lagged, float(np.quantile(highest, 1 - ALPHA / len(starts)))
        for (one, other), each in zip(pairs, abs(coherency), strict=True):
            means_of = {name: each[part].mean() for name, part in of_band.items() if part.any()}
            tables.append(
                {"state": state, "channel": signal.names[one], "with": signal.names[other]} | means_of
            )
    sites = list(dict.fromkeys(filter(None, signal.sites)))
    between = listed(signal.names) if len(pairs) == 1 else listed(sites) if len(sites) > 1 else "channels"
    between += f" (mean of {counted(len(pairs), 'pair')})" if len(pairs) > 1 else ""
    is_sure = any((each.p or 1) < ALPHA for each in findings)
    verdict = "The signals are coherent." if is_sure else "No evidence of coherence."
    if findings[0].p is None:
        verdict = "Measured, but too short for a test."
    return Found(
        rows,
        verdict,
        f"Coherence between {between} {'; it '.join(texts)}. This is the magnitude, not its square.",
        findings,
        pd.DataFrame(tables),
        partial(figures.coherence, hz, curves, between),
        caveats[:1],
        "random turns of each trial's phase" if stream.trials else "circular shifts",
    )
