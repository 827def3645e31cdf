"""How each unit's spikes lock to the phase of a rhythm."""

from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nissl import output
from nissl.data.acquired.readers.lfp.stream import Stream
from nissl.data.sessions.spikes import Spikes
from nissl.errors import InputError
from nissl.findings import Finding
from nissl.lfp import figures
from nissl.lfp.answering import Found, Measure, during, masks, suffixed
from nissl.lfp.parameters import edges
from nissl.lfp.signals import Reading, Signal, in_words
from nissl.lfp.states import States
from nissl.phrases import counted, listed, number
from nissl.stats.correction import correct
from nissl.stats.resampling.nulls import generator
from nissl.study.variables import Variable

FEWEST_SPIKES, SHIFTS, _BINS, _LEAKING_HZ = 50, 200, 18, 60
_SEARCHED = [
    f"{low}-{high}" for low, high in pairwise((2, 4, 6, 8, 12, 16, 22, 30, 40, 50, 65, 80, 100, 120))
]
_LEAKS = "Spikes leak into so fast a band on their own electrode, which fakes locking. Name another channel."


def measure(bands: list[str], searches: bool = False) -> Measure:
    if len(bands) > 1:
        raise InputError("Ask about one band at a time.")
    name = (bands or ["theta"])[0]
    outcome = Variable(name="consistency", kind="amount", label="pairwise phase consistency")
    title = f"Locking of spikes to the phase of {in_words(name, edges(name))}"
    top, names = max(100, 4 * edges(name)[1]), [name]
    if searches and not bands:
        title, top, names = (
            "Locking of spikes to phase, in the best of the bands from 2 to 120 Hz",
            200,
            _SEARCHED,
        )
    found, record = partial(_found, names), partial(_record, names)
    return Measure("locking", title, [outcome], found, record, top, 16, check=_check, parts=["units"])


def _check(reading: Reading) -> None:
    if not reading.stream.sorted_units:
        raise InputError(
            "No sorted spikes go with this signal. Give them in its NWB file, or in a table beside it."
        )


def _record(names: list[str]) -> None:
    if names[1:]:
        output.method(
            "measure",
            f"Of the bands {listed(names, most=20)} Hz, that with the highest mean consistency was reported, and each "
            "p was multiplied by their number.",
        )
    output.method(
        "measure",
        "Phase was taken on the channel with the most power in the band. Each unit's pairwise phase consistency, "
        "which the number of spikes does not bias, was computed after subtracting the mean phase vector of the "
        f"signal itself, which an asymmetric wave has. Units needed {FEWEST_SPIKES} spikes. A recording's value "
        "was its units' mean.",
        cites=["vinck2010"],
    )
    output.method(
        "statistics",
        f"A unit's squared resultant was set against its mean over {SHIFTS} circular shifts of the spike train, "
        "which keep its bursts, as an exponential variable. The false discovery rate was held at 5% over units "
        "and states.",
        cites=["benjamini1995"],
    )


def locking(
    circle: NDArray[Any], at: NDArray[np.intp], shifts: NDArray[np.int64]
) -> tuple[float, float, float]:
    """Return the pairwise phase consistency, the mean phase in degrees, and p. `at` are the spikes' samples."""
    own = circle[at]
    total = own.sum(dtype=complex)
    chance = np.mean([abs(circle.take(at + each, mode="wrap").sum()) ** 2 for each in shifts])
    consistency = (abs(total) ** 2 - (abs(own) ** 2).sum()) / (len(at) * (len(at) - 1))
    p = (1 + abs(total) ** 2 / (len(shifts) * chance)) ** -len(shifts)
    return float(consistency), float(np.degrees(np.angle(total)) % 360), float(p)


def _found(names: list[str], signal: Signal, states: States, stream: Stream) -> Found:
    """Return the locking in the band in which it is strongest, of those that the signal holds."""
    assert stream.sorted_units
    names = [each for each in names if edges(each)[1] < 0.45 * signal.rate] or names[:1]
    spikes = stream.sorted_units()
    every = {name: _in_band(name, len(names), signal, states, spikes) for name in names}
    best = max(every.values(), key=lambda each: each.table["consistency"].mean())
    lost = len(spikes.times) - best.table["unit"].nunique()
    output.exclude(lost, "unit", f"under {FEWEST_SPIKES} spikes")
    if not names[1:]:
        return best
    return replace(
        best,
        text=f"{best.text} That band has the highest consistency of {len(names)}, which is corrected for.",
        table=pd.concat([own.table.assign(band_hz=name) for name, own in every.items()]),
    )


def _in_band(name: str, searched: int, signal: Signal, states: States, spikes: Spikes) -> Found:
    band = signal.band(name)
    channel = int(np.argmax([abs(signal.analytic(at, band)).mean() for at in range(len(signal.names))]))
    angles, rows, shapes = np.angle(signal.analytic(channel, band)), [], {}
    for state, kept in masks(signal, states, 10).items():
        times, circle = signal.times[kept], np.exp(1j * angles[kept])
        circle, shifts = circle - circle.mean(), generator(0).integers(0, len(times), SHIFTS)
        for unit, called in enumerate(spikes.units.frame.index):
            (train,) = spikes.trains(unit, times[:1], times[-1:])
            at = np.searchsorted(times, train - 0.5 / signal.rate).clip(max=len(times) - 1)
            if len(at := at[abs(times[at] - train) < 1 / signal.rate]) >= FEWEST_SPIKES:
                rows.append((state, called, len(at), *locking(circle, at, shifts)))
                shapes[state, called] = np.histogram(np.angle(circle[at] + 0j), _BINS, (-np.pi, np.pi))[
                    0
                ] / len(at)
    if not rows:
        raise InputError(f"No unit has {FEWEST_SPIKES} spikes while the signal was recorded.")
    table = pd.DataFrame(rows, columns=["state", "unit", "spikes", "consistency", "phase", "p"])
    table["p"] = (searched * table["p"]).clip(upper=1)
    table["is_locked"] = correct(table["p"], "fdr").significant
    texts, findings, means = [], [], {}
    for state in dict.fromkeys(table["state"]):
        own = table[table["state"] == state]
        locked, means[state] = own[own["is_locked"]], {"consistency": own["consistency"].mean()}
        findings.append(
            Finding(name=suffixed("locked_share", state), value=len(locked) / len(own), n=len(own))
        )
        findings.append(
            Finding(name=suffixed("consistency", state), value=own["consistency"].mean(), n=len(own))
        )
        texts.append(
            f"{len(locked)} of {counted(len(own), 'unit')} lock to {in_words(name, band)} on {signal.names[channel]}"
            f"{during(state)}, at a false discovery rate of 5%. The mean pairwise phase consistency is "
            f"{number(own['consistency'].mean())}."
        )
        if len(locked):
            vector = np.exp(1j * np.radians(locked["phase"].to_numpy())).mean()
            findings.append(
                Finding(name=suffixed("preferred_phase", state), value=np.degrees(np.angle(vector)) % 360)
            )
            texts.append(
                f"The locked ones prefer {findings[-1].value:.0f}° on average, where 0° is the peak (resultant "
                f"{abs(vector):.2f})."
            )
    best, sought = table.sort_values("p").iloc[0], f" to {in_words(name, band)}" if searched == 1 else ""
    if sought and not table["is_locked"].any():
        texts.append("To search the other bands, ask at which frequency they lock.")
    return Found(
        means,
        "Spikes lock to the rhythm." if table["is_locked"].any() else f"No evidence of locking{sought}.",
        " ".join(texts),
        findings,
        table,
        partial(figures.locking, table, shapes[best["state"], best["unit"]], f"Unit {best['unit']}", name),
        ([_LEAKS] if band[1] > _LEAKING_HZ else []),
    )
